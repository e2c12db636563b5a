"""Runs our ONNX files with onnxruntime, on the CPU."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.samples import FULL_SCALE, Samples
from speechmill.config.settings import Frontend, restore
from speechmill.inference.listener import Listener, Verdict
from speechmill.runtime.errors import SpeechmillError, needs_extra
from speechmill.runtime.machine import network_threads

PRODUCER = "speechmill"
FORMAT = 1


def is_ours(path: Path) -> bool:
    """Tell whether speechmill wrote an ONNX file, by the producer's name at the file's start."""
    with path.open("rb") as file:
        return file.read(32)[4:].startswith(PRODUCER.encode())


def is_onnx(path: Path | str) -> bool:
    """Tell whether a model is meant as an ONNX file, by its suffix or else by its content."""
    if Path(path).suffix.lower() == ".onnx":
        return True
    return os.path.isfile(path) and os.access(path, os.R_OK) and is_ours(Path(path))


class Session:
    """An ONNX file of ours, opened, with what it says of itself."""

    def __init__(self, path: Path | str) -> None:
        with needs_extra("serve", str(path)):
            import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = network_threads()
        # Threads that spin between two windows would take the cores that decoding needs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            if not is_ours(Path(path)):
                raise SpeechmillError(f"{path} was not written by `speechmill onnx`")
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except OSError as error:
            raise SpeechmillError(f"{path}: {error.strerror}") from None
        except SpeechmillError:
            raise
        except Exception:  # onnxruntime has a class for each kind of damage
            raise SpeechmillError(f"{path} is not a whole speechmill model") from None
        self.about: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        if "format" not in self.about:
            raise SpeechmillError(
                f"{path} is from before release 0.3.0, and runs only in onnxruntime itself; "
                "export its model again"
            )
        if self.about["format"] != str(FORMAT):
            raise SpeechmillError(f"{path} has format {self.about['format']}; upgrade speechmill")
        self.labels: list[str] = json.loads(self.about.get("labels", "[]"))
        self.frontend: Frontend = restore(Frontend, json.loads(self.about["frontend"]))

    def run(self, **inputs: Any) -> list[Any]:
        """Return the graph's outputs for those inputs."""
        arrays = {name: np.asarray(value, np.float32) for name, value in inputs.items()}
        return list(self._session.run(None, arrays))


class OnnxListener(Listener):
    """A language model in an ONNX file, which holds the speech detector too."""

    on_gpu = False

    def __init__(self, session: Session) -> None:
        self._session = session
        self.labels = session.labels
        self.frontend = session.frontend
        self.threshold = float(session.about["threshold"])
        self.provenance = json.loads(session.about["provenance"])

    def run(self, window: Samples, heard: float, *, seeks_speech: bool) -> Verdict:
        outputs = self._session.run(samples=window / FULL_SCALE, heard=heard)
        probabilities, confidence, log_odds_of_speech = outputs
        is_speech = bool(log_odds_of_speech > 0) if seeks_speech else True
        return Verdict(probabilities.astype(np.float64), float(confidence), is_speech)


class OnnxEnhancer:
    """An enhancement model in an ONNX file."""

    on_gpu = False

    def __init__(self, session: Session) -> None:
        self._session = session
        self.frontend = session.frontend

    def enhance(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """Return the enhanced samples of a chunk at 16 kHz."""
        enhanced: NDArray[np.float32] = self._session.run(samples=values)[0]
        return enhanced
