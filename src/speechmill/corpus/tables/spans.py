"""Parts of files, from the times that lists give."""

import math
import re

from speechmill.corpus.recording import Span
from speechmill.runtime.errors import UnusableAudio

CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:\.\d*)?)")


def number_in(time: str) -> float:
    """Read 90, 90.5, 90,5, 1:30 or 00:01:30.5. Raises `ValueError` for anything else."""
    text = time.replace(",", ".")
    if clock := CLOCK.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    if not math.isfinite(number := float(text)):
        raise ValueError(time)
    return number


def span_of(start: str, end: str = "", duration: str = "", per_second: float = 1) -> Span | None:
    """Return the span that a row's times give, or None for the whole file.

    As in Kaldi and NeMo, an end of -1 and a duration of 0 stand for the file's end.
    """
    try:
        first = number_in(start or "0")
        last, length = number_in(end or "-1"), 0 if end else number_in(duration or "0")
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
    """Return the place in the file of a span that counts from the start of `outer`."""
    if not (outer and inner):
        return outer or inner
    ends = [outer[1], None if inner[1] is None else outer[0] + inner[1]]
    return outer[0] + inner[0], min((end for end in ends if end is not None), default=None)
