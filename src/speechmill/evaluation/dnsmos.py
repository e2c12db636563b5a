"""DNSMOS P.835 (Reddy et al., 2022), which predicts listeners' ratings without a clean original.

The model comes from Microsoft's `speechmos` package (MIT licence). That package's own function
takes every core, and hears a window for each second, which is up to nine times the work.
"""

import math
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from typing import Any

import numpy as np

from speechmill.audio.samples import FULL_SCALE, Samples, fill
from speechmill.config.sampling import SPEECH_RATE

WINDOW = 144_160  # samples: 9.01 s at 16 kHz
# The published polynomials from the model's outputs to ratings, in the order of those outputs.
RATINGS = {
    "dnsmos_sig": (-0.08397278, 1.22083953, 0.0052439),  # the speech
    "dnsmos_bak": (-0.13166888, 1.60915514, -0.39604546),  # the background
    "dnsmos_ovrl": (-0.06766283, 1.11546468, 0.04602535),  # overall
}


def has_dnsmos() -> bool:
    """Tell whether the packages that it needs are installed."""
    return bool(find_spec("speechmos") and find_spec("onnxruntime"))


def dnsmos(samples: Samples) -> dict[str, float]:
    """Return the three ratings of speech at 16 kHz, from 1 to 5.

    They are means over windows that are spread evenly. Speech that is shorter is repeated.
    """
    wave = (fill(samples, max(WINDOW, len(samples))) / FULL_SCALE).astype(np.float32)
    count = math.ceil((len(wave) - SPEECH_RATE) / WINDOW)  # less than a second may go unheard
    starts = np.linspace(0, len(wave) - WINDOW, count).astype(int)
    windows = (wave[None, start : start + WINDOW] for start in starts)
    outputs = np.array([_session().run(None, {"input_1": window})[0][0] for window in windows])
    return {
        name: float(np.polyval(polynomial, column).mean())
        for (name, polynomial), column in zip(RATINGS.items(), outputs.T, strict=True)
    }


@cache
def _session() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the cores are shared out by files
    model = files("speechmos") / "dnsmos_models/sig_bak_ovr.onnx"
    return onnxruntime.InferenceSession(model.read_bytes(), options, ["CPUExecutionProvider"])
