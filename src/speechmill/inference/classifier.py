"""Runs a trained language model on one clip at a time. The workflow and the commands share it."""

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
    """What a model makes of one clip: a probability for each language, and how sure it is."""

    probabilities: Floats
    confidence: float
    is_speech: bool = True
    sounding: float = 1.0  # the share of the clip that was heard


class Classifier:
    """A trained language model, ready to give verdicts on clips.

    It takes a model's file, or a loaded model, which it may alter for the sake of speed.
    """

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
        """Return the network's inputs, [views, ...], for a clip at the front end's rate.

        Every clip gets the same views.
        """
        frontend = self.model.frontend
        if not frontend.is_picture:
            return to_length(samples, *frontend.lengths)[None].copy()
        from speechmill.spectrogram.draw import draw_clip  # numba is slow to import

        # A clip's name seeds its views, so all clips go by the same, empty name.
        return np.stack(list(draw_clip(samples, "", frontend)))

    def predict(self, samples: Samples) -> Verdict:
        """Return the verdict on a prepared clip, taken as it is, as in the workflow."""
        inputs = torch.from_numpy(self.inputs(samples))
        return self.verdict(self.features(inputs), len(samples))

    @torch.inference_mode()
    def hear(self, samples: Samples) -> Verdict:
        """Return the verdict on a window of a new recording.

        Unlike a prepared clip, it may be mostly pause, or no speech at all.
        """
        frontend = self.model.frontend
        whole = torch.tensor(to_length(samples, *frontend.lengths))
        sound, share = without_pauses(whole, frontend.rate)
        window = sound.numpy()
        features = self.features(torch.from_numpy(self.inputs(window)))
        sounding_samples = float(share) * min(len(samples), len(window))
        verdict = self.verdict(features, sounding_samples)
        return verdict._replace(is_speech=self._is_speech(window), sounding=float(share))

    def _is_speech(self, window: Samples) -> bool:
        """Tell whether a window holds speech.

        The detector never looks ahead, so speech in the opening settles it.
        """
        frontend = self.model.frontend
        whole = torch.tensor(fill(window, frontend.clip_samples))
        opening = whole[: OPENING_SECONDS * frontend.rate]
        return bool(self._detector(opening) > 0 or self._detector(whole) > 0)

    @cached_property
    def _detector(self) -> SpeechDetector:
        """The speech detector, on the CPU. It is made on first use: prepared clips need none."""
        return SpeechDetector(self.model.frontend.rate)

    @torch.inference_mode()
    def features(self, inputs: torch.Tensor) -> torch.Tensor:
        """Return Whisper's embedding of the inputs, or for other networks the inputs themselves."""
        with self.hardware.autocast():
            return self.judge.features(inputs.to(self.hardware.device))

    def verdict(self, features: torch.Tensor, samples: float) -> Verdict:
        """Return the verdict on one clip, from its features and its count of samples."""
        [verdict] = self.verdicts([(features, samples)])
        return verdict

    @torch.inference_mode()
    def verdicts(self, clips: Iterable[tuple[torch.Tensor, float]]) -> Iterator[Verdict]:
        """Yield a verdict for each clip, working in batches.

        A clip is given as its features and its count of samples. All features have one shape.
        """
        hardware = self.hardware
        clips_per_batch = max(1, hardware.batch_size // self.model.frontend.views)
        for batch in batched(clips, clips_per_batch):
            stacked = torch.stack([features for features, _ in batch]).to(hardware.device)
            with hardware.autocast():
                view_batches = stacked.flatten(0, 1).split(hardware.batch_size)
                logits = torch.cat([self.judge.logits(views) for views in view_batches])
            logits = logits.unflatten(0, stacked.shape[:2])  # [clips, views, classes]
            log_probabilities = mean_over_views(logits).cpu().numpy()
            for (features, samples), logs in zip(batch, log_probabilities, strict=True):
                probabilities = calibrated(logs, self.model.temperature)
                confidence = self.judge.confidence(
                    features, torch.tensor(probabilities), torch.tensor(samples)
                )
                yield Verdict(probabilities, float(confidence))
