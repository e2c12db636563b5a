"""`speechmill onnx`: writes a model, with its front end, as one ONNX file."""

import os
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from speechmill.config.settings import ComputeSettings
from speechmill.evaluation.earlier_run import accuracy_change, output_folder_of, run_beside
from speechmill.evaluation.measures import summary_of
from speechmill.inference.denoiser import Denoiser
from speechmill.inference.onnx import denoiser, identifier
from speechmill.inference.onnx.session import is_ours
from speechmill.inference.opening import open_listener, open_model
from speechmill.pairs.table import PairTable
from speechmill.report.summary import change_line, quality_lines
from speechmill.runtime.errors import SpeechmillError, say
from speechmill.runtime.files import replacing
from speechmill.store.waveforms import SIDES, pair_key, read_waveform

EXACT = ComputeSettings(precision="float32")
MOST_PAIRS = 40  # that the cost of 8 bits is measured on
UNMEASURED = (
    "The held-out clips of this model's run are not at hand, so the cost of 8 bits is not known. "
    "To measure it, run `speechmill evaluate` with each of the two models."
)


def main(options: Namespace) -> int:
    """Export the model. An existing file is replaced only if this command wrote it."""
    output = Path(options.output)
    if os.path.lexists(output) and not is_ours(output):
        raise SpeechmillError(f"{output} is there already, and `onnx` did not make it")
    model = open_model(options.model, options.network)
    as_onnx = identifier.as_onnx if model.labels else denoiser.as_onnx
    content = as_onnx(model, int8=options.int8)
    with replacing(output) as draft:
        draft.write_bytes(content)
    rate = model.frontend.rate
    print(f"Wrote {output} ({len(content) / 1e6:.1f} MB), which takes mono samples at {rate} Hz")
    if not find_spec("onnxruntime"):
        say("running it needs onnxruntime, which the `onnx` extra installs only on Python 3.14")
    elif options.int8:
        source = Path(options.model)
        if model.labels:
            print(_accuracy_cost(source, output, rate, options.network))
        else:
            print(_quality_cost(source, output, options.network))
    return 0


def _accuracy_cost(source: Path, output: Path, rate: int, network: str | None) -> str:
    """Say how the accuracy on the held-out clips of the model's own run has changed."""
    run = run_beside(source, rate)
    if not run:
        return UNMEASURED
    change = accuracy_change(
        open_listener(source, EXACT, network), open_listener(output, EXACT), run
    )
    return f"With 8-bit weights: {change_line(change)}." if change else UNMEASURED


def _quality_cost(source: Path, output: Path, network: str | None) -> str:
    """Say how the quality of some validation pairs of the model's own run has changed."""
    from speechmill.evaluation.quality import quality  # it is slow to import

    folder = output_folder_of(source)
    table = folder / "enhancement/pairs.csv"
    if not (table.exists() and (folder / "lmdb/pairs").is_dir()):
        return UNMEASURED
    rows = [row for row in PairTable.read(table).rows if row.split == "val"]
    rows = rows[:: len(rows) // MOST_PAIRS + 1]
    lines = [f"On {len(rows)} validation pairs:"]
    for title, model in (("float32", source), ("8-bit", output)):
        enhancer = Denoiser(model, EXACT, network)
        scores = {}
        for row in rows:
            store = folder / "lmdb/pairs" / row.shard
            noisy, clean = (read_waveform(store, pair_key(row.clip, side)) for side in SIDES)
            enhanced = np.concatenate(list(enhancer.denoise(noisy)))
            scores[row.clip] = quality(clean, enhanced, pesq=bool(find_spec("pesq")))
        lines += quality_lines(summary_of(scores, "val"), title)
    return "\n".join(lines)
