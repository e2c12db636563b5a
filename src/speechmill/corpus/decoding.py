"""Decodes a shard's recordings into clips, and reports what became of each."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from speechmill.audio.clips import cut, spans
from speechmill.audio.decode import AudioFile
from speechmill.audio.given import Media
from speechmill.audio.measure import describe, sound_hash
from speechmill.audio.resampling import resample
from speechmill.audio.samples import Samples, Tape
from speechmill.corpus.clips import Clip
from speechmill.corpus.media import media_of
from speechmill.corpus.names import nth_clip
from speechmill.corpus.shards import Roots, Source
from speechmill.corpus.traits import Traits, traits_of
from speechmill.errors import UnreadableAudio, UnusableAudio
from speechmill.sampling import PICTURE_RATE
from speechmill.settings import AudioSettings

LONGEST_OVERLAP = 120  # seconds; a span that shares more with the next is decoded by itself


class Decoder:
    """Iterates over each clip's name and samples at `rate`, and fills `report` and `traits`.

    Clips are always cut and measured at the picture's rate, so every store holds the same ones.
    A source that has `rate` already is not resampled there and back.
    """

    def __init__(
        self, sources: Sequence[Source], roots: Roots, audio: AudioSettings, rate: int
    ) -> None:
        self.sources, self.roots, self.audio, self.rate = sources, roots, audio, rate
        self.report: list[Clip] = []
        self.traits: list[Traits] = []
        self.worth_retrying = False  # a file could not be read, for a reason that may pass

    def __iter__(self) -> Iterator[tuple[str, Samples]]:
        for sources, opened in media_of(self.sources, self.roots):
            before, measured = len(self.report), len(self.traits)
            try:
                with opened as media:
                    for together in _passes(sources):
                        yield from self._decode(media, together)
            except UnusableAudio as reason:
                self.report[before:] = [_rejected(source, reason) for source in sources]
                del self.traits[measured:]
                self.worth_retrying |= isinstance(reason, UnreadableAudio)

    def _decode(self, media: Media, sources: list[Source]) -> Iterator[tuple[str, Samples]]:
        channel = self.audio.channel if sources[0].channel is None else sources[0].channel
        file = AudioFile(media, rate=PICTURE_RATE, channel=channel)
        # Decoded only if the source turns out to have the stored rate.
        native = AudioFile(media, rate=self.rate, channel=channel)
        wanted = [source.span for source in sources if source.span]
        streams = (
            spans(own, wanted, own.rate) if wanted else [iter(own)] for own in (file, native)
        )
        for source, stream, untouched in zip(sources, *streams, strict=True):
            tape, position = Tape(untouched), 0
            clips: list[Clip] = []
            try:
                for start, samples in cut(stream, self.audio):
                    name = nth_clip(source.name, len(clips) + 1)
                    clips.append(_measured(name, source, start, samples, file.source_rate))
                    self.traits.append(traits_of(name, samples))
                    if file.source_rate == self.rate != PICTURE_RATE:
                        first, count = (
                            round(n * self.rate / PICTURE_RATE) for n in (start, len(samples))
                        )
                        position += tape.skip(first - position)
                        position += len(samples := tape.read(count))
                        yield name, samples
                    else:
                        yield name, resample(samples, PICTURE_RATE, self.rate)
            except UnreadableAudio:
                raise
            except UnusableAudio as reason:
                if not clips:
                    self.report.append(_rejected(source, file.failure or reason))
                file.bad_packets += bool(clips)
            self.report += [
                clip._replace(codec=file.codec, bad_packets=file.bad_packets) for clip in clips
            ]


def _passes(sources: list[Source]) -> Iterator[list[Source]]:
    """One file's recordings, in sets that one reading of it can give in bounded memory."""
    for channel in dict.fromkeys(source.channel for source in sources):
        together = []
        for source, following in pairwise([*(s for s in sources if s.channel == channel), None]):
            assert source is not None
            next_start = following.span[0] if following and following.span else None
            if not source.span or (
                next_start is not None
                and (source.span[1] or math.inf) > next_start + LONGEST_OVERLAP
            ):
                yield [source]
            else:
                together.append(source)
        if together:
            yield together


def _measured(name: str, source: Source, start: int, samples: Samples, source_rate: int) -> Clip:
    sound = describe(samples, PICTURE_RATE)
    return Clip(
        name,
        source.file,
        start=round((source.span[0] if source.span else 0) + start / PICTURE_RATE, 5),
        seconds=round(len(samples) / PICTURE_RATE, 5),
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
    return Clip(
        source.name, source.file, split="rejected", reason=str(reason), recording=source.name
    )
