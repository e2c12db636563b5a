"""Cuts a stream of any length into clips, in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.measure import SILENCE, SILENCE_DB, frame_levels, is_silent
from speechmill.audio.samples import Samples, Tape
from speechmill.config.sampling import FRAME_AT, longest_whole
from speechmill.config.settings import AudioSettings
from speechmill.runtime.errors import SilentAudio, UnusableAudio

WINDOW = 60  # seconds, as are CLICK and LONGEST_WAIT
MARGIN = 7  # frames of 23 ms that are kept on each side of a sound
CLICK = 0.4  # a lone sound that is shorter, with its margins, is not a clip
QUIETER_DB = 35
STEADY_NOISE_DB = 20
HUM_DB = 10  # a whole clip that is steady, and this far below the loudest, is noise
LONGEST_WAIT = 600
LATE_CUT_DB = 6  # how much louder a place may be and still be chosen for giving a longer clip
Span = tuple[float, float | None]


class Piece(NamedTuple):
    start: int  # in samples of the stream
    samples: Samples


def cut(blocks: Iterable[Samples], rate: int, audio: AudioSettings) -> Iterator[Piece]:
    """At least one clip, or `UnusableAudio` before any.

    A recording that fits in a clip stays whole. A longer one is cut at its pauses.
    """
    length = round(audio.clip_seconds * rate)
    shortest = round(audio.min_seconds * rate)
    longest = round(longest_whole(audio.clip_seconds) * rate)
    tape = Tape(blocks)
    if not len(whole := tape.peek(longest + 1)):
        raise UnusableAudio("empty: no samples")
    if len(whole) <= longest and not is_silent(whole[:length], FRAME_AT[rate]):
        pieces: Iterable[Piece] = [Piece(0, whole)]
    else:
        pieces, shortest = (
            _without_steady_noise(_at_pauses(tape, length, rate), rate),
            min(shortest, round(CLICK * rate), length // 4),
        )
    most = 0
    for piece in pieces:
        most = max(most, len(piece.samples))
        if len(piece.samples) >= shortest:
            yield piece
    if not most:
        raise SilentAudio(f"silent: nothing above {SILENCE_DB} dBFS")
    if most < shortest:
        raise UnusableAudio(
            f"too short: {most / rate:.3f} s, and audio.min_seconds is {audio.min_seconds}"
        )


def spans(
    blocks: Iterable[Samples], wanted: Sequence[Span], rate: int
) -> Iterator[Iterator[Samples]]:
    """One stream for each span, decoding once. Spans must be sorted by start.

    What a span shares with the next is held in memory.
    """
    tape, position = Tape(blocks), 0

    def advance(to: float, *, keep: bool) -> Iterator[Samples]:
        nonlocal position
        while position < to and len(block := tape.read(int(min(to - position, WINDOW * rate)))):
            position += len(block)
            if keep:
                yield block

    def stream(start: int, end: float, following: float) -> Iterator[Samples]:
        yield from advance(start, keep=False)
        if not len(tape.peek(1)):
            raise UnusableAudio(f"empty: it starts at {start / rate:g} s, after the recording ends")
        yield from advance(min(end, following), keep=True)
        if end > position:  # the rest is also the next span's
            yield tape.peek(int(min(end - position, 2**62)))

    starts = [round(start * rate) for start, _ in wanted]
    for start, (_, end), following in zip(starts, wanted, [*starts[1:], np.inf], strict=True):
        yield stream(start, np.inf if end is None else round(end * rate), following)


def _at_pauses(tape: Tape, length: int, rate: int) -> Iterator[Piece]:
    """Contiguous pieces of at most `length` samples that together hold every sound."""
    most = length // (frame := FRAME_AT[rate])
    ahead = most + most // 3
    size = max(WINDOW * rate, 3 * length) // frame * frame
    offset, loud = 0, np.zeros(2)
    while len(window := tape.peek(size)):
        final = len(window) < size
        levels = frame_levels(window, frame)
        levels = np.pad(levels, (0, -(-len(window) // frame) - len(levels)), mode="edge")
        # A fading memory, so that a minute of room noise does not count as speech.
        loud = np.maximum(0.8 * loud, np.percentile(levels, [98, 99.7]))
        threshold = _pause_level(levels, *loud)
        sound = _moving_mean(levels >= threshold, MARGIN) > 0
        quietness = -20 * np.log10(np.maximum(_moving_mean(levels, MARGIN // 2), threshold))
        end = 0
        while (start := end + int(np.append(sound[end:], True).argmax())) < len(levels):
            if start + ahead > len(levels) and not final:
                break
            end = start + _clip_frames(sound[start:][:ahead], quietness[start:], most)
            yield Piece(offset + start * frame, window[start * frame : end * frame])
        offset += len(tape.read(start * frame))


def _without_steady_noise(pieces: Iterable[Piece], rate: int) -> Iterator[Piece]:
    """Hiss or hum is told from a quiet recording only by what is louder, which may come later."""
    waiting: list[tuple[Piece, float]] = []
    loudest = 0.0
    for piece in chain(pieces, [None]):
        steady = False
        if piece is not None:
            low, high = np.percentile(frame_levels(piece.samples, FRAME_AT[rate]), [10, 95])
            steady, loudest = high < 2 * low, max(loudest, high)
            waiting.append((piece, high if steady else np.inf))
        if not steady or sum(len(own.samples) for own, _ in waiting) > LONGEST_WAIT * rate:
            yield from (own for own, level in waiting if level > loudest * 10 ** (-HUM_DB / 20))
            waiting.clear()


def _pause_level(levels: NDArray[np.float32], speech: float, peak: float) -> float:
    """Far below the speech, whose level a bang does not move; or a steady noise well below it."""
    floor = float(np.percentile(levels, 10))
    noise = 2 * floor if peak > floor * 10 ** (STEADY_NOISE_DB / 20) else 0
    return max(SILENCE, speech * 10 ** (-QUIETER_DB / 20), noise)


def _clip_frames(sound: NDArray[np.bool_], quietness: NDArray[np.float64], most: int) -> int:
    """All the sound in view if it fits, or else up to a late pause that leaves no mere scrap."""
    if (end := int(np.flatnonzero(sound)[-1]) + 1) > most:
        last = min(most, end - most // 3)
        first = min(most // 2, last - most // 3)  # or one word could fill the whole choice
        merit = quietness[first : last + 1] + np.linspace(0, LATE_CUT_DB, last + 1 - first)
        end = int(np.flatnonzero(sound[: first + merit.argmax()])[-1]) + 1
    return end


def _moving_mean(values: NDArray[np.float32 | np.bool_], reach: int) -> NDArray[np.float64]:
    width = 2 * reach + 1
    return np.convolve(np.pad(values, reach, mode="edge"), np.full(width, 1 / width), "valid")
