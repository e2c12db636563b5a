"""Decodes a shard's recordings into clips, and reports what became of each."""

import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import chain, starmap
from typing import TYPE_CHECKING

from speechmill.audio.clips import Piece, cut, spans
from speechmill.audio.given import Media
from speechmill.audio.measure import describe, sound_hash
from speechmill.audio.samples import NOTHING, Samples
from speechmill.audio.wav import PlainWav, plain_wav
from speechmill.config.settings import AudioSettings, Channel
from speechmill.corpus.clips import Clip
from speechmill.corpus.names import nth_clip
from speechmill.prepare.media import media_of
from speechmill.prepare.shards import Roots, Source
from speechmill.prepare.traits import Traits, traits_of
from speechmill.runtime.errors import UnreadableAudio, UnusableAudio
from speechmill.runtime.processes import in_processes

if TYPE_CHECKING:
    from speechmill.audio.decode import AudioFile

LONGEST_OVERLAP = 120  # seconds; a span that shares more with the next is decoded by itself
FEWEST_A_PROCESS = 4  # recordings that make another process worth starting


@dataclass
class Outcome:
    """What decoding one file found, besides its clips' samples."""

    report: list[Clip]
    traits: list[Traits]
    worth_retrying: bool = False


class Decoder:
    """An iterable of each clip's name and samples at `rate`, which fills `report` and `traits`.

    A recording is cut and measured at its own rate, so every store holds the same clips, and each
    is resampled once at most. The results do not depend on `processes`.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        roots: Roots,
        audio: AudioSettings,
        rate: int,
        processes: int = 1,
    ) -> None:
        self.sources, self.roots, self.audio, self.rate = sources, roots, audio, rate
        self.processes = min(processes, len(sources) // FEWEST_A_PROCESS)
        self.report: list[Clip] = []
        self.traits: list[Traits] = []
        self.worth_retrying = False  # a file could not be read, for a reason that may pass

    def __iter__(self) -> Iterator[tuple[str, Samples]]:
        for result in in_processes(self._files, self.processes):
            if isinstance(result, Outcome):
                self.report += result.report
                self.traits += result.traits
                self.worth_retrying |= result.worth_retrying
            else:
                yield result

    def _files(self) -> Iterator[Iterator[tuple[str, Samples] | Outcome]]:
        """Return a lazy task for each file, for the processes to share."""
        return starmap(self._file, media_of(self.sources, self.roots))

    def _file(
        self, sources: list[Source], opened: AbstractContextManager[Media]
    ) -> Iterator[tuple[str, Samples] | Outcome]:
        """Yield each clip's name and samples from one file, and last the file's `Outcome`."""
        outcome = Outcome([], [])
        try:
            with opened as media:
                for together in _passes(sources):
                    yield from self._decode(media, together, outcome)
        except UnusableAudio as reason:
            report = [_rejected(source, reason) for source in sources]
            outcome = Outcome(report, [], isinstance(reason, UnreadableAudio))
        yield outcome

    def _decode(
        self, media: Media, sources: list[Source], outcome: Outcome
    ) -> Iterator[tuple[str, Samples]]:
        """Read a file once, yield the clips of `sources`, and record them in `outcome`."""
        channel = self.audio.channel if sources[0].channel is None else sources[0].channel
        file = _at_own_rate(media, channel)
        blocks = iter(file)
        try:
            # The file's rate is known only once a block is decoded.
            blocks = chain([next(blocks, NOTHING)], blocks)
        except UnreadableAudio:
            raise
        except UnusableAudio as reason:
            outcome.report += [_rejected(source, reason) for source in sources]
            return
        rate = file.rate
        wanted = [source.span for source in sources if source.span]
        streams = spans(blocks, wanted, rate) if wanted else [blocks]
        for source, stream in zip(sources, streams, strict=True):
            clips: list[Clip] = []
            try:
                for piece in cut(stream, rate, self.audio):
                    name = nth_clip(source.name, len(clips) + 1)
                    clips.append(_measured(name, source, piece, file))
                    outcome.traits.append(traits_of(name, piece.samples, rate))
                    yield name, _resampled(piece.samples, rate, self.rate)
            except UnreadableAudio:
                raise
            except UnusableAudio as reason:
                if clips:  # those before the damage are kept
                    file.bad_packets += 1
                else:
                    outcome.report.append(_rejected(source, file.failure or reason))
            outcome.report += [
                clip._replace(codec=file.codec, bad_packets=file.bad_packets) for clip in clips
            ]


def _at_own_rate(media: Media, channel: Channel | int) -> PlainWav | AudioFile:
    """Return a reader of the file's samples at its own rate, without FFmpeg if that can be."""
    if channel in ("mean", "first", 0) and (wav := plain_wav(media)):
        return wav
    # Importing PyAV would take a tenth of the time of a shard of plain WAVs.
    from speechmill.audio.decode import AudioFile

    return AudioFile(media, rate=0, channel=channel)


def _resampled(samples: Samples, source_rate: int, rate: int) -> Samples:
    """Return the samples at `rate`. PyAV is imported only if the rate has to change."""
    if source_rate == rate:
        return samples
    from speechmill.audio.resampling import resample

    return resample(samples, source_rate, rate)


def _passes(sources: list[Source]) -> Iterator[list[Source]]:
    """Yield one file's recordings, in sets that one reading of it can give in bounded memory."""
    for channel in dict.fromkeys(source.channel for source in sources):
        in_channel = [source for source in sources if source.channel == channel]
        together = []
        for source, following in zip(in_channel, [*in_channel[1:], None], strict=True):
            if _needs_separate_pass(source, following):
                yield [source]
            else:
                together.append(source)
        if together:
            yield together


def _needs_separate_pass(source: Source, following: Source | None) -> bool:
    """Tell whether a source is a whole file, or a span that overlaps the next by too much."""
    if not source.span:
        return True
    if following is None or not following.span:
        return False
    end = source.span[1] or math.inf
    return end > following.span[0] + LONGEST_OVERLAP


def _measured(name: str, source: Source, piece: Piece, file: PlainWav | AudioFile) -> Clip:
    """Measure a clip, and return its row of the report."""
    start, samples = piece
    rate, source_rate = file.rate, file.source_rate
    span_start = source.span[0] if source.span else 0
    sound = describe(samples, rate)
    return Clip(
        name,
        source.file,
        start=round(span_start + start / rate, 5),
        seconds=round(len(samples) / rate, 5),
        recording=source.name,
        file_hash=source.content,
        sound_hash=sound_hash(samples),
        level_db=sound.level_db,
        clipped=sound.clipped,
        # What lies above the source's Nyquist frequency was made by resampling.
        bandwidth_hz=min(sound.bandwidth_hz, source_rate // 2),
        source_rate=source_rate,
    )


def _rejected(source: Source, reason: UnusableAudio) -> Clip:
    """Return the report's row for a recording that gave no clip."""
    return Clip(
        source.name, source.file, split="rejected", reason=str(reason), recording=source.name
    )
