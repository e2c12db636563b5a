"""Chooses the device and the precision that networks run at."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from speechmill.config.settings import ComputeSettings
from speechmill.runtime.errors import PassingTrouble, SpeechmillError
from speechmill.training.int8 import has_int8, use_int8
from speechmill.training.recurrent import spare_recurrent_layers

GPU_BATCH = 64  # examples at a time, in prediction


def is_as_written(network: nn.Module) -> bool:
    """Tell whether a network is a user's, which must run as written: nothing may be assumed."""
    return bool(getattr(network, "as_written", False))


@dataclass(frozen=True)
class Hardware:
    """A device, and whether networks run on it in bfloat16."""

    device: torch.device
    bfloat16: bool
    # In prediction. A CPU takes one at a time, so no clip's rounding depends on the other clips.
    batch_size: int = 1
    int8: bool = False  # whether a frozen network multiplies in 8 bits, where it bears that

    @property
    def is_gpu(self) -> bool:
        return self.device.type == "cuda"

    def autocast(self) -> torch.autocast:
        """Return a context in which networks run at this precision."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def place[Module: nn.Module](self, network: Module) -> Module:
        """Move a network to the device, and return it. A built-in one is laid out channels last."""
        layout: Any = {} if is_as_written(network) else {"memory_format": torch.channels_last}
        spare_recurrent_layers(network.to(self.device, **layout))
        return network

    def freeze(self, network: nn.Module) -> None:
        """Place a network that will only predict, doing now what it would do at every call."""
        if is_as_written(network):
            self.place(network).eval()
            return
        network.eval()
        _fuse_batch_norms(network)
        self.place(network)
        if self.bfloat16:
            for layer in network.modules():
                if isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d):
                    layer.bfloat16()
        elif self.int8:
            use_int8(network)

    def __str__(self) -> str:
        name = torch.cuda.get_device_name(self.device) if self.is_gpu else "the CPU"
        return f"{name} in {'bfloat16' if self.bfloat16 else 'float32'}"


def choose_hardware(compute: ComputeSettings, *, rank: int = 0) -> Hardware:
    """Return the hardware that the settings ask for. `rank` is the number of the GPU to take.

    `auto` means a GPU when there is one, and bfloat16 where the chip has instructions for it. On
    another CPU it allows 8-bit integers.
    """
    if compute.device == "cpu" or (compute.device == "auto" and not torch.cuda.is_available()):
        device = torch.device("cpu")
        batch_size = 1
        has_bfloat16 = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    else:
        device = _working_gpu(rank)
        batch_size = GPU_BATCH
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    bfloat16 = has_bfloat16 if compute.precision == "auto" else compute.precision == "bfloat16"
    int8 = compute.precision == "auto" and device.type == "cpu" and not bfloat16 and has_int8()
    return Hardware(device, bfloat16, batch_size, int8)


def _fuse_batch_norms(network: nn.Module) -> None:
    """In each block that starts with a convolution and a batch norm, make the two one layer."""
    for block in list(network.modules()):
        if not isinstance(block, nn.Sequential):
            continue
        match list(block.children()):
            case [nn.Conv2d() as convolution, nn.BatchNorm2d() as norm, *_]:
                block[0] = nn.utils.fuse_conv_bn_eval(convolution, norm)
                block[1] = nn.Identity()


def _working_gpu(number: int) -> torch.device:
    """Select the GPU of that number and try it, or raise an error that says what is wrong."""
    try:
        torch.cuda.init()  # says what is wrong with the driver, where `is_available` only says no
        found = torch.cuda.device_count()
        if number >= found:
            raise SpeechmillError(f"this needs {number + 1} CUDA GPU(s), and torch sees {found}")
        device = torch.device("cuda", number)
        torch.cuda.set_device(device)
        torch.ones(1, device=device).add(1).item()  # fails on a GPU that this build has dropped
    except torch.OutOfMemoryError:
        raise PassingTrouble("the GPU's memory is taken by another program") from None
    except (AssertionError, RuntimeError) as error:
        first_line = str(error).partition("\n")[0]
        cause = first_line.partition(" Please")[0].rstrip(".")  # without torch's advice
        raise SpeechmillError(
            f"torch {torch.__version__} cannot use the GPU ({cause}); install the CUDA build of "
            "torch that suits the GPU and its driver, as pytorch.org lists them, or else ask for "
            "no GPU with `compute.device: cpu`"
        ) from None
    return device
