"""Writes a part of the paths into a corpus's patterns, as `{speaker}`."""

import re
from collections.abc import Iterator, Sequence

from speechmill.corpus.clips import Clip
from speechmill.corpus.pattern import literal
from speechmill.split.name_parts import RUN, WORD, Part

ANY = "{_}"  # in a pattern, text that means nothing


def patterns_with(part: Part, patterns: Sequence[str], example: Clip) -> Iterator[list[str]]:
    """Yield lists of patterns that may read the part as the speaker, the plainest first.

    They are modelled on one example, so the caller has to try them on all the paths.
    """
    without_speaker = [pattern.replace("{speaker}", ANY) for pattern in patterns]
    if not without_speaker:
        depth = example.file.count("/") + 1
        without_speaker = ["/".join([ANY] * depth)]
    if part.unit == "folder":
        # Counted from the end, a pattern's first level is the file's name and not a folder.
        level = part.start - 1 if part.start < 0 else part.start
        replacements = ["{speaker}"]
    else:
        level = -1
        replacements = list(_name_patterns(part, example.recording))
    for replacement in replacements:
        yield [_with_level(pattern, level, replacement) for pattern in without_speaker]


def _with_level(pattern: str, level: int, replacement: str) -> str:
    """Return the pattern with one level replaced, if it has that level and reads nothing there."""
    levels = pattern.split("/")
    if -len(levels) <= level < len(levels) and levels[level] == ANY:
        levels[level] = replacement
    return "/".join(levels)


def _name_patterns(part: Part, name: str) -> Iterator[str]:
    """Yield patterns that read the part as the speaker in a file's name, without its suffix."""
    if part.unit == "character":
        # For characters 3 to 5, this gives {_,.{2}}{speaker,.{3}}{_,.*}
        before = _field("_", f".{{{part.start}}}") if part.start else ""
        speaker = _field("speaker", f".{{{part.length}}}")
        yield before + speaker + _field("_", ".*")
        return
    pieces = list((WORD if part.unit == "word" else RUN).finditer(name))
    first = part.start % len(pieces)
    start = pieces[first].start()
    end = pieces[first + part.length - 1].end()
    if part.unit == "word":
        before = WORD.sub(ANY, literal(name[:start]))
        after = WORD.sub(ANY, literal(name[end:]))
        yield before + "{speaker}" + after
    # For names that differ in their number of pieces, only the part's own end of the name counts.
    before = _field("_", _shape(name[:start], part)) if start else ""
    after = _field("_", _shape(name[end:], part)) if end < len(name) else ""
    speaker = _field("speaker", _shape(name[start:end], part))
    if part.start >= 0:
        yield before + speaker + _field("_", ".*")
    else:
        yield _field("_", ".*?") + speaker + after


def _field(name: str, regex: str) -> str:
    """Return a pattern's field that must match a regex, as `{name,regex}`."""
    return "{" + name + "," + regex + "}"


def _shape(text: str, part: Part) -> str:
    """Return a regex for texts with the same words or runs, and the same separators."""
    kinds = (WORD if part.unit == "word" else RUN).pattern.split("|")
    shape = []
    for piece in re.findall("|".join([*kinds, "."]), text):
        matching = [kind for kind in kinds if re.fullmatch(kind, piece)]
        shape.append(matching[0] if matching else re.escape(piece))
    return "".join(shape)
