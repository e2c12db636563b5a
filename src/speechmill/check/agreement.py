"""One step on the device, beside the same step in float32 on the CPU."""

from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.utils.data import default_collate

from speechmill.training.hardware import Hardware
from speechmill.training.task import Batch, Task

REFERENCE = Hardware(torch.device("cpu"), bfloat16=False)
EXAMPLES = 4
# Scaling the loss by this changes no digit of a gradient in float32 or bfloat16, but one that
# passes through float16 is lost, and so shows as an error.
LOSS_SCALE = 2.0**-16
# The relative errors that the output, and a layer's gradient, must stay below.
FLOAT32_LIMITS = (0.01, 0.15)
BFLOAT16_LIMITS = (0.4, 0.9)
FEWEST_WEIGHTS = 100  # in bfloat16, rounding alone may cancel the gradient of a smaller layer

Outcome = tuple[Tensor, dict[str, Tensor]]  # of a step: the output, and each layer's gradient


class Agreement(NamedTuple):
    """How far a step on some hardware is from the reference, as relative errors."""

    output_error: float
    gradient_error: float  # of the worst layer
    layer: str  # that layer's name
    is_close: bool


def agreements(task: Task, hardware: Hardware) -> list[Agreement]:
    """Compare a step on the hardware with the reference: in float32, then in bfloat16 if it is on.

    Rounding to bfloat16 turns a new network's gradients every way, so there only their sizes count.
    """
    count = min(EXAMPLES, max(2, task.cpu_micro_batch))
    batch = default_collate([task.example(index, index) for index in range(count)])
    reference = _step(task, batch, REFERENCE)
    variants = [replace(hardware, bfloat16=False)]
    if hardware.bfloat16:
        variants.append(hardware)
    return [_agreement(task, batch, variant, reference) for variant in variants]


def _agreement(task: Task, batch: Batch, hardware: Hardware, reference: Outcome) -> Agreement:
    """Take the step on the hardware, and measure how far it is from the reference."""
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=hardware.bfloat16):
        output, gradients = reference if hardware == REFERENCE else _step(task, batch, hardware)
    wanted_output, wanted_gradients = reference
    if hardware.bfloat16:
        output_limit, gradient_limit = BFLOAT16_LIMITS
        errors = {
            layer: _size_error(gradients[layer], wanted)
            for layer, wanted in wanted_gradients.items()
            if len(wanted) >= FEWEST_WEIGHTS
        }
    else:
        output_limit, gradient_limit = FLOAT32_LIMITS
        errors = {
            layer: _error(gradients[layer], wanted) for layer, wanted in wanted_gradients.items()
        }
    worst = max(errors, key=errors.__getitem__)
    output_error = _error(output, wanted_output)
    is_close = output_error < output_limit and errors[worst] < gradient_limit
    return Agreement(output_error, errors[worst], worst, is_close)


def _step(task: Task, batch: Batch, hardware: Hardware) -> Outcome:
    """Run a copy of the network on a batch, and return its output and each layer's gradient."""
    # Dropout and augmentation are off, since each device would draw its own.
    network = hardware.place(deepcopy(task.network)).eval()
    for layer in network.modules():
        layer.training = isinstance(layer, nn.BatchNorm2d | nn.RNNBase)
    outputs: list[Tensor] = []
    network.register_forward_hook(lambda _, inputs, output: outputs.append(output.detach()))
    on_device = {key: value.to(hardware.device) for key, value in batch.items()}
    with hardware.autocast():
        measures = task.measure(network, on_device)
    torch.autograd.backward(measures["loss"] * LOSS_SCALE)
    gradients = {}
    for name, layer in network.named_modules():
        weights = layer.parameters(recurse=False)
        parts = [weight.grad.flatten() for weight in weights if weight.grad is not None]
        if parts:
            gradients[name] = torch.cat(parts).cpu()
    return outputs[0].cpu(), gradients


def _size_error(found: Tensor, wanted: Tensor) -> float:
    """Return how far the smaller of two tensors' norms falls short of the larger, as a share."""
    sizes = torch.stack([found.double().norm(), wanted.double().norm()])
    return _error(sizes.min(), sizes.max())


def _error(found: Tensor, wanted: Tensor) -> float:
    """Return the relative error of `found`, or infinity where that is not a number."""
    error = (found.double() - wanted).norm() / wanted.double().norm()
    return float(error.nan_to_num(torch.inf, torch.inf))
