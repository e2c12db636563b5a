"""Exports a module, and sets it into a loop that is written in ONNX's own text format."""

import contextlib
import io
import json
import logging
import warnings
from collections.abc import Mapping
from dataclasses import asdict

import torch
from torch import Tensor, nn

from speechmill.config.settings import Frontend
from speechmill.inference.onnx.session import FORMAT, PRODUCER
from speechmill.inference.onnx.weights import LARGEST_CONSTANT, halve_exact_weights
from speechmill.runtime.errors import SpeechmillError, needs_extra

with needs_extra("onnx", "`onnx`"):
    import onnx
    from onnxscript import optimizer

OPSET = 18
MOST_BYTES = 2**31 - 2**24  # protobuf's limit, less room for the graph
PLACEHOLDER = "Window"  # the node in a loop's text that the exported module replaces


def exported(
    module: nn.Module, example: Tensor, *others: Tensor, lengths: tuple[int, int]
) -> onnx.ModelProto:
    """Export a module to ONNX, by tracing it on `example` and `others`.

    Its first input is samples [time], whose count may be anything from the first of `lengths` to
    the second. Its other inputs keep the shapes of `others`.
    """
    halve_exact_weights(module)
    size = sum(weight.nbytes for weight in module.state_dict().values())
    if size > MOST_BYTES:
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
                # The optimizer drops `+ 1e-8` as if it were `+ 0`, and silence then gives NaN.
                optimize=False,
            )
        assert program
        optimizer.fold_constants(program.model, output_size_limit=LARGEST_CONSTANT)
    except torch.onnx.errors.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise SpeechmillError(f"torch cannot export this network to ONNX: {cause}") from None
    finally:
        logging.disable(logging.NOTSET)
    optimizer.remove_unused_nodes(program.model)
    return program.model_proto


def looped(
    text: str, window: onnx.ModelProto, frontend: Frontend, about: Mapping[str, str]
) -> bytes:
    """Return an ONNX file of the graph in `text`, with `window` as the work of its loop.

    `window` takes the place of the node named `Window`. `about` joins the file's metadata.
    """
    window = onnx.compose.add_prefix(window, "window/")
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {OPSET}]>\n{text}')
    [body] = (node.attribute[0].g for node in model.graph.node if node.op_type == "Loop")
    nodes = []
    for node in body.node:
        if node.op_type != PLACEHOLDER:
            nodes.append(node)
            continue
        input_names = [value.name for value in window.graph.input]
        output_names = [value.name for value in window.graph.output]
        nodes += map(_copy, node.input, input_names, strict=True)
        nodes += window.graph.node
        nodes += map(_copy, output_names, node.output, strict=True)
    for node in nodes:
        del node.metadata_props[:]  # they hold stack traces, with this machine's paths
    del body.node[:]
    body.node.extend(nodes)
    for weight in window.graph.initializer:
        del weight.metadata_props[:]
    body.initializer.extend(window.graph.initializer)
    always = {
        "format": str(FORMAT),
        "rate": str(frontend.rate),
        "frontend": json.dumps(asdict(frontend)),
    }
    onnx.helper.set_model_props(model, always | dict(about))
    model.producer_name = PRODUCER
    return bytes(model.SerializeToString())


def _copy(source: str, target: str) -> onnx.NodeProto:
    """Return a node that passes the value named `source` on under the name `target`."""
    return onnx.helper.make_node("Identity", [source], [target])
