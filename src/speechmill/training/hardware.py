"""Chooses the device and the precision that networks run at."""

from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import nn

from speechmill.errors import SpeechmillError
from speechmill.settings import ComputeSettings

Module = TypeVar("Module", bound=nn.Module)


def is_as_written(network: nn.Module) -> bool:
    """Whether it is a user's, of which nothing may be assumed."""
    return bool(getattr(network, "as_written", False))


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bfloat16: bool

    @property
    def is_gpu(self) -> bool:
        return self.device.type == "cuda"

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def place(self, network: Module) -> Module:
        layout: Any = {} if is_as_written(network) else {"memory_format": torch.channels_last}
        network.to(self.device, **layout)
        return network

    def freeze(self, network: nn.Module) -> None:
        """Place a network that will only predict, doing now what it would do at every call."""
        if is_as_written(network):
            network.to(self.device).eval()
            return
        for block in list(network.eval().modules()):
            match list(block.children()):
                case [nn.Conv2d() as convolution, nn.BatchNorm2d() as norm, *_] if isinstance(
                    block, nn.Sequential
                ):
                    block[0], block[1] = (
                        nn.utils.fuse_conv_bn_eval(convolution, norm),
                        nn.Identity(),
                    )
        for layer in self.place(network).modules():
            if self.bfloat16 and isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d):
                layer.bfloat16()

    def __str__(self) -> str:
        name = torch.cuda.get_device_name(self.device) if self.is_gpu else "the CPU"
        return f"{name} in {'bfloat16' if self.bfloat16 else 'float32'}"


def choose_hardware(compute: ComputeSettings, *, rank: int = 0) -> Hardware:
    """A GPU when there is one, and bfloat16 where the chip has instructions for it."""
    if compute.device == "cpu" or (compute.device == "auto" and not torch.cuda.is_available()):
        device = torch.device("cpu")
        gains = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    elif rank < torch.cuda.device_count():
        torch.cuda.set_device(device := torch.device("cuda", rank))
        gains = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        found = torch.cuda.device_count()
        raise SpeechmillError(f"this needs {rank + 1} CUDA GPU(s), and torch sees {found}")
    return Hardware(
        device, gains if compute.precision == "auto" else compute.precision == "bfloat16"
    )
