"""Lists of `noisy clean [seconds]`, read as if their files had been given as two folders."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from speechmill.corpus.folder import is_audio
from speechmill.corpus.locate import likeliest_base
from speechmill.corpus.pair_names import says_nothing, side_named, speaker_in_name
from speechmill.corpus.text import AUDIO_NAME, numbered_lines, read_text
from speechmill.corpus.words import split_named, words
from speechmill.errors import SpeechmillError


def read_pair_list(path: Path) -> tuple[list[tuple[str, str]], Path]:
    """(clean, noisy) for each line, and the folder that they start from."""
    heading: list[str] = []
    rows: list[tuple[str, str]] = []
    for number, line in numbered_lines(read_text(path)):
        if not (rows or AUDIO_NAME.search(line)):
            heading = [word for word in words(line) if side_named(word)]  # a title or a header
        elif line.strip(" \t,;"):
            if len(files := list(_files(line))) != 2:
                raise SpeechmillError(
                    f"{path}, line {number}: expected a noisy file and a clean file"
                )
            rows.append((files[1], files[0]))
    if not rows:
        raise SpeechmillError(f"{path} names no audio files")
    second, first = (set(words(file)) for file in rows[0])
    said = [side_named(" ".join(own - other)) for own, other in ((first, second), (second, first))]
    if (said if any(said) else heading) in (["clean", "noisy"], ["clean", ""], ["", "noisy"]):
        rows = [(noisy, clean) for clean, noisy in rows]
    return rows, likeliest_base([file for row in rows for file in row], [path.parent, Path.cwd()])


def below_common_folder(paths: Sequence[str]) -> list[str]:
    common = os.path.commonpath([os.path.dirname(path) for path in paths]).rstrip("/")
    return [path[len(common) + 1 :] for path in paths]


def listed_speakers(pairs: Sequence[tuple[str, str]]) -> list[str]:
    """For whole (clean, noisy) paths: from a folder inside or above the clean one, or the name."""
    inside, above = [], []
    differing = below_common_folder([clean for clean, _ in pairs])
    for (clean, noisy), own in zip(pairs, differing, strict=True):
        levels, common = clean.split("/")[:-1], clean.count("/") - own.count("/")
        side = _side_level(levels, noisy.split("/")[:-1])
        inside.append(_first_name(levels[common if side is None else side + 1 :]))
        above.append(_first_name(levels[common:side][::-1]))
    many_above = len(set(above)) > 2  # two may be a training set and a test set
    return [
        within or over * many_above or speaker_in_name(*pair) or over
        for within, over, pair in zip(inside, above, pairs, strict=True)
    ]


def _side_level(clean: list[str], noisy: list[str]) -> int | None:
    """Which of a clean file's folders is the one for clean files."""
    own = [at for at, name in enumerate(clean) if name not in noisy]
    return next((at for at in own if side_named(clean[at])), own[0] if own else None)


def _first_name(levels: list[str]) -> str:
    names = (name for name in levels if not says_nothing(name))
    return next((name for name in names if not split_named(name) or name.istitle()), "")


def _files(line: str) -> Iterator[str]:
    cells = shlex.shlex(line.replace("\\", "/"), posix=True)
    cells.whitespace_split, cells.commenters, cells.quotes = True, "", '"'
    cells.whitespace = next((mark for mark in "\t;," if re.search(rf"\.\w+\W*{mark}", line)), " ")
    try:
        yield from [cell.strip() for cell in cells if is_audio(cell.strip())]
    except ValueError:  # a quote is not closed
        return
