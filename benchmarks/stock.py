"""PyTorch as it comes: float32, the default memory layout, and PNG files read with Pillow."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import Dataset

from speechmill.files import read_csv
from speechmill.networks.cnn.module import Cnn
from speechmill.spectrogram.picture import png_name
from speechmill.training.task import Batch, Task


class PngFolder(Dataset):
    def __init__(self, output: Path, kind: str, views: int) -> None:
        self.paths = [
            output / "png" / kind / row["shard"] / png_name(kind, row["clip"], view)
            for row in read_csv(output / "splits/train.csv")
            for view in range(views)
        ]

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        return torch.from_numpy(np.array(Image.open(self.paths[index])))[None], 0


def as_stock(network: nn.Module) -> nn.Module:
    """The same function and weights, without the choices that were made for speed."""
    if isinstance(network, Cnn):
        for block in network.blocks:
            block[1], block[2] = block[2], block[1]  # the ReLU before the pooling

    def default_layout(layer: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        x = inputs[0]
        return x.squeeze(1).unsqueeze(1) if x.shape[1] == 1 else x.contiguous()

    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.register_forward_pre_hook(default_layout)
    return network.to(memory_format=torch.contiguous_format)


def stock_step(task: Task, device: torch.device) -> Callable[[Batch, int], dict[str, Tensor]]:
    network = as_stock(task.network).to(device)
    optimiser = torch.optim.AdamW(network.parameters(), 1e-4)

    def step(batch: Batch, number: int) -> dict[str, Tensor]:
        optimiser.zero_grad()
        measures = task.measure(network, batch)
        measures["loss"].backward()
        optimiser.step()
        return {"loss": measures["loss"].detach()}

    return step
