"""Fine-tunes the first layers of a Whisper encoder.

The head is solved for by ridge regression, stays fixed while the layers learn, and is then solved
for again. On a thousand clips, that is several points better than training it with the layers.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from speechmill.audio.samples import fill
from speechmill.config.models.saved import read_saved
from speechmill.config.models.whisper import WhisperSettings
from speechmill.config.sampling import SPEECH_RATE
from speechmill.networks.judge import standardised
from speechmill.networks.mel import HOP
from speechmill.networks.whisper.embedding import random_piece
from speechmill.networks.whisper.pretrained import first_layers
from speechmill.networks.whisper.recipe import WhisperTask
from speechmill.networks.whisper.ridge import class_targets, ridge
from speechmill.networks.whisper.tuned import TunedWhisper
from speechmill.training.calibration import Floats
from speechmill.training.data import Clips, LanguageData
from speechmill.training.hardware import Hardware
from speechmill.training.inheritance import known_classes
from speechmill.training.task import Batches, Example, Model, Scores

CROP_SECONDS = 2.5  # of a fine-tuning example
# The views of a clip that a tuned model's head is fitted on, before and after the fine-tuning.
# Each is a degraded piece of so many seconds, or None for the whole, clean clip.
FIRST_VIEWS = (1.5, 3.0)
LAST_VIEWS = (None, 1.5, 3.0, 3.0)
PENALTY = 0.3  # of that ridge regression
LOGIT_SCALE = 8  # from its targets to logits


class Recipe(WhisperTask):
    """The training of a `TunedWhisper`, on short crops over random channels."""

    whisper: TunedWhisper
    cpu_micro_batch = 16

    def __init__(self, settings: WhisperSettings, data: LanguageData) -> None:
        super().__init__(data)
        classes = len(self.labels)
        if data.start:  # `inherit` brings the weights
            self.whisper = TunedWhisper(
                **read_saved(data.start)["arguments"] | {"classes": classes}
            )
        else:
            assert data.encoder
            self.whisper = first_layers(data.encoder, settings.tuned_layers, classes=classes)
        self.network = self.whisper.requires_grad_(False)
        # The convolutions and the first layer stay as they are, which halves the work.
        layers = self.whisper.encoder.layers
        (layers[1:] or layers).requires_grad_(True)
        # What the head is drawn towards: an old model's rows, with the bias last, or else zeros.
        self.prior = torch.zeros(classes, self.whisper.head.linear.in_features + 1)
        self.keeps_scale = False  # whether the head's mean and deviation are an old model's
        self.crop = min(round(CROP_SECONDS * SPEECH_RATE), self.frontend.clip_samples)
        self.set_schedule(settings, rate=6e-5)

    def inherit(self, old: Model) -> None:
        super().inherit(old)
        self.whisper.origin = old.origin
        linear = self.whisper.head.linear
        known = list(known_classes(self.labels, old.labels))
        self.prior[known] = torch.column_stack([linear.weight, linear.bias])[known]
        self.keeps_scale = True

    def begin(self, batches: Batches, hardware: Hardware) -> None:
        self._fit_head(self._embed(self.train, self.sampled, FIRST_VIEWS, batches, hardware))

    def finish(self, batches: Batches, hardware: Hardware) -> Scores:
        self._last = self._embed(self.train, self.sampled, LAST_VIEWS, batches, hardware)
        self._fit_head(self._last)
        return self.validate(batches, hardware)

    def merit(self, scores: Scores) -> tuple[float, ...]:
        """Keep the last weights. Scores with the first head say little about the final one."""
        return (scores["step"],)

    def example(self, index: int, seed: int) -> Example:
        samples = self.train.samples(index)
        start = seed % max(1, len(samples) - self.crop + 1)
        return {"input": fill(samples[start:], self.crop).copy(), "label": self.classes[index]}

    def val_example(self, index: int, view: int) -> Example:
        return self._padded(self.val, index)

    def val_logs(self, batches: Batches, hardware: Hardware) -> Floats:
        embeddings = self.val_embeddings(batches, hardware).to(hardware.device)
        logs: Floats = self.whisper.head(embeddings).log_softmax(1).cpu().numpy()
        return logs

    def sampled_embeddings(self) -> Tensor:
        return self._last

    def val_embeddings(self, batches: Batches, hardware: Hardware) -> Tensor:
        return self._embed(self.val, range(len(self.val)), [None], batches, hardware)[:, 0]

    def _padded(self, clips: Clips, index: int) -> Example:
        """Return a clip at the full length, so that it can be batched, and its own length."""
        samples = clips.samples(index)
        return {"input": fill(samples, self.frontend.clip_samples).copy(), "length": len(samples)}

    def _embed(
        self,
        clips: Clips,
        indices: Sequence[int],
        views: Sequence[float | None],
        batches: Batches,
        hardware: Hardware,
    ) -> Tensor:
        """Return the embeddings [clips, views, features] of some clips, the same every time."""
        torch.manual_seed(0)
        embeddings = []
        for batch in batches(lambda at: self._padded(clips, indices[at]), len(indices)):
            waves = zip(batch["input"], batch["length"].tolist(), strict=True)
            wholes = [self.whisper.mel(wave[None, :length]) for wave, length in waves]
            by_view = [[self._view(power, seconds) for power in wholes] for seconds in views]
            with hardware.autocast():
                embedded = [self.whisper.embed_each(powers) for powers in by_view]
            embeddings.append(torch.stack(embedded, 1).cpu())
        return torch.cat(embeddings)

    def _view(self, power: Tensor, seconds: float | None) -> Tensor:
        """Return a random, degraded piece of a clip's mel power, or with None all of it."""
        if seconds is None:
            return power
        return self.whisper.degraded(random_piece(power, round(seconds * SPEECH_RATE / HOP)))

    def _fit_head(self, embeddings: Tensor) -> None:
        """Solve for the head, as the prior and a correction of what that gets wrong."""
        head = self.whisper.head
        if not self.keeps_scale:
            head.mean.copy_(embeddings.mean((0, 1)))
            head.deviation.copy_(embeddings.std((0, 1)) + 1e-4)
        inputs = functional.pad(standardised(head, embeddings), (0, 1), value=1)  # for the bias
        targets, weights = class_targets(self.train.classes[self.sampled], len(self.labels))
        errors = LOGIT_SCALE * targets[:, None] - inputs @ self.prior.T
        rows = self.prior + ridge(inputs, errors, weights, penalty=PENALTY).T
        head.linear.weight.copy_(rows[:, :-1])
        head.linear.bias.copy_(rows[:, -1])
