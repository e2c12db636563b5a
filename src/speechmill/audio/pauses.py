"""Takes long pauses out of a window, since they would dilute its speech.

It works on NumPy's arrays, and on torch's tensors for the sake of ONNX, which is also why there is
no branch. `library` is the one of the two that the samples belong to.
"""

from types import ModuleType
from typing import Any

import numpy as np

FRAMES_A_SECOND = 10
MARGIN = 3  # frames that are kept on each side of a sound
QUIETER_DB = 35  # a frame that is further below the loudest is a pause
STEADY_NOISE_DB = 20  # if the quietest frame is further below the loudest, it is background noise
ENOUGH = 0.7  # a window with this share of sound stays as it is
Array = Any


def without_pauses(samples: Array, rate: int, library: ModuleType = np) -> tuple[Array, Array]:
    """Return as many samples with the pauses cut out, and the share of them that was kept.

    The sound is repeated to fill the length. A window with `ENOUGH` sound comes back as it is,
    with a share of 1.
    """
    frame_size = rate // FRAMES_A_SECOND
    frame_count = samples.shape[0] // frame_size
    numbers = library.arange(frame_count)
    frames = samples[: frame_count * frame_size].reshape(frame_count, frame_size)
    deviations = frames - (frames * 1.0).mean(1)[:, None]
    levels = (deviations**2).mean(1) ** 0.5
    is_near = abs(numbers[:, None] - numbers) <= MARGIN  # [frames, frames]
    kept = (is_near & _is_sound(levels, library)).any(1)
    share = kept.sum() / frame_count

    # Sorting by this key puts the kept frames first, in their order, and the pauses after them.
    kept_first = library.where(kept, numbers, numbers + frame_count).argsort()
    chosen = kept_first[library.arange(frame_count + 1) % kept.sum()]  # one more, for a part frame
    sound = frames[chosen].reshape(-1)[: samples.shape[0]]
    stays = share >= ENOUGH
    return library.where(stays, samples, sound), library.where(stays, 1.0, share)


def _is_sound(levels: Array, library: ModuleType) -> Array:
    """Tell, for each frame's level, whether it is more than a pause."""
    peak, floor = levels.max(), levels.min()
    # A sound must rise well above the background noise, if the quietest frame counts as that.
    has_background = peak > floor * 10 ** (STEADY_NOISE_DB / 20)
    above_noise = library.where(has_background, 3 * floor, 0.0)
    return levels >= library.maximum(above_noise, peak * 10 ** (-QUIETER_DB / 20))
