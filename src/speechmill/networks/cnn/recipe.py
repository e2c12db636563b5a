"""Training the CNNs, on stored or freshly drawn pictures: a class for each preset."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.utils.data import get_worker_info

from speechmill.config.models.cnn import CnnSettings
from speechmill.networks.cnn.compact import Compact
from speechmill.networks.cnn.module import Cnn
from speechmill.networks.cnn.online import draw_batch
from speechmill.networks.file import load_model
from speechmill.runtime.seeds import stable_hash
from speechmill.spectrogram.picture import (
    HOP,
    ROWS,
    View,
    destinations,
    fixed_view,
    random_view,
    samples_for,
)
from speechmill.training.data import Clips, LanguageData
from speechmill.training.hardware import Hardware
from speechmill.training.language import LanguageTask
from speechmill.training.task import Batch, Example, Scores

CROP = 200  # columns, or 2.3 s, in each of `compact`'s training examples
KEPT_BYTES = 1 << 30
CAFFE_MULTIPLIERS = (15, 12, 9, 4, 2, 1, 1, 1, 1)


class PictureTask(LanguageTask):
    def __init__(self, data: LanguageData) -> None:
        super().__init__(data)
        # With no loader workers, as on a CPU, inflating PNGs would be a fifth of `compact`'s step.
        room = KEPT_BYTES // (ROWS * random_view(self.frontend, 0).width)
        self._kept = lru_cache(room * (len(self.train) * self.frontend.views < 4 * room))(
            Clips.picture
        )

    def example(self, index: int, seed: int) -> Example:
        view = random_view(self.frontend, seed)
        return self._example(
            self.train, index, seed % self.frontend.views, view, self.crop(view, seed)
        )

    def val_example(self, index: int, view: int) -> Example:
        fixed = fixed_view(self.frontend, self.val.names[index], view)
        return self._example(self.val, index, view, fixed, range(fixed.width))

    def crop(self, view: View, seed: int) -> range:
        """The view's columns that a training example has."""
        return range(view.width)

    def inputs(self, batch: Batch) -> Tensor:
        if self.frontend.reads_pngs:
            return batch["input"]
        if batch["input"].is_cuda:
            return draw_batch(batch["input"], batch["destinations"])
        # One at a time stays within a CPU's cache.
        return torch.cat(
            [
                *map(
                    draw_batch,
                    batch["input"].split(1),
                    batch["destinations"].split(1),
                    strict=True,
                )
            ]
        )

    def _example(self, clips: Clips, index: int, stored: int, view: View, crop: range) -> Example:
        """The stored picture of that number, or else what it takes to draw `view`."""
        label = clips.classes[index]
        if self.frontend.reads_pngs:
            picture = (Clips.picture if get_worker_info() else self._kept)(clips, index, stored)
            return {"input": picture[:, crop.start : crop.stop], "label": label}
        samples = clips.samples(index)[HOP * (view.offset + crop.start) :]
        samples = samples[HOP : samples_for(len(crop))]
        return {"input": samples.copy(), "destinations": destinations(view.alpha), "label": label}


class CompactRecipe(PictureTask):
    cpu_micro_batch = 64
    label_smoothing = 0.1
    muon = True

    def __init__(self, settings: CnnSettings, data: LanguageData) -> None:
        super().__init__(data)
        self.network = Compact(classes=len(self.labels), dropout=settings.dropout)
        if data.start:
            self.network.load_state_dict(load_model(data.start).network.state_dict())
        self.set_schedule(settings, rate=4e-3)

    def crop(self, view: View, seed: int) -> range:
        start = stable_hash(seed, "crop") % max(1, view.width - CROP + 1)
        return range(start, min(view.width, start + CROP))


class ModernRecipe(PictureTask):
    network: Cnn
    cpu_micro_batch = 8
    batch_norm, auto_rate = True, 5e-4

    def __init__(self, settings: CnnSettings, data: LanguageData) -> None:
        super().__init__(data)
        self.network = Cnn(
            classes=len(self.labels),
            width=random_view(data.frontend, 0).width,
            dropout=settings.dropout,
            batch_norm=self.batch_norm,
        )
        if data.start:
            blocks = load_model(data.start).network.get_submodule("blocks")
            self.network.blocks.load_state_dict(blocks.state_dict())
        self.set_schedule(settings, rate=self.auto_rate)

    def merit(self, scores: Scores) -> tuple[float, ...]:
        return scores["accuracy"], -scores["loss"]


class CaffeRecipe(ModernRecipe):
    batch_norm, auto_rate = False, 0.01
    max_gradient_norm = None

    def optimiser(self, hardware: Hardware) -> torch.optim.Optimizer:
        plain = self.frontend.shows == "plain"
        groups = [
            {"params": [parameter], "multiplier": (multiplier if plain else 1) * doubled}
            for layer, multiplier in zip(
                self.network.weighted_layers(), CAFFE_MULTIPLIERS, strict=True
            )
            for parameter, doubled in ((layer.weight, 1), (layer.bias, 2))
        ]
        return torch.optim.Adadelta(groups, rho=0, eps=1e-8) if plain else torch.optim.SGD(groups)

    def rate(self, step: int) -> float:
        decay = 1.0 if self.frontend.shows == "plain" else (1 + 0.0003 * step) ** -0.9
        return self.learning_rate * float(decay)
