"""Changes the rate and the sample format, with FFmpeg's resampler."""

import gc
import os
from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from speechmill.audio.channels import channel_views
from speechmill.audio.samples import NOTHING, Samples, quantise

FULL_COLLECTION_EVERY = 256  # resamplers, between full runs of the garbage collector
_resamplers_made = count(1)


def resample(samples: Samples, source_rate: int, rate: int) -> Samples:
    """Return samples of `source_rate` at `rate`."""
    if source_rate == rate:
        return samples
    frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
    frame.rate = source_rate
    return np.concatenate([NOTHING, *to_samples([frame], rate)])


def resampled_blocks(
    blocks: Iterable[NDArray[np.float32]], source_rate: int, rate: int
) -> Iterator[Samples]:
    """Yield a stream of mono floats at `source_rate` as 16-bit samples at `rate`."""

    def as_frame(block: NDArray[np.float32]) -> av.AudioFrame:
        frame = av.AudioFrame.from_ndarray(block[None], format="flt", layout="mono")
        frame.rate = source_rate
        return frame

    return to_samples((as_frame(block) for block in blocks if len(block)), rate)


def to_samples(frames: Iterable[av.AudioFrame], rate: int) -> Iterator[Samples]:
    """Yield frames of one format as mono 16-bit samples at `rate`. Two channels are averaged."""
    resampler = None
    for frame in frames:
        kind = frame.format.packed.name
        if frame.rate == rate and frame.layout.nb_channels == 1 and kind in ("s16", "flt"):
            # The same samples as FFmpeg gives, in less time than it takes to set up.
            yield _samples(frame) if kind == "s16" else quantise(channel_views(frame)[0])
            continue
        resampler = resampler or _new_resampler(frame, rate)
        yield from map(_samples, resampler.resample(frame))
    if resampler:
        yield from map(_samples, resampler.resample(None))  # flush what it still holds


def to_floats(frames: Iterable[av.AudioFrame], rate: int) -> Iterator[NDArray[Any]]:
    """Yield frames of one format as mono float32 samples at `rate`, as `to_samples` would."""
    resampler = None
    for frame in chain(frames, [None]):  # None flushes what the resampler still holds
        resampler = resampler or (frame and _new_resampler(frame, rate, "flt"))
        for converted in resampler.resample(frame) if resampler else ():
            yield channel_views(converted)[0]


def _new_resampler(frame: av.AudioFrame, rate: int, kind: str = "s16") -> av.AudioResampler:
    """Free the resamplers that are no longer used, and return one for frames like `frame`."""
    # PyAV leaves used resamplers in reference cycles, and Python cannot see how large they are.
    made = next(_resamplers_made)
    if made == 1:
        # A forked child that freed one would wait for ever for threads that only its parent has.
        os.register_at_fork(before=gc.collect)
    gc.collect(generation=2 if made % FULL_COLLECTION_EVERY == 0 else 1)
    # Releases of FFmpeg differ in this default. Integers are quicker, and are what the ffmpeg
    # command of most systems uses.
    options = {"internal_sample_fmt": "s16p"} if frame.format.bytes <= 2 else {}
    if kind == "flt":
        options = {"rematrix_maxval": "1"}  # or the mean of two channels would be 3 dB too loud
    return av.AudioResampler(kind, "mono", rate, options=options)


def _samples(frame: av.AudioFrame) -> Samples:
    return np.frombuffer(memoryview(frame.planes[0]), np.int16, frame.samples)
