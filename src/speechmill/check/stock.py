"""The baseline for speed: PyTorch as it comes, in float32 with AdamW and the default layout."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from speechmill.networks.cnn.module import Cnn
from speechmill.training.task import Batch, Task


def as_stock(network: nn.Module) -> nn.Module:
    """Undo, in place, the choices that were made for a network's speed, and return it.

    Its weights, and the function that it computes, stay the same.
    """
    if isinstance(network, Cnn):
        for block in network.blocks:
            assert isinstance(block, nn.Sequential)
            block[1], block[2] = block[2], block[1]  # the ReLU before the pooling

    def default_layout(layer: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        x = inputs[0]
        if x.shape[1] == 1:
            # With one channel, `contiguous` would keep the strides that mean channels last.
            return x.squeeze(1).unsqueeze(1)
        return x.contiguous()

    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.register_forward_pre_hook(default_layout)
    layout: Any = {"memory_format": torch.contiguous_format}
    network.to(**layout)
    return network


def stock_step(task: Task, device: torch.device) -> Callable[[Batch, int], dict[str, Tensor]]:
    """Return a plain training step for a task, which is called as a `TrainStep` is."""
    network = as_stock(task.network).to(device)
    optimiser = torch.optim.AdamW(network.parameters(), 1e-4)

    def step(batch: Batch, number: int) -> dict[str, Tensor]:
        optimiser.zero_grad()
        measures = task.measure(network, batch)
        measures["loss"].backward()
        optimiser.step()
        return {"loss": measures["loss"].detach()}

    return step
