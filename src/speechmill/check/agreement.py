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
# It changes no digit of float32 or bfloat16, but what passes through float16 is lost.
LOSS_SCALE = 2.0**-16
# For each precision, the most that the output and a layer's gradient may be off, as a share.
EXACT, COARSE = (0.01, 0.15), (0.4, 0.9)
FEWEST_WEIGHTS = 100  # of a layer, or rounding alone may cancel its gradient


class Agreement(NamedTuple):
    output_error: float
    gradient_error: float  # of the worst layer
    layer: str
    is_close: bool


def agreements(task: Task, hardware: Hardware) -> list[Agreement]:
    """In float32, and then in bfloat16 if the hardware uses it.

    Rounding to bfloat16 turns a new network's gradients every way, so there only their sizes count.
    """
    count = min(EXAMPLES, max(2, task.cpu_micro_batch))
    batch = default_collate([task.example(index, index) for index in range(count)])
    expected, wanted = reference = _step(task, batch, REFERENCE)

    def compared(on: Hardware) -> Agreement:
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=on.bfloat16):
            output, found = reference if on == REFERENCE else _step(task, batch, on)
        measure = _size_error if on.bfloat16 else _error
        layers = [name for name in wanted if len(wanted[name]) >= FEWEST_WEIGHTS * on.bfloat16]
        errors = {layer: measure(found[layer], wanted[layer]) for layer in layers}
        worst, most = max(errors, key=errors.__getitem__), COARSE if on.bfloat16 else EXACT
        off = _error(output, expected)
        return Agreement(off, errors[worst], worst, off < most[0] and errors[worst] < most[1])

    return [compared(replace(hardware, bfloat16=own)) for own in sorted({False, hardware.bfloat16})]


def _step(task: Task, batch: Batch, hardware: Hardware) -> tuple[Tensor, dict[str, Tensor]]:
    """The network's output, and each layer's gradient."""
    # Dropout and augmentation are off, since each device would draw its own.
    network, outputs = hardware.place(deepcopy(task.network)).eval(), list[Tensor]()
    for layer in network.modules():
        layer.training = isinstance(layer, nn.BatchNorm2d | nn.RNNBase)
    network.register_forward_hook(lambda _, inputs, output: outputs.append(output.detach()))
    with hardware.autocast():
        measures = task.measure(network, {k: v.to(hardware.device) for k, v in batch.items()})
    torch.autograd.backward(measures["loss"] * LOSS_SCALE)
    gradients = {
        name: torch.cat(own).cpu()
        for name, layer in network.named_modules()
        if (own := [w.grad.flatten() for w in layer.parameters(False) if w.grad is not None])
    }
    return outputs[0].cpu(), gradients


def _size_error(found: Tensor, wanted: Tensor) -> float:
    sizes = torch.stack([found.double().norm(), wanted.double().norm()])
    return _error(sizes.min(), sizes.max())


def _error(found: Tensor, wanted: Tensor) -> float:
    error = (found.double() - wanted).norm() / wanted.double().norm()
    return float(error.nan_to_num(torch.inf, torch.inf))
