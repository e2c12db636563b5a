"""Training the CNNs: on stored or freshly drawn pictures, by AdamW or the recipe's solvers."""

import torch
from torch import Tensor

from speechmill.networks.cnn import CnnSettings
from speechmill.networks.cnn.module import Cnn
from speechmill.networks.cnn.online import draw_batch
from speechmill.networks.file import load_model
from speechmill.spectrogram.picture import (
    HOP,
    View,
    destinations,
    fixed_view,
    random_view,
    samples_for,
)
from speechmill.training.data import Clips, LanguageData
from speechmill.training.language import LanguageTask
from speechmill.training.task import Batch, Example

CAFFE_MULTIPLIERS = (15, 12, 9, 4, 2, 1, 1, 1, 1)


class Recipe(LanguageTask):
    network: Cnn
    cpu_micro_batch = 8

    def __init__(self, settings: CnnSettings, data: LanguageData) -> None:
        super().__init__(data)
        self.caffe = settings.preset == "caffe"
        self.plain = data.frontend.shows == "plain"
        self.network = Cnn(
            classes=len(self.labels),
            width=random_view(data.frontend, 0).width,
            dropout=settings.dropout,
            batch_norm=not self.caffe,
        )
        if data.start:
            blocks = load_model(data.start).network.get_submodule("blocks")
            self.network.blocks.load_state_dict(blocks.state_dict())
        if self.caffe:
            self.max_gradient_norm = None
        rate = 0.01 if self.caffe else 5e-4
        self.set_schedule(settings, epochs=settings.epochs, min_steps=200, rate=rate)

    def example(self, index: int, seed: int) -> Example:
        view = random_view(self.frontend, seed)
        return self._example(self.train, index, seed % self.frontend.views, view)

    def val_example(self, index: int, view: int) -> Example:
        fixed = fixed_view(self.frontend, self.val.names[index], view)
        return self._example(self.val, index, view, fixed)

    def inputs(self, batch: Batch) -> Tensor:
        if self.frontend.reads_pngs:
            return batch["input"]
        if batch["input"].is_cuda:
            return draw_batch(batch["input"], batch["destinations"])
        # One at a time stays within a CPU's cache.
        return torch.cat(
            [*map(draw_batch, batch["input"].split(1), batch["destinations"].split(1))]
        )

    def optimiser(self) -> torch.optim.Optimizer:
        if not self.caffe:
            return super().optimiser()
        groups = [
            {"params": [parameter], "multiplier": (multiplier if self.plain else 1) * doubled}
            for layer, multiplier in zip(
                self.network.weighted_layers(), CAFFE_MULTIPLIERS, strict=True
            )
            for parameter, doubled in ((layer.weight, 1), (layer.bias, 2))
        ]
        return (
            torch.optim.Adadelta(groups, rho=0, eps=1e-8) if self.plain else torch.optim.SGD(groups)
        )

    def rate(self, step: int) -> float:
        if not self.caffe:
            return super().rate(step)
        return self.learning_rate * (1.0 if self.plain else float((1 + 0.0003 * step) ** -0.9))

    def _example(self, clips: Clips, index: int, stored: int, view: View) -> Example:
        """The stored picture of that number, or else what it takes to draw `view`."""
        label = clips.classes[index]
        if self.frontend.reads_pngs:
            return {"input": clips.picture(index, stored), "label": label}
        samples = clips.samples(index)[HOP * view.offset :][HOP : samples_for(view.width)]
        return {"input": samples.copy(), "destinations": destinations(view.alpha), "label": label}
