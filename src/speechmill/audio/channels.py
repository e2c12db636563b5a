"""Picks one channel, or prepares several to be averaged without cancelling each other."""

from collections.abc import Iterable, Iterator
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from speechmill.config.settings import Channel
from speechmill.runtime.errors import UnusableAudio

# NumPy's type for each of FFmpeg's sample formats.
TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
OPPOSED = -0.5  # the correlation below which a channel counts as wired the wrong way round


def channel_views(frame: av.AudioFrame) -> list[NDArray[Any]]:
    """Return each channel's samples as a view. Writing to them changes the frame."""
    kind = TYPES[frame.format.packed.name]
    count = frame.layout.nb_channels
    if frame.format.is_planar:
        return [np.frombuffer(memoryview(plane), kind, frame.samples) for plane in frame.planes]
    values = np.frombuffer(memoryview(frame.planes[0]), kind, frame.samples * count)
    return list(values.reshape(-1, count).T)


def one_or_two_channels(
    frames: Iterable[av.AudioFrame], channel: Channel | int
) -> Iterator[av.AudioFrame]:
    """Yield each frame as mono, or as a stereo frame that is safe to average.

    FFmpeg averages two channels itself. More than two it would weight by loudspeaker position,
    so those are averaged here.
    """
    interleave = av.AudioResampler(format="flt")
    covariance = np.zeros(1)
    for frame in frames:
        count = frame.layout.nb_channels
        if count == 1:
            yield frame
        elif count == 2 and channel == "mean":
            covariance = _match_polarity(channel_views(frame), covariance)
            yield frame
        else:
            for packed in interleave.resample(frame):
                channels = channel_views(packed)
                if channel == "mean":
                    covariance = _match_polarity(channels, covariance)
                    mono = np.mean(channels, axis=0)
                else:
                    number = 0 if channel == "first" else channel
                    if number >= count:
                        raise UnusableAudio(f"missing: no channel {number} among {count}, from 0")
                    mono = channels[number].copy()
                single = av.AudioFrame.from_ndarray(mono[None], format="flt", layout="mono")
                single.rate = frame.rate
                yield single


def _match_polarity(channels: list[NDArray[Any]], before: NDArray[Any]) -> NDArray[Any]:
    """Invert, in place, the channels whose polarity differs from the first's.

    Returns the channels' covariance, with a short memory: pass it as `before` for the next frame.
    """
    thinned = np.array([samples[::31] for samples in channels], np.float64)
    thinned -= thinned.mean(axis=1, keepdims=True)
    covariance: NDArray[Any] = before / 2 + np.einsum("it,jt->ij", thinned, thinned)
    power = covariance.diagonal()
    # Each channel is compared with the loudest.
    opposed = covariance[power.argmax()] < OPPOSED * np.sqrt(power * power.max())
    for at in np.flatnonzero(opposed != opposed[0]):
        samples = channels[at]
        # The lowest integer has no negative, so integers are complemented.
        samples[:] = -samples if samples.dtype.kind == "f" else ~samples
    return covariance
