"""What the picture is: its frames, its frequency warp, its grey scale and a clip's views."""

import random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechmill.config.sampling import PICTURE_RATE
from speechmill.config.settings import Frontend
from speechmill.runtime.seeds import stable_hash

FFT, HOP, ROWS, KNEE = 1024, 512, 256, 0.9
BLACK = 1e-5  # the magnitude at grey level 0; each level is one decibel
# The FFT is in float64: in float32, a loud clip's rounding noise shows in its quiet bins.
SCALED_WINDOW = np.hanning(FFT) / BLACK
VIEW_SHARE = 768 / 858

Pixels = NDArray[np.uint8]


class View(NamedTuple):
    alpha: float  # vocal tract length factor
    offset: int
    width: int


def columns(seconds: float) -> int:
    """The width of a picture of this much audio: 858 for 10 s."""
    return round(seconds * PICTURE_RATE) // HOP - 3


def samples_for(width: int) -> int:
    """Column k covers samples from HOP (k + 1)."""
    return HOP * width + FFT


def destinations(alpha: float) -> NDArray[np.float64]:
    """The fractional row that each bin moves to. The two rows around it share its value."""
    knee = KNEE * (ROWS - 1)
    return np.interp(np.arange(ROWS), [0, knee, ROWS - 1], [0, alpha * knee, ROWS - 1])


def random_view(frontend: Frontend, seed: int) -> View:
    """A warped crop. A plain picture has only one view, whatever the seed."""
    full, augment = columns(frontend.audio.clip_seconds), frontend.augment
    if frontend.shows == "plain":
        return View(1.0, 0, full)
    seconds = augment.view_seconds
    width = round(full * VIEW_SHARE) if seconds == "auto" else columns(seconds)
    draw = random.Random(seed).random  # the one method whose stream Python promises to keep
    return View(1 + augment.warp * (2 * draw() - 1), int(draw() * (full - width)), width)


def fixed_view(frontend: Frontend, clip: str, number: int) -> View:
    """One of the views that are stored and predicted from: set by the seed and the clip's name."""
    return random_view(frontend, stable_hash(frontend.seed, "view", clip, number))


def png_name(kind: str, clip: str, view: int) -> str:
    return f"{clip}.png" if kind == "plain" else f"{clip}.{view}.png"
