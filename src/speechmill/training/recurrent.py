"""Keeps recurrent layers out of float16.

On CUDA, autocast runs them in float16 even when it was asked for bfloat16. With no loss scaling,
gradients below 6e-8 then become zero, and most of PHASEN's are.
"""

from functools import partial
from typing import Any

import torch
from torch import nn


def spare_recurrent_layers(network: nn.Module) -> None:
    """Replace the `forward` of a network's recurrent layers with one that avoids float16."""
    for layer in network.modules():
        if isinstance(layer, nn.RNNBase):
            layer.forward = partial(_forward, layer)


def _forward(layer: nn.RNNBase, *inputs: Any, **named: Any) -> Any:
    """Run a recurrent layer in float32, unless it is on a CPU whose autocast is to bfloat16."""
    forward = partial(type(layer).forward, layer)  # the class's, since the layer's is this one
    device = next(layer.parameters()).device.type
    if device == "cpu" and torch.get_autocast_dtype("cpu") == torch.bfloat16:
        return forward(*inputs, **named)  # a CPU does keep to bfloat16, and gains by it
    with torch.autocast(device, enabled=False):
        return forward(*_floats(inputs), **{name: _floats(value) for name, value in named.items()})


def _floats(value: Any) -> Any:
    """Convert to float32 a tensor, a packed sequence, or a tuple such as an LSTM's two states."""
    if hasattr(value, "float"):
        return value.float()
    if not value:  # None, or an empty tuple
        return value
    return tuple(_floats(item) for item in value)
