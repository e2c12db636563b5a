"""Chooses the device and the precision that networks run at."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from speechmill.config.settings import ComputeSettings
from speechmill.runtime.errors import PassingTrouble, SpeechmillError
from speechmill.training.recurrent import spare_recurrent_layers

GPU_BATCH = 64


def is_as_written(network: nn.Module) -> bool:
    """Whether it is a user's, of which nothing may be assumed."""
    return bool(getattr(network, "as_written", False))


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bfloat16: bool
    batch_size: int = 1  # in prediction. On a CPU, a clip's rounding owes nothing to its company

    @property
    def is_gpu(self) -> bool:
        return self.device.type == "cuda"

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def place[Module: nn.Module](self, network: Module) -> Module:
        layout: Any = {} if is_as_written(network) else {"memory_format": torch.channels_last}
        spare_recurrent_layers(network.to(self.device, **layout))
        return network

    def freeze(self, network: nn.Module) -> None:
        """Place a network that will only predict, doing now what it would do at every call."""
        if is_as_written(network):
            self.place(network).eval()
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
        device, batch_size = torch.device("cpu"), 1
        gains = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    else:
        device, batch_size = _working_gpu(rank), GPU_BATCH
        gains = torch.cuda.is_bf16_supported(including_emulation=False)
    bfloat16 = gains if compute.precision == "auto" else compute.precision == "bfloat16"
    return Hardware(device, bfloat16, batch_size)


def _working_gpu(number: int) -> torch.device:
    try:
        torch.cuda.init()  # says what is wrong with the driver, where `is_available` only says no
        if number >= (found := torch.cuda.device_count()):
            raise SpeechmillError(f"this needs {number + 1} CUDA GPU(s), and torch sees {found}")
        torch.cuda.set_device(device := torch.device("cuda", number))
        torch.ones(1, device=device).add(1).item()  # fails on a GPU that this build has dropped
    except torch.OutOfMemoryError:
        raise PassingTrouble("the GPU's memory is taken by another program") from None
    except (AssertionError, RuntimeError) as error:
        cause = str(error).partition("\n")[0].partition(" Please")[0].rstrip(".")
        raise SpeechmillError(
            f"torch {torch.__version__} cannot use the GPU ({cause}); install the CUDA build of "
            "torch that suits the GPU and its driver, as pytorch.org lists them, or else ask for "
            "no GPU with `compute.device: cpu`"
        ) from None
    return device
