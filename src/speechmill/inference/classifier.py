"""Runs a language model with torch. The workflow and the commands share it."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import batched
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from speechmill.audio.samples import Samples, fill, to_length
from speechmill.config.settings import ComputeSettings
from speechmill.inference.listener import Listener, Verdict
from speechmill.networks.judge import Judge
from speechmill.networks.speech import SpeechDetector
from speechmill.runtime.relay import Relay
from speechmill.training.calibration import calibrated
from speechmill.training.hardware import choose_hardware
from speechmill.training.language import mean_over_views
from speechmill.training.task import Model

OPENING_SECONDS = 2


class Classifier(Listener):
    """A language model that torch runs. It may alter the model for the sake of speed."""

    def __init__(self, model: Model, compute: ComputeSettings) -> None:
        self.model = model
        self.hardware = choose_hardware(compute)
        self.hardware.freeze(model.network)
        self.judge = Judge(model)
        self.labels = model.labels
        self.frontend = model.frontend
        self.threshold = self.judge.threshold
        self.provenance = model.provenance
        self.on_gpu = self.hardware.is_gpu
        self.relay = Relay(self.judge_all) if self.on_gpu else None

    def inputs(self, samples: Samples) -> NDArray[Any]:
        """Return the network's inputs, [views, ...], for a clip at the front end's rate.

        Every clip gets the same views.
        """
        frontend = self.frontend
        if not frontend.is_picture:
            return to_length(samples, *frontend.lengths)[None].copy()
        from speechmill.spectrogram.draw import draw_clip  # numba is slow to import

        # A clip's name seeds its views, so all clips go by the same, empty name.
        return np.stack(list(draw_clip(samples, "", frontend)))

    def run(self, window: Samples, heard: float, *, seeks_speech: bool) -> Verdict:
        clip = self.inputs(window), heard
        verdict = self.relay.ask(clip) if self.relay else self.judge_all([clip])[0]
        return verdict._replace(is_speech=self._is_speech(window)) if seeks_speech else verdict

    def predict_each(self, sounds: Iterable[Samples]) -> Iterator[Verdict]:
        """Yield what `predict` would give for each clip, working in batches."""
        for batch in batched(sounds, self.hardware.batch_size):
            yield from self.judge_all([(self.inputs(samples), len(samples)) for samples in batch])

    @torch.inference_mode()
    def judge_all(self, clips: list[tuple[NDArray[Any], float]]) -> list[Verdict]:
        """Return a verdict for each clip, which is given as its `inputs` and its count of samples.

        Clips whose features have one shape are judged together.
        """
        inputs = [torch.from_numpy(own).to(self.hardware.device) for own, _ in clips]
        with self.hardware.autocast():
            features = self.judge.features_of_each(inputs)
        found: dict[int, Verdict] = {}
        for shape in {own.shape for own in features}:
            alike = [at for at, own in enumerate(features) if own.shape == shape]
            verdicts = self.verdicts((features[at], clips[at][1]) for at in alike)
            found.update(zip(alike, verdicts, strict=True))
        return [found[at] for at in range(len(clips))]

    @torch.inference_mode()
    def _is_speech(self, window: Samples) -> bool:
        """Tell whether a window holds speech.

        The detector never looks ahead, so speech in the opening settles it.
        """
        whole = torch.tensor(fill(window, self.frontend.clip_samples))
        opening = whole[: OPENING_SECONDS * self.frontend.rate]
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
