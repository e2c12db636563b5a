"""Stores a network's weights in fewer bits, before it is exported.

Each becomes a parametrization, so the graph says how to restore it. onnxruntime does that once,
when it opens the file, and all arithmetic stays in float32.
"""

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from speechmill.training.int8 import rounded_by_row

LARGEST_CONSTANT = 4096  # in values. A larger constant is worked out when the file is opened
LEVELS = 127  # on each side of zero


class _StoredAsFloat16(nn.Module):
    """A parametrization: the weight is kept in float16, and used in float32."""

    def forward(self, stored: Tensor) -> Tensor:
        return stored.float()


class _StoredAsInt8(nn.Module):
    """A parametrization: the weight is kept as whole numbers, with a scale for each row."""

    scales: Tensor

    def __init__(self, scales: Tensor) -> None:
        super().__init__()
        self.register_buffer("scales", scales)

    def forward(self, stored: Tensor) -> Tensor:
        return stored.float() * self.scales


def halve_exact_weights(module: nn.Module) -> None:
    """Store in float16 each linear layer's weights that lose nothing by it.

    Whisper was published in float16, and its largest size then fits in an ONNX file.
    """
    for layer, name, weight in _large_weights(module):
        if isinstance(layer, nn.Linear) and weight.half().float().equal(weight):
            _store(layer, name, weight.half(), _StoredAsFloat16())


def halve_weights(module: nn.Module) -> None:
    """Round the large weights to float16."""
    for layer, name, weight in _large_weights(module):
        _store(layer, name, weight.half(), _StoredAsFloat16())


def quantise_weights(module: nn.Module) -> None:
    """Round the large weights to 8 bits. The largest in each row sets that row's scale."""
    for layer, name, weight in _large_weights(module):
        whole_numbers, scales = rounded_by_row(weight, LEVELS)
        _store(layer, name, whole_numbers, _StoredAsInt8(scales))


def _large_weights(module: nn.Module) -> list[tuple[nn.Module, str, Tensor]]:
    """Return each large matrix that is still in float32, with its layer and its name there."""
    return [
        (layer, name, weight.detach())
        for layer in module.modules()
        for name, weight in layer.named_parameters(recurse=False)
        if weight.ndim > 1 and weight.numel() > LARGEST_CONSTANT and weight.dtype == torch.float32
    ]


def _store(layer: nn.Module, name: str, stored: Tensor, restore: nn.Module) -> None:
    setattr(layer, name, nn.Parameter(stored, requires_grad=False))
    parametrize.register_parametrization(layer, name, restore, unsafe=True)
