"""What a trained language model makes of one clip. The workflow and the commands share it."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from speechmill.audio.samples import Samples, fill, to_length
from speechmill.config.settings import ComputeSettings
from speechmill.networks.file import OwnClass, load_model
from speechmill.networks.judge import Judge
from speechmill.networks.pauses import without_pauses
from speechmill.networks.speech import SpeechDetector
from speechmill.runtime.errors import SpeechmillError
from speechmill.training.calibration import Floats, calibrated
from speechmill.training.hardware import choose_hardware
from speechmill.training.language import mean_over_views
from speechmill.training.task import Model

OPENING_SECONDS = 2


class Verdict(NamedTuple):
    probabilities: Floats
    confidence: float
    is_speech: bool = True
    sounding: float = 1.0  # the share of the clip that was heard


class Classifier:
    """Takes a model's file, or a model that it may alter for the sake of speed."""

    def __init__(
        self, model: Path | Model, compute: ComputeSettings, network: OwnClass = None
    ) -> None:
        self.model = model if isinstance(model, Model) else load_model(model, network)
        if not self.model.labels:
            raise SpeechmillError(f"{model} enhances speech; it does not identify languages")
        self.hardware = choose_hardware(compute)
        self.hardware.freeze(self.model.network)
        self.judge = Judge(self.model)

    def inputs(self, samples: Samples) -> NDArray[Any]:
        """[views, ...] for a clip at the front end's rate. Every clip gets the same views."""
        frontend = self.model.frontend
        if not frontend.is_picture:
            return to_length(samples, *frontend.lengths)[None].copy()
        from speechmill.spectrogram.draw import draw_clip  # numba is slow to import

        return np.stack(list(draw_clip(samples, "", frontend)))

    def predict(self, samples: Samples) -> Verdict:
        """For a prepared clip, as the workflow does."""
        inputs = torch.from_numpy(self.inputs(samples))
        return self.verdict(self.features(inputs), len(samples))

    @torch.inference_mode()
    def hear(self, samples: Samples) -> Verdict:
        """For a window of a new recording, which may be mostly pause, or no speech at all."""
        frontend = self.model.frontend
        whole = torch.tensor(to_length(samples, *frontend.lengths))
        sound, share = without_pauses(whole, frontend.rate)
        window = sound.numpy()
        features = self.features(torch.from_numpy(self.inputs(window)))
        verdict = self.verdict(features, float(share) * min(len(samples), len(window)))
        return verdict._replace(is_speech=self._is_speech(window), sounding=float(share))

    def _is_speech(self, window: Samples) -> bool:
        """The detector never looks ahead, so speech in the opening settles it."""
        frontend = self.model.frontend
        whole = torch.tensor(fill(window, frontend.clip_samples))
        opening = whole[: OPENING_SECONDS * frontend.rate]
        return bool(self._detector(opening) > 0 or self._detector(whole) > 0)

    @cached_property
    def _detector(self) -> SpeechDetector:
        """On the CPU. Prepared clips do without it."""
        return SpeechDetector(self.model.frontend.rate)

    @torch.inference_mode()
    def features(self, inputs: torch.Tensor) -> torch.Tensor:
        with self.hardware.autocast():
            return self.judge.features(inputs.to(self.hardware.device))

    def verdict(self, features: torch.Tensor, samples: float) -> Verdict:
        [verdict] = self.verdicts([(features, samples)])
        return verdict

    @torch.inference_mode()
    def verdicts(self, clips: Iterable[tuple[torch.Tensor, float]]) -> Iterator[Verdict]:
        """For each clip's `features`, all of one shape, and its count of samples."""
        hardware, size = self.hardware, self.hardware.batch_size
        for batch in batched(clips, max(1, size // self.model.frontend.views)):
            features = torch.stack([own for own, _ in batch]).to(hardware.device)
            with hardware.autocast():
                logits = torch.cat([*map(self.judge.logits, features.flatten(0, 1).split(size))])
            logs = mean_over_views(logits.unflatten(0, features.shape[:2])).cpu().numpy()
            for (own, samples), log in zip(batch, logs, strict=True):
                values = calibrated(log, self.model.temperature)
                sure = self.judge.confidence(own, torch.tensor(values), torch.tensor(samples))
                yield Verdict(values, float(sure))
