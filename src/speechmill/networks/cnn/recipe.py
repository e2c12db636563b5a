"""Training the CNNs, on stored or freshly drawn pictures: a class for each preset."""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import get_worker_info

from speechmill.config.models.cnn import CnnSettings
from speechmill.networks.cnn.compact import Compact
from speechmill.networks.cnn.module import Cnn
from speechmill.networks.cnn.online import draw_batch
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
from speechmill.training.inheritance import take_weights
from speechmill.training.language import LanguageTask
from speechmill.training.task import Batch, Example, Model, Scores

CROP = 200  # columns, or 2.3 s, in each of `compact`'s training examples
CACHE_BYTES = 1 << 30  # for decoded pictures
CAFFE_MULTIPLIERS = (15, 12, 9, 4, 2, 1, 1, 1, 1)  # of the learning rate, for each weighted layer


class PictureTask(LanguageTask):
    """A language task whose network is shown spectrograms: stored PNGs, or pictures drawn anew."""

    def __init__(self, data: LanguageData) -> None:
        super().__init__(data)
        # With no loader workers, as on a CPU, inflating PNGs would be a fifth of `compact`'s step.
        # So they are cached, if more than a quarter of the training pictures fit.
        picture_bytes = ROWS * random_view(self.frontend, 0).width
        room = CACHE_BYTES // picture_bytes
        pictures = len(self.train) * self.frontend.views
        cache_size = room if pictures < 4 * room else 0
        self._cached_picture = lru_cache(cache_size)(Clips.picture)

    def example(self, index: int, seed: int) -> Example:
        view = random_view(self.frontend, seed)
        stored = seed % self.frontend.views
        return self._example(self.train, index, stored, view, self.crop(view, seed))

    def val_example(self, index: int, view: int) -> Example:
        fixed = fixed_view(self.frontend, self.val.names[index], view)
        return self._example(self.val, index, view, fixed, range(fixed.width))

    def crop(self, view: View, seed: int) -> range:
        """Return the columns of a view that a training example has: by default, all."""
        return range(view.width)

    def inputs(self, batch: Batch) -> Tensor:
        """Return a batch's pictures, drawing them now if it holds samples."""
        if self.frontend.reads_pngs:
            return batch["input"]
        if batch["input"].is_cuda:
            return draw_batch(batch["input"], batch["destinations"])
        # One at a time stays within a CPU's cache.
        examples = zip(batch["input"].split(1), batch["destinations"].split(1), strict=True)
        return torch.cat([draw_batch(samples, warp) for samples, warp in examples])

    def _example(self, clips: Clips, index: int, stored: int, view: View, crop: range) -> Example:
        """Return an example of a clip, cut to the columns in `crop`.

        Where pictures are stored, it holds the clip's picture with the number `stored`. Otherwise
        it holds the samples and the warp from which `inputs` draws `view`.
        """
        label = clips.classes[index]
        if self.frontend.reads_pngs:
            if get_worker_info():  # the loader's workers keep no cache
                picture = clips.picture(index, stored)
            else:
                picture = self._cached_picture(clips, index, stored)
            return {"input": picture[:, crop.start : crop.stop], "label": label}
        samples = clips.samples(index)[HOP * (view.offset + crop.start) :]
        samples = samples[HOP : samples_for(len(crop))]
        return {"input": samples.copy(), "destinations": destinations(view.alpha), "label": label}


class CompactRecipe(PictureTask):
    """The training of the `compact` preset: on random crops of pictures, with Muon."""

    cpu_micro_batch = 64
    label_smoothing = 0.1
    muon = True

    def __init__(self, settings: CnnSettings, data: LanguageData) -> None:
        super().__init__(data)
        self.network = Compact(classes=len(self.labels), dropout=settings.dropout)
        self.set_schedule(settings, rate=4e-3)

    def crop(self, view: View, seed: int) -> range:
        start = stable_hash(seed, "crop") % max(1, view.width - CROP + 1)
        return range(start, min(view.width, start + CROP))


class ModernRecipe(PictureTask):
    """The training of the `modern` preset: YerevaNN's layers, with batch norm and AdamW."""

    network: Cnn
    cpu_micro_batch = 8
    batch_norm = True
    auto_rate = 5e-4  # the learning rate where the setting is `auto`

    def __init__(self, settings: CnnSettings, data: LanguageData) -> None:
        super().__init__(data)
        self.network = Cnn(
            classes=len(self.labels),
            width=random_view(data.frontend, 0).width,
            dropout=settings.dropout,
            batch_norm=self.batch_norm,
        )
        self.carries_on = bool(settings.start_file)
        self.set_schedule(settings, rate=self.auto_rate)

    def inherit(self, old: Model) -> None:
        """Take the old convolutions, as the recipe does, or all the weights of a file that fits.

        The dense layers fit only pictures of the width that they were trained on.
        """
        assert isinstance(old.network, Cnn)
        if self.carries_on and old.network.arguments["width"] == self.network.arguments["width"]:
            super().inherit(old)
        else:
            take_weights(self.network.blocks, old.network.blocks)

    def merit(self, scores: Scores) -> tuple[float, ...]:
        """Rank weights by their validation accuracy, and let the loss break ties."""
        return scores["accuracy"], -scores["loss"]


class CaffeRecipe(ModernRecipe):
    """The training of the `caffe` preset: YerevaNN's layers, with the original Caffe solvers."""

    batch_norm = False
    auto_rate = 0.01
    max_gradient_norm = None

    def optimiser(self, hardware: Hardware) -> torch.optim.Optimizer:
        """Return Adadelta with a rate for each layer on plain pictures, or else plain SGD."""
        plain = self.frontend.shows == "plain"
        layers = self.network.weighted_layers()
        groups: list[dict[str, Any]] = []
        for layer, layer_multiplier in zip(layers, CAFFE_MULTIPLIERS, strict=True):
            multiplier = layer_multiplier if plain else 1
            groups.append({"params": [layer.weight], "multiplier": multiplier})
            groups.append({"params": [layer.bias], "multiplier": 2 * multiplier})
        if plain:
            return torch.optim.Adadelta(groups, rho=0, eps=1e-8)
        return torch.optim.SGD(groups)

    def rate(self, step: int) -> float:
        """Return a fixed rate on plain pictures, or else one that decays as Caffe's `inv` does."""
        decay = 1.0 if self.frontend.shows == "plain" else (1 + 0.0003 * step) ** -0.9
        return self.learning_rate * float(decay)
