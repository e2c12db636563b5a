"""Writes a part of the paths into a corpus's patterns, as `{speaker}`."""

import re
from collections.abc import Iterator, Sequence

from speechmill.corpus.clips import Clip
from speechmill.corpus.pattern import literal
from speechmill.split.name_parts import RUN, WORD, Part

ANY = "{_}"


def patterns_with(part: Part, patterns: Sequence[str], example: Clip) -> Iterator[list[str]]:
    """Yield lists of patterns that may read the part as the speaker, the plainest first.

    They are modelled on one example, so the caller has to try them on all the paths.
    """
    folders = example.file.count("/")
    bare = [text.replace("{speaker}", ANY) for text in patterns]
    levels = [text.split("/") for text in bare or ["/".join([ANY] * (folders + 1))]]
    if part.unit == "folder":
        at, texts = part.start - 1 if part.start < 0 else part.start, ["{speaker}"]
    else:
        at, texts = -1, list(_name_patterns(part, example.recording))
    for text in texts:
        changed = [list(own) for own in levels]
        for own in changed:
            if -len(own) <= at < len(own) and own[at] == ANY:
                own[at] = text
        yield ["/".join(own) for own in changed]


def _name_patterns(part: Part, name: str) -> Iterator[str]:
    """Yield patterns for a file's name, without its suffix."""
    if part.unit == "character":
        before = f"{{_,.{{{part.start}}}}}" if part.start else ""
        yield f"{before}{{speaker,.{{{part.length}}}}}{{_,.*}}"
        return
    pieces = list((WORD if part.unit == "word" else RUN).finditer(name))
    first = part.start % len(pieces)
    start, end = pieces[first].start(), pieces[first + part.length - 1].end()
    if part.unit == "word":
        before, after = (WORD.sub(lambda _: ANY, literal(s)) for s in (name[:start], name[end:]))
        yield f"{before}{{speaker}}{after}"
    # For names that differ in their number of pieces, only the part's own end of the name counts.
    before = f"{{_,{_shape(name[:start], part)}}}" if start else ""
    after = f"{{_,{_shape(name[end:], part)}}}" if end < len(name) else ""
    speaker = f"{{speaker,{_shape(name[start:end], part)}}}"
    if part.start >= 0:
        yield f"{before}{speaker}{{_,.*}}"
    else:
        yield f"{{_,.*?}}{speaker}{after}"


def _shape(text: str, part: Part) -> str:
    """Return a regex for texts with the same words or runs, and the same separators."""
    kinds = (WORD if part.unit == "word" else RUN).pattern.split("|")
    shape = []
    for piece in re.findall("|".join([*kinds, "."]), text):
        shape.append(next((kind for kind in kinds if re.fullmatch(kind, piece)), re.escape(piece)))
    return "".join(shape)
