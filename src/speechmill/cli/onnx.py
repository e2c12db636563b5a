"""`speechmill onnx`: writes a trained model, with its front end, as one ONNX file."""

import os
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from speechmill.inference.onnx import denoiser, identifier
from speechmill.inference.onnx.graph import is_ours
from speechmill.networks.file import load_model
from speechmill.networks.phasen.module import Phasen
from speechmill.runtime.errors import SpeechmillError, say
from speechmill.runtime.files import replacing


def main(options: Namespace) -> int:
    """Export the model. An existing file is replaced only if this command wrote it."""
    output = Path(options.output)
    if os.path.lexists(output) and not is_ours(output):
        raise SpeechmillError(f"{output} is there already, and `onnx` did not make it")
    model = load_model(Path(options.model), options.network)
    if isinstance(model.network, Phasen):
        content = denoiser.as_onnx(model.network)
    else:
        content = identifier.as_onnx(model)
    with replacing(output) as draft:
        draft.write_bytes(content)
    print(f"Wrote {output}, which takes mono float32 samples at {model.frontend.rate} Hz")
    if not find_spec("onnxruntime"):
        say("running it needs onnxruntime, which the `onnx` extra installs only on Python 3.14")
    return 0
