"""Picks one channel, or prepares several to be averaged without cancelling each other."""

from collections.abc import Iterable, Iterator
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from speechmill.config.settings import Channel
from speechmill.runtime.errors import UnusableAudio

TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
OPPOSED = -0.5  # the correlation below which a channel counts as wired the wrong way round


def channel_views(frame: av.AudioFrame) -> list[NDArray[Any]]:
    """Each channel's samples. Writing to them changes the frame."""
    kind, count = TYPES[frame.format.packed.name], frame.layout.nb_channels
    if frame.format.is_planar:
        return [np.frombuffer(memoryview(plane), kind, frame.samples) for plane in frame.planes]
    values = np.frombuffer(memoryview(frame.planes[0]), kind, frame.samples * count)
    return list(values.reshape(-1, count).T)


def one_or_two_channels(
    frames: Iterable[av.AudioFrame], channel: Channel | int
) -> Iterator[av.AudioFrame]:
    """FFmpeg averages two channels itself, but would weight more by loudspeaker position."""
    interleave, covariance = av.AudioResampler(format="flt"), np.zeros(1)
    for frame in frames:
        if (count := frame.layout.nb_channels) == 1:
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
                elif (number := 0 if channel == "first" else channel) < count:
                    mono = channels[number].copy()
                else:
                    raise UnusableAudio(f"missing: no channel {number} among {count}, from 0")
                single = av.AudioFrame.from_ndarray(mono[None], format="flt", layout="mono")
                single.rate = frame.rate
                yield single


def _match_polarity(channels: list[NDArray[Any]], before: NDArray[Any]) -> NDArray[Any]:
    """Invert the channels that oppose the others. Returns their covariance, with a short memory."""
    some = np.array([samples[::31] for samples in channels], np.float64)
    some -= some.mean(axis=1, keepdims=True)
    covariance: NDArray[Any] = before / 2 + np.einsum("it,jt->ij", some, some)
    power = covariance.diagonal()
    opposed = covariance[power.argmax()] < OPPOSED * np.sqrt(power * power.max())
    for at in np.flatnonzero(opposed != opposed[0]):
        samples = channels[at]
        # The lowest integer has no negative, so integers are complemented.
        samples[:] = -samples if samples.dtype.kind == "f" else ~samples
    return covariance
