"""Scores the speech quality of one utterance against its clean original."""

import math
import warnings

import numpy as np
from pystoi import stoi

from speechmill.audio.samples import FULL_SCALE, Samples
from speechmill.config.sampling import SPEECH_RATE
from speechmill.evaluation.composite import Array, composite
from speechmill.evaluation.dnsmos import dnsmos
from speechmill.evaluation.measures import Quality, mean_quality

# PESQ's C code has room for 50 stretches of speech, and overruns its memory past them.
LONGEST_PIECE = 20 * SPEECH_RATE


def quality(clean: Samples, other: Samples, *, pesq: bool = True, mos: bool = False) -> Quality:
    """Return every measure of `other` against `clean`.

    An utterance over 20 s is scored in equal pieces, which are averaged. PESQ and DNSMOS need
    the `score` extra, and are left out without `pesq` and `mos`.
    """
    count = math.ceil(len(clean) / LONGEST_PIECE)
    clean_pieces = np.array_split(clean / FULL_SCALE, count)
    other_pieces = np.array_split(other / FULL_SCALE, count)
    scores = [
        _score_piece(clean_piece, other_piece, pesq)
        for clean_piece, other_piece in zip(clean_pieces, other_pieces, strict=True)
    ]
    return (
        mean_quality(scores)
        | {"level_db": _level_db(clean, other)}
        | (dnsmos(other) if mos else {})
    )


def _level_db(clean: Samples, other: Samples) -> float | None:
    """Return how much louder `other` is than `clean`, or None if either is silent."""
    return float(20 * np.log10(other.std() / clean.std())) if clean.std() and other.std() else None


def si_sdr(clean: Array, other: Array) -> float | None:
    """Return the scale-invariant signal-to-distortion ratio in dB, or None if either is silent."""
    clean, other = clean - clean.mean(), other - other.mean()
    if not (clean.any() and other.any()):
        return None
    target = clean * (other @ clean) / (clean @ clean)
    return float(10 * np.log10((target @ target + 1e-12) / (np.sum((other - target) ** 2) + 1e-12)))


def _score_piece(clean: Array, other: Array, pesq: bool) -> Quality:
    wide_band = _pesq(clean, other) if pesq else None
    scores = {"pesq": wide_band, "stoi": _stoi(clean, other), "si_sdr": si_sdr(clean, other)}
    return scores | composite(clean, other, wide_band)


def _pesq(clean: Array, other: Array) -> float | None:
    """Return the wide-band PESQ, or None if it cannot score the audio."""
    from pesq import PesqError, pesq  # from the `score` extra

    if not (clean.any() and other.any()):
        return None
    try:
        return float(pesq(SPEECH_RATE, clean, other, "wb"))
    except PesqError, ValueError:
        return None


def _stoi(clean: Array, other: Array) -> float | None:
    """Return the short-time objective intelligibility, or None if it cannot score the audio."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)  # it warns and returns 1e-5 on short speech
        try:
            return float(stoi(clean, other, SPEECH_RATE))
        except RuntimeWarning, ValueError:
            return None
