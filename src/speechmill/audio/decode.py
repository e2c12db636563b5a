"""Any file that FFmpeg decodes, as a stream of mono 16-bit samples."""

import gc
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from speechmill.audio.container import open_media
from speechmill.audio.samples import NOTHING, Samples, Tape
from speechmill.errors import UnusableAudio
from speechmill.settings import Channel

BLOCK = 1 << 15


class AudioFile:
    """Iterates over blocks of samples at `rate`. No length in any header is believed."""

    def __init__(self, path: Path, *, rate: int, channel: Channel = "mean") -> None:
        self.path, self.rate, self.channel = path, rate, channel
        self.codec = ""
        self.source_rate = 0
        self.bad_packets = 0
        self.failure: UnusableAudio | None = None

    def __iter__(self) -> Iterator[Samples]:
        try:
            yield from self._blocks()
        except UnusableAudio as failure:
            self.failure = failure  # every later span of this file fails for the same reason
            raise

    def read(self, max_seconds: float) -> Samples:
        return Tape(self).read(round(max_seconds * self.rate))

    def _blocks(self) -> Iterator[Samples]:
        if not self.path.is_file():
            raise UnusableAudio("missing: there is no such file")
        if self.path.stat().st_size == 0:
            raise UnusableAudio("empty: the file has no bytes")
        gc.collect(1)  # PyAV leaves the last file's buffers in reference cycles
        try:
            with open_media(self.path) as container:
                frames = _joined(self._frames(container))
                # Files that were concatenated change format midway.
                for _, alike in groupby(frames, lambda f: (f.format.name, f.layout.name, f.rate)):
                    yield from _converted(_one_or_two_channels(alike, self.channel), self.rate)
        except av.FFmpegError as error:
            raise UnusableAudio(f"undecodable: {error.strerror}") from None
        if not self.source_rate:
            raise UnusableAudio(
                "undecodable: every packet is damaged" if self.bad_packets else "empty: no samples"
            )

    def _frames(self, container: InputContainer) -> Iterator[av.AudioFrame]:
        if not container.streams.audio:
            raise UnusableAudio("undecodable: the file has no audio stream")
        stream = container.streams.audio[0]
        if stream.codec_context is None:
            raise UnusableAudio("undecodable: FFmpeg has no decoder for its codec")
        self.codec = stream.codec_context.codec.canonical_name
        packets = container.demux(stream)
        while True:
            # Like the ffmpeg command, skip what is damaged and keep the rest.
            try:
                packet = next(packets, None)
                if packet is None:
                    return
                frames = stream.decode(packet)
            except av.FFmpegError:
                self.bad_packets += 1
                continue
            if frames and not self.source_rate:
                self.source_rate = frames[0].rate
            yield from frames


def resample(samples: Samples, source_rate: int, rate: int) -> Samples:
    if source_rate == rate:
        return samples
    frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
    frame.rate = source_rate
    return np.concatenate([NOTHING, *_converted([frame], rate)])


def _joined(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """Fewer, longer frames: converting each codec frame alone costs more than decoding it."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        try:
            queue.write(frame)
        except ValueError:  # the format has changed
            if rest := queue.read():
                yield rest
            queue = av.AudioFifo()
            queue.write(frame)
        if queue.samples >= BLOCK and (block := queue.read()):
            yield block
    if rest := queue.read():
        yield rest


def _one_or_two_channels(
    frames: Iterable[av.AudioFrame], channel: Channel
) -> Iterator[av.AudioFrame]:
    """FFmpeg averages two channels itself, but would weight more by loudspeaker position."""
    interleave = av.AudioResampler(format="flt")
    for frame in frames:
        count = frame.layout.nb_channels
        if count == 1 or (count == 2 and channel == "mean"):
            yield frame
            continue
        for packed in interleave.resample(frame):
            values = packed.to_ndarray().reshape(-1, count)
            mono = values.mean(axis=1) if channel == "mean" else values[:, 0].copy()
            single = av.AudioFrame.from_ndarray(mono[None], format="flt", layout="mono")
            single.rate = frame.rate
            yield single


def _converted(frames: Iterable[av.AudioFrame], rate: int) -> Iterator[Samples]:
    resampler = None
    for frame in frames:
        if resampler is None:
            # Releases of FFmpeg differ in this default. Integers are quicker, and are what the
            # ffmpeg command of most systems uses.
            options = {"internal_sample_fmt": "s16p"} if frame.format.bytes <= 2 else {}
            resampler = av.AudioResampler("s16", "mono", rate, options=options)
        yield from map(_samples, resampler.resample(frame))
    yield from map(_samples, resampler.resample(None) if resampler else [])


def _samples(frame: av.AudioFrame) -> Samples:
    return np.frombuffer(memoryview(frame.planes[0]), np.int16, frame.samples)
