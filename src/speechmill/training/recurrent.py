"""Keeps recurrent layers out of float16.

On CUDA, autocast runs them in float16 even when it was asked for bfloat16. With no loss scaling,
gradients below 6e-8 then become zero, and most of PHASEN's are.
"""

from functools import partial
from typing import Any

import torch
from torch import nn


def spare_recurrent_layers(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.RNNBase):
            layer.forward = partial(_forward, layer)


def _forward(layer: nn.RNNBase, *inputs: Any, **named: Any) -> Any:
    forward, device = partial(type(layer).forward, layer), next(layer.parameters()).device.type
    if device == "cpu" and torch.get_autocast_dtype("cpu") == torch.bfloat16:
        return forward(*inputs, **named)  # a CPU does keep to bfloat16, and gains by it
    with torch.autocast(device, enabled=False):
        return forward(*_floats(inputs), **{name: _floats(own) for name, own in named.items()})


def _floats(value: Any) -> Any:
    """Of a tensor, a packed sequence, an LSTM's pair of states, or None."""
    if hasattr(value, "float"):
        return value.float()
    return value and tuple(map(_floats, value))
