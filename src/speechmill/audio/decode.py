"""Decodes any file that FFmpeg can, into a stream of mono 16-bit samples."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from speechmill.audio.channels import channel_views, one_or_two_channels
from speechmill.audio.container import Part, open_media, parts_of
from speechmill.audio.given import Media, Pipe
from speechmill.audio.resampling import to_floats, to_samples
from speechmill.audio.samples import FULL_SCALE, Samples, Tape
from speechmill.config.sampling import FRAME_AT, PICTURE_RATE, SPEECH_RATE
from speechmill.config.settings import Channel
from speechmill.runtime.errors import UnreadableAudio, UnusableAudio

BLOCK = 1 << 15  # samples that are gathered before they are converted
MAX_BAD_READS = 100  # in a row, before the rest of a file is given up
HEADROOM = 1.1  # the magnitude that floating-point samples of the usual scale stay within
GLITCHES = 0.002  # the share of samples that may lie beyond it in a file of the usual scale
RAW_HINT = "; raw samples need a header, such as `ffmpeg -f wav` writes"
SPIKES = 8  # samples of a block that may be far louder than the recording is


class AudioFile:
    """A media file, as an iterable of blocks of samples at `rate`.

    No length in any header is believed. A `rate` of 0 asks for the file's own: once there is a
    block, `rate` holds that, or `PICTURE_RATE` if the file's is unusual. With `floats`, the
    blocks are float32, on a full scale of 1.
    """

    def __init__(
        self,
        media: Media | Pipe,
        *,
        rate: int,
        channel: Channel | int = "mean",
        floats: bool = False,
    ) -> None:
        self._convert = to_floats if floats else to_samples
        self.media, self.rate, self.channel = media, rate, channel
        # Decoding fills in the rest. A `source_rate` of 0 means that nothing has decoded yet.
        self.codec = self.sample_format = ""
        self.source_rate = self.source_channels = 0
        self.bad_packets = 0
        self.failure: UnusableAudio | None = None

    def __iter__(self) -> Iterator[Samples]:
        try:
            yield from self._blocks()
        except UnusableAudio as failure:
            self.failure = failure  # every later span of this file fails for the same reason
            raise
        finally:
            if isinstance(self.media, Pipe) and self.media.failure:
                raise self.media.failure

    def read(self, max_seconds: float) -> Samples:
        """Return the file's samples from its start, up to `max_seconds` of them."""
        return Tape(self).read(round(max_seconds * self.rate))

    def _blocks(self) -> Iterator[Samples]:
        parts = parts_of(self.media)
        if len(parts) > 1:  # their rates may differ
            self.rate = self.rate or PICTURE_RATE
        for part in parts:
            try:
                yield from self._decode(part)
            except av.FFmpegError as error:
                if not self.source_rate:
                    hint = RAW_HINT if isinstance(self.media, Pipe) else ""
                    raise UnusableAudio(f"undecodable: {error.strerror}{hint}") from None
                self.bad_packets += 1
        if not self.source_rate:
            raise UnusableAudio(
                "undecodable: every packet is damaged" if self.bad_packets else "empty: no samples"
            )

    def _decode(self, part: Part) -> Iterator[Samples]:
        with open_media(self.media, part) as container:
            stream = _default_stream(container)
            self.codec = stream.codec_context.codec.canonical_name
            is_live = isinstance(self.media, Pipe)  # so nothing may wait, or be read twice
            frames = self._frames(container, stream)
            if not is_live:
                frames = _joined(frames)
            sample_format = stream.codec_context.format
            self.sample_format = sample_format.name if sample_format else ""
            is_float = self.sample_format.startswith(("flt", "dbl"))
            if is_float and not is_live and self.codec.startswith(("pcm_f", "wavpack")):
                frames = self._within_full_scale(frames, part)
            # Files that were concatenated change format midway.
            for (rate, _, _), alike in groupby(frames, _format_of):
                mono = one_or_two_channels(alike, self.channel)
                yield from self._convert(mono, self._rate_for(rate))

    def _rate_for(self, source_rate: int) -> int:
        """Return the rate to decode to. If none was asked for, the first call chooses it."""
        if not self.rate:
            # Streams of these codecs may be joined end to end, and wideband speech that follows a
            # narrowband stream must not lose its upper band.
            may_widen = self.codec in ("aac", "mp2", "mp3") and source_rate < SPEECH_RATE
            keeps_rate = source_rate in FRAME_AT and not may_widen
            self.rate = source_rate if keeps_rate else PICTURE_RATE
        return self.rate

    def _frames(self, container: InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame]:
        """Yield the decoded frames. Like the ffmpeg command, skip damage and keep the rest."""
        failures = 0
        while failures < MAX_BAD_READS:
            try:
                for packet in container.demux(stream):
                    failures = 0
                    try:
                        frames = stream.decode(packet)
                    except av.FFmpegError:
                        self.bad_packets += 1
                        continue
                    if frames and frames[0].rate > self.source_rate:
                        self.source_rate = frames[0].rate
                        self.source_channels = self.source_channels or frames[0].layout.nb_channels
                    yield from frames
                return
            except av.FFmpegError as error:
                if not failures:  # a run of failed reads counts as one bad packet
                    if isinstance(error, OSError) and isinstance(self.media, Path):
                        _check_readable(self.media)
                    self.bad_packets += 1
                failures += 1

    def _within_full_scale(
        self, frames: Iterable[av.AudioFrame], part: Part
    ) -> Iterator[av.AudioFrame]:
        """Yield floating-point frames with only finite samples, on a full scale of 1.

        Such files may hold NaN, or samples on the scale of some integer type.
        """
        scale, has_non_finite = self._measure_scale(part)
        if has_non_finite:
            self.bad_packets += 1
        for frame in frames:
            if has_non_finite or scale != 1:
                for samples in channel_views(frame):
                    samples[:] = np.nan_to_num(samples, posinf=0, neginf=0) / scale
            yield frame

    def _measure_scale(self, part: Part) -> tuple[float, bool]:
        """Read a floating-point part through. Return its full scale, and if it has NaN or inf."""
        peak = 0.0
        finite_count = non_finite_count = nonzero_count = too_loud_count = 0
        with open_media(self.media, part) as container:
            for frame in _joined(self._frames(container, _default_stream(container))):
                values = np.abs(channel_views(frame))
                finite = values[np.isfinite(values)]
                finite_count += finite.size
                non_finite_count += values.size - finite.size
                nonzero_count += int(np.count_nonzero(finite))
                too_loud_count += int(np.count_nonzero(finite > HEADROOM))
                if finite.size > SPIKES:
                    peak = max(peak, float(np.partition(finite, -SPIKES)[-SPIKES]))
        if non_finite_count > finite_count:
            raise UnusableAudio("undecodable: its samples are NaN or infinite, not numbers")
        scale: float
        if too_loud_count <= GLITCHES * nonzero_count:
            scale = 1
        elif 256 < peak <= FULL_SCALE:  # 16-bit integers that were written as floats
            scale = FULL_SCALE
        else:
            scale = max(peak, 1)
        return scale, non_finite_count > 0


def _format_of(frame: av.AudioFrame) -> tuple[int, str, str]:
    return frame.rate, frame.format.name, frame.layout.name


def _default_stream(container: InputContainer) -> av.AudioStream:
    """Return the audio stream that is marked as the default, or else the first."""
    streams = container.streams.audio
    if not streams:
        raise UnusableAudio("undecodable: the file has no audio stream")
    stream = max(streams, key=lambda one: bool(one.disposition & av.stream.Disposition.default))
    if stream.codec_context is None:
        raise UnusableAudio("undecodable: FFmpeg has no decoder for its codec")
    return stream


def _check_readable(path: Path) -> None:
    """Read the whole file, and raise `UnreadableAudio` if that fails.

    FFmpeg reports some damaged files with the same error as a failing disk.
    """
    try:
        with path.open("rb", buffering=0) as file:
            while file.read(1 << 20):
                pass
    except OSError as error:
        raise UnreadableAudio.because(error) from None


def _joined(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """Yield fewer, longer frames. Converting each codec frame alone costs more than decoding it."""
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
