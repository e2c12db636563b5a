"""Takes long pauses out of a window, since they would dilute its speech."""

import torch
from torch import Tensor
from torch.nn import functional

FRAMES_A_SECOND = 10
MARGIN = 3  # frames that are kept on each side of a sound
QUIETER_DB, STEADY_NOISE_DB = 35, 20  # below the loudest frame
ENOUGH = 0.7  # a window with this share of sound stays as it is


def without_pauses(samples: Tensor, rate: int) -> tuple[Tensor, Tensor]:
    """As many samples, with the sound repeated to fill them; and the share that was sound.

    There is no branch, so that ONNX can do the same.
    """
    size, places = rate // FRAMES_A_SECOND, torch.arange(samples.shape[0])
    levels = samples.float().unfold(0, size, size).var(1).sqrt()
    peak, floor = levels.max(), levels.min()
    noise = 3 * floor * (peak > floor * 10 ** (STEADY_NOISE_DB / 20))
    loud = levels >= noise.maximum(peak * 10 ** (-QUIETER_DB / 20))
    kept = functional.max_pool1d(loud.float()[None, None], 2 * MARGIN + 1, 1, MARGIN)[0, 0]
    share = kept.mean()
    frames = torch.arange(levels.shape[0])
    first_kept = (frames + (1 - kept) * levels.shape[0]).argsort()
    moved = first_kept[(places // size).remainder(kept.sum().long())] * size + places % size
    return samples[places.where(share >= ENOUGH, moved)], share.where(share < ENOUGH, 1)
