"""Lists of `noisy clean [seconds]`, read as if their files had been given as two folders."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from speechmill.corpus.folder import Document
from speechmill.corpus.locate import likeliest_base
from speechmill.corpus.propose.pair_names import says_nothing, side_named, speaker_in_name
from speechmill.corpus.recording import Pair
from speechmill.corpus.sides import most_held_out, split_named
from speechmill.corpus.suffixes import is_audio
from speechmill.corpus.tables.headings import HEADINGS
from speechmill.corpus.tables.text import AUDIO_NAME, numbered_lines, read_text
from speechmill.corpus.words import simplified, words
from speechmill.runtime.errors import SpeechmillError

SYNONYMS = {"target": "clean", "reference": "clean", "input": "noisy", "mixture": "noisy"}


def read_pair_list(path: Path, source: str) -> tuple[list[Pair], Path]:
    """Return the pairs, with any speaker and split that the list gives, and their base folder."""
    heading: list[str] = []
    lines: list[list[str]] = []
    for number, line in numbered_lines(read_text(Document.at(path))):
        if not (lines or AUDIO_NAME.search(line)):
            heading = _cells(line) if len(_cells(line)) > 1 else heading  # or else it is a title
        elif line.strip(" \t,;") and not line.startswith("#"):
            lines.append(_cells(line))
            if sum(map(is_audio, lines[-1])) != 2:
                raise SpeechmillError(
                    f"{path}, line {number}: expected a noisy file and a clean file"
                )
    if not lines:
        raise SpeechmillError(f"{path} names no audio files")
    order = -1 if _clean_comes_first(list(filter(is_audio, lines[0])), heading) else 1
    speaker = [at for at, cell in enumerate(heading) if simplified(cell) in HEADINGS["speaker"]]
    pairs = []
    for cells in lines:
        noisy, clean = list(filter(is_audio, cells))[::order]
        others = [cell for at, cell in enumerate(cells) if not (is_audio(cell) or at in speaker)]
        split = most_held_out([source, *(split_named(c) for c in others if " " not in c)])
        name = next((cells[at] for at in speaker if at < len(cells)), "")
        pairs.append(Pair(clean, noisy, source, name, split))
    files = [file for pair in pairs for file in pair[:2]]
    return pairs, likeliest_base(files, [path.parent, Path.cwd()])


def _clean_comes_first(files: list[str], heading: list[str]) -> bool:
    first, second = (set(words(file)) for file in files)
    said = [side_named(" ".join(own - other)) for own, other in ((first, second), (second, first))]
    headed = (SYNONYMS.get(word, word) for cell in heading for word in words(cell))
    said = said if any(said) else list(filter(side_named, headed))
    return said in (["clean", "noisy"], ["clean", ""], ["", "noisy"])


def _below_common_folder(paths: Sequence[str]) -> list[str]:
    common = os.path.commonpath([os.path.dirname(path) for path in paths]).rstrip("/")
    return [path[len(common) + 1 :] for path in paths]


def listed_speakers(pairs: Sequence[tuple[str, str]]) -> list[str]:
    """For whole (clean, noisy) paths: from a folder inside or above the clean one, or the name."""
    inside, above = [], []
    differing = _below_common_folder([clean for clean, _ in pairs])
    for (clean, noisy), own in zip(pairs, differing, strict=True):
        levels, common = clean.split("/")[:-1], clean.count("/") - own.count("/")
        side = _side_level(levels, noisy.split("/")[:-1])
        inside.append(_first_name(levels[common if side is None else side + 1 :]))
        above.append(_first_name(levels[common:side][::-1]))
    many_above = len(set(above)) > 2  # two may be a training set and a test set
    return [
        within or (over if many_above else "") or speaker_in_name(*pair) or over
        for within, over, pair in zip(inside, above, pairs, strict=True)
    ]


def _side_level(clean: list[str], noisy: list[str]) -> int | None:
    """Which of a clean file's folders is the one for clean files."""
    own = [at for at, name in enumerate(clean) if name not in noisy]
    return next((at for at in own if side_named(clean[at])), own[0] if own else None)


def _first_name(levels: list[str]) -> str:
    names = (name for name in levels if not says_nothing(name))
    return next((name for name in names if not split_named(name) or name.istitle()), "")


def _cells(line: str) -> list[str]:
    cells = shlex.shlex(line.replace("\\", "/"), posix=True)
    cells.whitespace_split, cells.commenters, cells.quotes = True, "", '"'
    after = r"\.\w+\W*" if AUDIO_NAME.search(line) else ""
    cells.whitespace = next((mark for mark in "\t;," if re.search(after + mark, line)), " ")
    try:
        return [cell.strip() for cell in cells]
    except ValueError:  # a quote is not closed
        return []
