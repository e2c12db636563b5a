"""Cuts a stream of any length into clips, in bounded memory."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.measure import SILENCE, SILENCE_DB, frame_levels, is_silent
from speechmill.audio.samples import Samples, Tape
from speechmill.config.sampling import FRAME_AT, longest_whole
from speechmill.config.settings import AudioSettings
from speechmill.runtime.errors import SilentAudio, UnusableAudio

WINDOW = 60  # seconds that are looked at together
MARGIN = 7  # frames of 23 ms that are kept on each side of a sound
CLICK = 0.4  # seconds; a lone sound that is shorter, with its margins, is not a clip
QUIETER_DB = 35  # what is this far below the speech is a pause
STEADY_NOISE_DB = 20  # so is the noise floor, where the peaks are this far above it
HUM_DB = 10  # a whole clip that is steady, and this far below the loudest, is noise
LONGEST_WAIT = 600  # seconds of steady sound that are held back, in case something louder follows
LATE_CUT_DB = 6  # how much louder a place may be and still be chosen for giving a longer clip
Span = tuple[float, float | None]  # a start and an end in seconds; None is the recording's end


class Piece(NamedTuple):
    """A stretch of a stream that becomes one clip."""

    start: int  # in samples of the stream
    samples: Samples


def cut(blocks: Iterable[Samples], rate: int, audio: AudioSettings) -> Iterator[Piece]:
    """Yield a recording's clips: at least one, or else raise `UnusableAudio` before any.

    A recording that fits in a clip stays whole. A longer one is cut at its pauses.
    """
    length = round(audio.clip_seconds * rate)
    shortest = round(audio.min_seconds * rate)
    longest = round(longest_whole(audio.clip_seconds) * rate)
    tape = Tape(blocks)
    whole = tape.peek(longest + 1)
    if not len(whole):
        raise UnusableAudio("empty: no samples")
    if len(whole) <= longest and not is_silent(whole[:length], FRAME_AT[rate]):
        pieces: Iterable[Piece] = [Piece(0, whole)]
    else:
        pieces = _without_steady_noise(_at_pauses(tape, length, rate), rate)
        shortest = min(shortest, round(CLICK * rate), length // 4)
    longest_piece = 0
    for piece in pieces:
        longest_piece = max(longest_piece, len(piece.samples))
        if len(piece.samples) >= shortest:
            yield piece
    if not longest_piece:
        raise SilentAudio(f"silent: nothing above {SILENCE_DB} dBFS")
    if longest_piece < shortest:
        raise UnusableAudio(
            f"too short: {longest_piece / rate:.3f} s, and audio.min_seconds is {audio.min_seconds}"
        )


def spans(
    blocks: Iterable[Samples], wanted: Sequence[Span], rate: int
) -> Iterator[Iterator[Samples]]:
    """Yield a stream of blocks for each span, decoding once. Spans must be sorted by start.

    What a span shares with the next is held in memory.
    """
    tape = Tape(blocks)
    position = 0

    def advance(to: float, *, keep: bool) -> Iterator[Samples]:
        """Read up to the sample `to`. Yield what is read if `keep`, and else drop it."""
        nonlocal position
        while position < to:
            block = tape.read(int(min(to - position, WINDOW * rate)))
            if not len(block):
                return
            position += len(block)
            if keep:
                yield block

    def stream(start: int, end: float, next_start: float) -> Iterator[Samples]:
        """Yield one span's blocks, without moving the tape past the next span's start."""
        yield from advance(start, keep=False)
        if not len(tape.peek(1)):
            raise UnusableAudio(f"empty: it starts at {start / rate:g} s, after the recording ends")
        yield from advance(min(end, next_start), keep=True)
        if end > position:  # the rest is also the next span's
            yield tape.peek(int(min(end - position, 2**62)))  # `end` may be infinite

    starts = [round(start * rate) for start, _ in wanted]
    next_starts = [*starts[1:], np.inf]
    for start, (_, end), next_start in zip(starts, wanted, next_starts, strict=True):
        yield stream(start, np.inf if end is None else round(end * rate), next_start)


def _at_pauses(tape: Tape, length: int, rate: int) -> Iterator[Piece]:
    """Yield contiguous pieces of at most `length` samples that together hold every sound."""
    frame = FRAME_AT[rate]
    most_frames = length // frame
    look_ahead = most_frames + most_frames // 3  # frames that must be in view to place a cut
    window_size = max(WINDOW * rate, 3 * length) // frame * frame
    offset = 0  # of the window, in samples of the stream
    loud = np.zeros(2)  # the levels of the speech and of its peaks
    while len(window := tape.peek(window_size)):
        is_last = len(window) < window_size
        levels = frame_levels(window, frame)
        # A partial frame at the end takes the level of the one before it.
        missing = math.ceil(len(window) / frame) - len(levels)
        levels = np.pad(levels, (0, missing), mode="edge")
        # A fading memory, so that a minute of room noise does not count as speech.
        loud = np.maximum(0.8 * loud, np.percentile(levels, [98, 99.7]))
        threshold = _pause_level(levels, *loud)
        sound = _moving_mean(levels >= threshold, MARGIN) > 0
        quietness = -20 * np.log10(np.maximum(_moving_mean(levels, MARGIN // 2), threshold))
        start = _next_sound(sound, 0)
        while start < len(levels):
            if start + look_ahead > len(levels) and not is_last:
                break  # the next window starts here
            end = start + _clip_frames(sound[start:][:look_ahead], quietness[start:], most_frames)
            yield Piece(offset + start * frame, window[start * frame : end * frame])
            start = _next_sound(sound, end)
        offset += len(tape.read(start * frame))


def _next_sound(sound: NDArray[np.bool_], start: int) -> int:
    """Return the first frame from `start` on that has sound, or `len(sound)` if none has."""
    return start + int(np.append(sound[start:], True).argmax())


def _without_steady_noise(pieces: Iterable[Piece], rate: int) -> Iterator[Piece]:
    """Yield the pieces that are more than hiss or hum.

    Those are told from a quiet recording only by what is louder, which may come later. So steady
    pieces wait until one that is not steady comes, or until `LONGEST_WAIT` is over.
    """
    waiting: list[tuple[Piece, float]] = []  # each with its level; infinite if it is not steady
    loudest = 0.0
    for piece in pieces:
        low, high = np.percentile(frame_levels(piece.samples, FRAME_AT[rate]), [10, 95])
        steady = high < 2 * low
        loudest = max(loudest, high)
        waiting.append((piece, high if steady else np.inf))
        if not steady or sum(len(held.samples) for held, _ in waiting) > LONGEST_WAIT * rate:
            yield from _above_hum(waiting, loudest)
            waiting.clear()
    yield from _above_hum(waiting, loudest)


def _above_hum(waiting: list[tuple[Piece, float]], loudest: float) -> Iterator[Piece]:
    """Yield the pieces whose level is within `HUM_DB` of the loudest."""
    hum_level = loudest * 10 ** (-HUM_DB / 20)
    for piece, level in waiting:
        if level > hum_level:
            yield piece


def _pause_level(levels: NDArray[np.float32], speech: float, peak: float) -> float:
    """Return the level below which a frame is a pause.

    That is far below `speech`, a level that a single bang does not move; or just above a steady
    noise that lies well below `peak`.
    """
    floor = float(np.percentile(levels, 10))
    noise = 2 * floor if peak > floor * 10 ** (STEADY_NOISE_DB / 20) else 0
    return max(SILENCE, speech * 10 ** (-QUIETER_DB / 20), noise)


def _clip_frames(sound: NDArray[np.bool_], quietness: NDArray[np.float64], most: int) -> int:
    """Return how many frames the next clip takes, which is at most `most`.

    It takes all the sound in view if that fits. Otherwise it ends at a late pause, but not so
    late that a mere scrap is left for the clip after it.
    """
    end = _end_of_sound(sound)
    if end <= most:
        return end
    last = min(most, end - most // 3)
    first = min(most // 2, last - most // 3)  # or one word could fill the whole choice
    merit = quietness[first : last + 1] + np.linspace(0, LATE_CUT_DB, last + 1 - first)
    return _end_of_sound(sound[: first + merit.argmax()])


def _end_of_sound(sound: NDArray[np.bool_]) -> int:
    """Return the frame after the last that has sound."""
    return int(np.flatnonzero(sound)[-1]) + 1


def _moving_mean(values: NDArray[np.float32 | np.bool_], reach: int) -> NDArray[np.float64]:
    """Return the mean of each value and its `reach` neighbours on either side."""
    width = 2 * reach + 1
    return np.convolve(np.pad(values, reach, mode="edge"), np.full(width, 1 / width), "valid")
