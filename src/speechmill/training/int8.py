"""Linear layers that multiply in 8-bit integers, which a CPU without bfloat16 does sooner.

onnxruntime does the arithmetic, because torch has deprecated its own quantised layers.
"""

from functools import cache
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn

# Weights have only seven bits, since AVX2 adds pairs of products in 16 bits and would overflow.
WEIGHT_LEVELS = 63  # on each side of zero
# A linear layer, in ONNX's text format. Each token is scaled by its own peak, because a few of a
# transformer's tokens are far larger than the rest. Inputs are unsigned, so 128 stands for zero.
LINEAR = """
<ir_version: 10, opset_import: ["" : 18]>
linear (float[tokens, inputs] x, int8[inputs, outputs] weights, float[outputs] weight_scales,
        float[outputs] bias) => (float[tokens, outputs] y)
<int64[1] within_token = {1}, float levels = {127}, float least = {1e-12}, float one = {1},
 uint8 zero = {128}>
{
    sizes = Abs(x)
    peaks = ReduceMax(sizes, within_token)
    safe_peaks = Max(peaks, least)
    token_scales = Div(safe_peaks, levels)
    scaled = Div(x, token_scales)
    rounded = QuantizeLinear(scaled, one, zero)
    whole_sums = MatMulInteger(rounded, weights, zero)
    sums = Cast <to = 1> (whole_sums)
    unit_products = Mul(sums, weight_scales)
    products = Mul(unit_products, token_scales)
    y = Add(products, bias)
}
"""


class Int8Linear(nn.Module):
    """A stand-in for a linear layer that only predicts, on the CPU."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        whole_numbers, row_scales = rounded_by_row(layer.weight.detach(), WEIGHT_LEVELS)
        scales = row_scales.flatten()
        bias = torch.zeros_like(scales) if layer.bias is None else layer.bias.detach()
        self._arrays = {
            "weights": whole_numbers.T.contiguous().numpy(),
            "weight_scales": scales.numpy(),
            "bias": bias.numpy(),
        }

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.detach().flatten(0, -2).numpy()
        [y] = _session(torch.get_num_threads()).run(None, {"x": tokens, **self._arrays})
        return torch.from_numpy(y).reshape(*x.shape[:-1], -1)


def rounded_by_row(weight: Tensor, levels: int) -> tuple[Tensor, Tensor]:
    """Return a weight as whole numbers within `levels` of zero, and the scale of each row."""
    within_row = tuple(range(1, weight.ndim))
    scales = weight.abs().amax(within_row, keepdim=True).clamp(min=1e-12) / levels
    return (weight / scales).round().to(torch.int8), scales


def has_int8() -> bool:
    """Tell whether this CPU gains from `Int8Linear`, and its libraries are installed."""
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return is_x86 and all(map(find_spec, ["onnx", "onnxruntime"]))


def use_int8(network: nn.Module) -> None:
    """Replace the linear layers in each block of a network that says that it `bears_int8`."""
    blocks = [block for block in network.modules() if getattr(block, "bears_int8", False)]
    for block in blocks:
        for name, layer in list(block.named_modules()):
            if isinstance(layer, nn.Linear):
                block.set_submodule(name, Int8Linear(layer))


@cache
def _session(threads: int) -> Any:
    """Open `LINEAR`. The weights are an input, so that all layers share one pool of threads."""
    import onnx.parser
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # torch's turn is next
    graph = onnx.parser.parse_model(LINEAR).SerializeToString()
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
