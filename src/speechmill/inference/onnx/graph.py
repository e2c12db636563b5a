"""Exports a module, and sets it into a loop that is written in ONNX's own text format."""

import contextlib
import io
import logging
import warnings
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from speechmill.runtime.errors import SpeechmillError, needs_extra

with needs_extra("onnx", "`onnx`"):
    import onnx
    from onnxscript import optimizer

OPSET = 18
LARGEST_CONSTANT = 4096  # values. What is larger is worked out when the file is opened
MOST_BYTES = 2**31 - 2**24  # protobuf's limit, less room for the graph
PLACEHOLDER, PRODUCER = "Window", "speechmill"


def exported(
    module: nn.Module, example: Tensor, *others: Tensor, lengths: tuple[int, int]
) -> onnx.ModelProto:
    """Export a module that takes samples [time] of any of those `lengths`, and `others`."""
    _halve_exact_weights(module)
    if (size := sum(weight.nbytes for weight in module.state_dict().values())) > MOST_BYTES:
        raise SpeechmillError(f"its weights take {size / 1e9:.1f} GB, and an ONNX file holds 2.1")
    time = torch.export.Dim.DYNAMIC if lengths[0] < lengths[1] else torch.export.Dim.STATIC
    logging.disable(logging.WARNING)  # the exporter reports on its own workings
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            program = torch.onnx.export(
                module.eval().requires_grad_(False),
                (example, *others),
                dynamic_shapes=({0: time}, *[None] * len(others)),
                opset_version=OPSET,
                verbose=False,
                # Its rewriting takes adding 1e-8 for adding nothing, so that silence gives NaN.
                optimize=False,
            )
    except torch.onnx.errors.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise SpeechmillError(f"torch cannot export this network to ONNX: {cause}") from None
    finally:
        logging.disable(logging.NOTSET)
    assert program
    optimizer.fold_constants(program.model, output_size_limit=LARGEST_CONSTANT)
    optimizer.remove_unused_nodes(program.model)
    return program.model_proto


class _StoredAsFloat16(nn.Module):
    """A parametrization: the weight is kept in float16, and used in float32."""

    def forward(self, stored: Tensor) -> Tensor:
        return stored.float()


def _halve_exact_weights(module: nn.Module) -> None:
    """Whisper was published in float16, so that loses nothing, and its largest size then fits."""
    for layer in list(module.modules()):
        if isinstance(layer, nn.Linear) and layer.weight.half().float().equal(layer.weight):
            layer.weight = nn.Parameter(layer.weight.detach().half(), requires_grad=False)
            parametrize.register_parametrization(layer, "weight", _StoredAsFloat16(), unsafe=True)


def looped(text: str, window: onnx.ModelProto, about: Mapping[str, str]) -> bytes:
    """The graph in `text`, with `window` in place of the node `Window` in its loop."""
    window = onnx.compose.add_prefix(window, "window/")
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {OPSET}]>\n{text}')
    [body] = (node.attribute[0].g for node in model.graph.node if node.op_type == "Loop")
    nodes = []
    for node in body.node:
        if node.op_type != PLACEHOLDER:
            nodes.append(node)
            continue
        nodes += map(_copy, node.input, [own.name for own in window.graph.input], strict=True)
        nodes += window.graph.node
        nodes += map(
            _copy, [output.name for output in window.graph.output], node.output, strict=True
        )
    for node in nodes:
        del node.metadata_props[:]  # they hold stack traces, with this machine's paths
    del body.node[:]
    body.node.extend(nodes)
    body.initializer.extend(window.graph.initializer)
    onnx.helper.set_model_props(model, dict(about))
    model.producer_name = PRODUCER
    return bytes(model.SerializeToString())


def is_ours(path: Path) -> bool:
    """The producer's name stands at the start of the file."""
    with path.open("rb") as file:
        return file.read(32)[4:].startswith(PRODUCER.encode())


def _copy(source: str, target: str) -> onnx.NodeProto:
    return onnx.helper.make_node("Identity", [source], [target])
