"""What the picture is: its frames, its frequency warp, its grey scale and a clip's views."""

import random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechmill.config.sampling import PICTURE_RATE
from speechmill.config.settings import Frontend
from speechmill.runtime.seeds import stable_hash

FFT = 1024  # samples in a frame
HOP = 512  # samples from one column to the next
ROWS = 256  # the lowest bins, which are all that is drawn
KNEE = 0.9  # the share of the rows that a warp scales; those above it take up the slack
BLACK = 1e-5  # the magnitude at grey level 0; each level is one decibel
# The FFT is in float64: in float32, a loud clip's rounding noise shows in its quiet bins.
SCALED_WINDOW = np.hanning(FFT) / BLACK
VIEW_SHARE = 768 / 858  # of a picture's width that a view takes, unless the settings say

Pixels = NDArray[np.uint8]


class View(NamedTuple):
    """One way to draw a clip: a warp of its frequencies, and a crop of its columns."""

    alpha: float  # vocal tract length factor
    offset: int
    width: int


def columns(seconds: float) -> int:
    """Return the width of a picture of this much audio: 858 for 10 s."""
    return round(seconds * PICTURE_RATE) // HOP - 3


def samples_for(width: int) -> int:
    """Return how many samples a picture of that width needs. Column k starts at HOP * (k + 1)."""
    return HOP * width + FFT


def destinations(alpha: float) -> NDArray[np.float64]:
    """Return the fractional row that each bin moves to. The two rows around it share its value."""
    knee = KNEE * (ROWS - 1)
    return np.interp(np.arange(ROWS), [0, knee, ROWS - 1], [0, alpha * knee, ROWS - 1])


def random_view(frontend: Frontend, seed: int) -> View:
    """Return a warped crop that `seed` picks. A plain picture has one view, whatever the seed."""
    full = columns(frontend.audio.clip_seconds)
    augment = frontend.augment
    if frontend.shows == "plain":
        return View(1.0, 0, full)
    seconds = augment.view_seconds
    width = round(full * VIEW_SHARE) if seconds == "auto" else columns(seconds)
    draw = random.Random(seed).random  # the one method whose stream Python promises to keep
    alpha = 1 + augment.warp * (2 * draw() - 1)
    offset = int(draw() * (full - width))
    return View(alpha, offset, width)


def fixed_view(frontend: Frontend, clip: str, number: int) -> View:
    """Return one of the views that are stored and predicted from.

    The settings' seed and the clip's name decide it, so it is the same in every run.
    """
    return random_view(frontend, stable_hash(frontend.seed, "view", clip, number))


def png_name(kind: str, clip: str, view: int) -> str:
    """Return the file name of one view of a clip. A plain picture's has no view number."""
    return f"{clip}.png" if kind == "plain" else f"{clip}.{view}.png"
