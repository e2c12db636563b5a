"""Speech quality of one utterance against its clean original."""

import math
import warnings

import numpy as np
from pystoi import stoi

from speechmill.audio.samples import FULL_SCALE, Samples
from speechmill.config.sampling import SPEECH_RATE
from speechmill.evaluation.composite import Array, composite
from speechmill.evaluation.measures import Quality, mean_quality

# PESQ's C code has room for 50 stretches of speech, and overruns its memory past them.
LONGEST_PIECE = 20 * SPEECH_RATE


def quality(clean: Samples, other: Samples, *, pesq: bool = True) -> Quality:
    """An utterance over 20 s is scored in equal pieces, which are averaged."""
    count = math.ceil(len(clean) / LONGEST_PIECE)
    waves = (np.array_split(samples / FULL_SCALE, count) for samples in (clean, other))
    return mean_quality([_piece(one, two, pesq) for one, two in zip(*waves, strict=True)])


def si_sdr(clean: Array, other: Array) -> float | None:
    clean, other = clean - clean.mean(), other - other.mean()
    if not (clean.any() and other.any()):
        return None
    target = clean * (other @ clean) / (clean @ clean)
    return float(10 * np.log10((target @ target + 1e-12) / (np.sum((other - target) ** 2) + 1e-12)))


def _piece(clean: Array, other: Array, pesq: bool) -> Quality:
    wide_band = _pesq(clean, other) if pesq else None
    scores = {"pesq": wide_band, "stoi": _stoi(clean, other), "si_sdr": si_sdr(clean, other)}
    return scores | composite(clean, other, wide_band)


def _pesq(clean: Array, other: Array) -> float | None:
    from pesq import PesqError, pesq  # from the `score` extra

    try:
        return float(pesq(SPEECH_RATE, clean, other, "wb")) if clean.any() and other.any() else None
    except PesqError, ValueError:
        return None


def _stoi(clean: Array, other: Array) -> float | None:
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)  # it warns and returns 1e-5 on short speech
        try:
            return float(stoi(clean, other, SPEECH_RATE))
        except RuntimeWarning, ValueError:
            return None
