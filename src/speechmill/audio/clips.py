"""Cuts a stream of any length into clips, in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from speechmill.audio.measure import SILENCE, SILENCE_DB, frame_levels, is_silent
from speechmill.audio.samples import Samples, Tape
from speechmill.errors import SilentAudio, UnusableAudio
from speechmill.sampling import PICTURE_RATE as RATE
from speechmill.sampling import STILL_ONE_CLIP
from speechmill.settings import AudioSettings

WINDOW = 60 * RATE
PAUSE = 1 << 14  # samples; shorter gaps belong to the speech around them
QUIETER_DB = 35
Span = tuple[float, float | None]


def cut(blocks: Iterable[Samples], audio: AudioSettings) -> Iterator[Samples]:
    """At least one clip, or `UnusableAudio` before any."""
    length = round(audio.clip_seconds * RATE)
    shortest = round(audio.min_seconds * RATE)
    longest = round(length * STILL_ONE_CLIP)
    tape = Tape(blocks)
    if len(tape.peek(longest + 1)) > longest:
        speech = Tape(_without_silence(tape))
        whole = speech.peek(length)
        clips = _in_pieces(speech, length)
    else:
        whole = tape.read(longest)
        if not len(whole):
            raise UnusableAudio("empty: no samples")
        clips = iter([whole])
    if not len(whole) or is_silent(whole):
        raise SilentAudio(f"silent: nothing above {SILENCE_DB} dBFS")
    if len(whole) < shortest:
        raise UnusableAudio(
            f"too short: {len(whole) / RATE:.3f} s, and audio.min_seconds is {audio.min_seconds}"
        )
    yield from clips


def spans(blocks: Iterable[Samples], wanted: Sequence[Span]) -> Iterator[Iterator[Samples]]:
    """One stream for each span, decoding once. Spans may overlap but must be sorted by start."""
    tape, position = Tape(blocks), 0

    def advance(to: float, *, keep: bool) -> Iterator[Samples]:
        nonlocal position
        while position < to and len(block := tape.read(int(min(to - position, WINDOW)))):
            position += len(block)
            if keep:
                yield block

    def stream(start: int, end: float, following: float) -> Iterator[Samples]:
        yield from advance(start, keep=False)
        if not len(tape.peek(1)):
            raise UnusableAudio(f"empty: it starts at {start / RATE:g} s, after the recording ends")
        yield from advance(min(end, following), keep=True)
        if end > position:  # the rest is also the next span's
            yield tape.peek(int(min(end - position, 2**62)))

    starts = [round(start * RATE) for start, _ in wanted]
    for start, (_, end), following in zip(starts, wanted, [*starts[1:], np.inf], strict=True):
        yield stream(start, np.inf if end is None else round(end * RATE), following)


def _in_pieces(speech: Tape, length: int) -> Iterator[Samples]:
    yield speech.read(length)
    while len(clip := speech.read(length)) >= length / 2:
        if not is_silent(clip):
            yield clip


def _without_silence(tape: Tape) -> Iterator[Samples]:
    from librosa.effects import split  # takes seconds, and most corpora never need it

    loud = 0.0
    while len(window := tape.read(WINDOW)):
        # A percentile, so that a bang does not make speech count as silence; a fading memory,
        # so that a minute of room noise does not count as speech.
        loud = max(0.8 * loud, float(np.percentile(frame_levels(window), 98)))
        threshold = max(SILENCE, loud * 10 ** (-QUIETER_DB / 20))
        values = window.astype(np.float32)
        values -= values.mean()
        for start, end in split(
            values, ref=threshold, top_db=0, frame_length=PAUSE, hop_length=PAUSE // 4
        ):
            yield window[start:end]
