"""The parts of a recording's path, and the columns, that might name its speaker."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from speechmill.corpus.archives.names import as_unpacked
from speechmill.corpus.clips import Clip
from speechmill.corpus.names import without_tag
from speechmill.corpus.sides import SPLIT_WORDS

WORD = re.compile(r"[^\W_]+")  # what stands between separators
RUN = re.compile(r"\d+|[^\W\d_]+")  # of digits or of letters: 03a01Fa has 03, a, 01 and Fa
SPLIT_NAME = re.compile("|".join(SPLIT_WORDS.values()), re.IGNORECASE)
MOST_PIECES = 8  # folders, words or runs that are tried from each end
LONGEST_START = 16  # characters
WIDTHS = (2, 3, 4)  # characters, of a part at a fixed place


class Part(NamedTuple):
    """A slice of a path's folders, or of its name's words, runs or characters."""

    unit: str  # folder, word, run or character
    start: int  # from 0; or from the end, if it is negative
    length: int = 1

    def of(self, clip: Clip) -> str:
        """Return this part of a clip's path.

        Return "" if the path has no such part, or if the part only names the clip's split.
        """
        pieces = _pieces(clip, self.unit)
        start = self.start if self.start >= 0 else len(pieces) + self.start
        if start < 0 or start + self.length > len(pieces):
            return ""
        joint = "_" if self.unit == "word" else ""
        text = joint.join(pieces[start : start + self.length])
        return "" if clip.given_split and SPLIT_NAME.fullmatch(text) else text

    def __str__(self) -> str:
        whole = "path" if self.unit == "folder" else "name"
        if self.start < 0:
            return f"{self.unit} {-self.start} from the end of the {whole}"
        if self.length == 1:
            return f"{self.unit} {self.start + 1} of the {whole}"
        return f"{self.unit}s {self.start + 1} to {self.start + self.length} of the {whole}"


@dataclass(frozen=True, eq=False)
class Column:
    """One of the user's own columns, which is tried as the speaker just as a `Part` is."""

    heading: str
    values: Mapping[str, str]  # by recording
    unit = "column"

    def of(self, clip: Clip) -> str:
        """Return the cell for a clip's recording, or "" if it has none."""
        return self.values.get(clip.recording, "")

    def __str__(self) -> str:
        return f"the column {self.heading}"


def possible_parts() -> Iterator[Part]:
    """Yield every part that is worth trying, the plainest first."""
    for unit in ("folder", "word", "run"):
        for at in range(MOST_PIECES):
            yield Part(unit, at)
        for at in range(MOST_PIECES):
            yield Part(unit, -1 - at)
    for unit in ("word", "run"):
        for length in range(2, MOST_PIECES):
            yield Part(unit, 0, length)
    for length in range(1, LONGEST_START + 1):
        yield Part("character", 0, length)
    for width in WIDTHS:
        for start in range(1, LONGEST_START - width):
            yield Part("character", start, width)


def cuts_a_running_number(part: Part | Column, clips: Sequence[Clip]) -> bool:
    """Tell whether a part changes where the names just count on, as from clip0099 to clip0100.

    One speaker's recordings often follow each other, so such a part goes with the voice too.
    """
    if isinstance(part, Column) or part.unit != "character":
        return False
    values = {}  # by the text before a number that the part's end cuts, and that number
    for clip in clips:
        name = without_tag(clip.recording)
        for number in re.finditer(r"\d+", name):
            if number.start() < part.start + part.length < number.end():
                prefix = name[: number.start()]
                values[prefix, int(number[0])] = part.of(clip)
    carries = 0  # times that the part changes from one number to the next
    for (prefix, serial), value in values.items():
        if values.get((prefix, serial + 1), value) != value:
            carries += 1
    return carries > len(set(values.values())) / 4


def _pieces(clip: Clip, unit: str) -> list[str]:
    """Return the folders of a clip's path, or the characters, words or runs of its name."""
    if unit == "folder":
        return as_unpacked(clip.file.rpartition("/")[0]).split("/")
    name = without_tag(clip.recording)
    if unit == "character":
        return list(name)
    return (WORD if unit == "word" else RUN).findall(name)
