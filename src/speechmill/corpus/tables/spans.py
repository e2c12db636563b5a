"""Works out the span of a file that a list's start, end and duration stand for."""

import math
import re

from speechmill.corpus.recording import Span
from speechmill.runtime.errors import UnusableAudio

CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:\.\d*)?)")


def number_in(time: str) -> float:
    """Return the number in a time such as 90, 90.5, 90,5, 1:30 or 00:01:30.5.

    Raises `ValueError` for anything else.
    """
    text = time.replace(",", ".")
    if clock := CLOCK.fullmatch(text):
        hours, minutes, seconds = clock.groups()
        return 3600 * int(hours or 0) + 60 * int(minutes) + float(seconds)
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(time)
    return number


def span_of(start: str, end: str = "", duration: str = "", per_second: float = 1) -> Span | None:
    """Return the span that a row's times give, or None for the whole file.

    As in Kaldi and NeMo, an end of -1 and a duration of 0 stand for the file's end.
    """
    try:
        first = number_in(start or "0")
        last = number_in(end or "-1")
        length = 0 if end else number_in(duration or "0")
        if first < 0:
            raise ValueError(start)
    except ValueError:
        until = f"an end of {end!r}" if end else f"a duration of {duration!r}"
        raise UnusableAudio(f"bad segment: a start of {start!r} and {until}") from None
    if length > 0:
        return first / per_second, round((first + length) / per_second, 6)
    if last == -1:
        return (first / per_second, None) if first else None
    if last <= first:
        raise UnusableAudio(f"empty: the segment is from {start or 0} to {end}")
    return first / per_second, last / per_second


def within(outer: Span | None, inner: Span | None) -> Span | None:
    """Return the place in the file of a span that counts from the start of `outer`.

    A span of None is the whole file, and an end of None is the file's end.
    """
    if not (outer and inner):
        return outer or inner
    outer_start, outer_end = outer
    inner_start, inner_end = inner
    start = outer_start + inner_start
    if inner_end is None:
        return start, outer_end
    end = outer_start + inner_end
    if outer_end is None:
        return start, end
    return start, min(outer_end, end)
