"""Takes long pauses out of a window, since they would dilute its speech."""

import torch
from torch import Tensor
from torch.nn import functional

FRAMES_A_SECOND = 10
MARGIN = 3  # frames that are kept on each side of a sound
QUIETER_DB = 35  # a frame that is further below the loudest is a pause
STEADY_NOISE_DB = 20  # if the quietest frame is further below the loudest, it is background noise
ENOUGH = 0.7  # a window with this share of sound stays as it is


def without_pauses(samples: Tensor, rate: int) -> tuple[Tensor, Tensor]:
    """Return as many samples with the pauses cut out, and the share of them that was kept.

    The sound is repeated to fill the length. A window with `ENOUGH` sound comes back as it is,
    with a share of 1. There is no branch, so that ONNX can do the same.
    """
    frame_size = rate // FRAMES_A_SECOND
    positions = torch.arange(samples.shape[0])
    levels = samples.float().unfold(0, frame_size, frame_size).var(1).sqrt()
    kept = _kept_frames(levels)
    share = kept.mean()

    # Sorting by this key puts the kept frames first, in their order, and the pauses after them.
    frame_count = levels.shape[0]
    sort_key = torch.arange(frame_count) + (1 - kept) * frame_count
    kept_first = sort_key.argsort()
    source_frames = kept_first[(positions // frame_size).remainder(kept.sum().long())]
    sources = source_frames * frame_size + positions % frame_size
    return samples[positions.where(share >= ENOUGH, sources)], share.where(share < ENOUGH, 1)


def _kept_frames(levels: Tensor) -> Tensor:
    """Return 1 for each frame that is within `MARGIN` of a sound, and 0 for the others."""
    peak, floor = levels.max(), levels.min()
    # A sound must rise well above the background noise, if the quietest frame counts as that.
    above_noise = 3 * floor * (peak > floor * 10 ** (STEADY_NOISE_DB / 20))  # else 0
    loud = levels >= above_noise.maximum(peak * 10 ** (-QUIETER_DB / 20))
    widened: Tensor = functional.max_pool1d(loud.float()[None, None], 2 * MARGIN + 1, 1, MARGIN)
    return widened[0, 0]
