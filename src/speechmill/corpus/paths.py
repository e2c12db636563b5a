"""Reads a corpus's paths by its patterns, for loose files and archives' members alike."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from speechmill.corpus.archives.names import SUFFIX, as_unpacked, unpacked_in_place, unpacked_path
from speechmill.corpus.pattern import Pattern, Values
from speechmill.corpus.questions import ask, which_split
from speechmill.corpus.recording import Recording
from speechmill.corpus.sides import Splits, most_held_out, split_named
from speechmill.runtime.errors import Question, first_few

Match = re.Match[str]


class Paths:
    """The patterns of one `setting`, for files below `root`. The first that fits a path reads it.

    A pattern that starts with `../` also sees the name of `root` itself.
    """

    def __init__(
        self, patterns: Sequence[str], setting: str, root: Path, *, whole_names: bool = False
    ) -> None:
        self.setting, self.root = setting, root
        self.patterns = [Pattern(text, setting, whole_names=whole_names) for text in patterns]
        self.names = {name for pattern in self.patterns for name in pattern.names}
        self._above = {
            pattern: f"../{root.name}/" if pattern.outline.startswith("../") else ""
            for pattern in self.patterns
        }
        self._with_archives = [own for own in self.patterns if SUFFIX.search(own.outline)]

    def match(self, file: str, *, spanning: bool = True) -> Match | None:
        """Match a file. Wildcards span folders only where no pattern fits level for level."""
        for pattern, path in self.candidates(file):
            if found := pattern.match(path):
                if pattern.label_may_vary:
                    self._require_one_label(file, found, [pattern.match(path, greedy=True)])
                return found
        return self._spanning_match(file) if spanning else None

    def among(self, files: Sequence[str]) -> dict[str, Match]:
        """Return the few files that match level for level, quickly among very many."""
        names = (pattern.outline.rpartition("/")[2].casefold() for pattern in self.patterns)
        hints = {max(name.split("*"), key=len) for name in names}
        likely = {file for hint in hints for file in files if hint in file.casefold()}
        found = {file: self.match(file, spanning=False) for file in sorted(likely)}
        return {file: match for file, match in found.items() if match}

    def readings(self, file: str) -> list[Values]:
        """Return every way in which a file fits, if there is more than one."""
        for pattern, path in self.candidates(file):
            first, last = (pattern.match(path, spanning=True, greedy=g) for g in (False, True))
            if first and last:
                return [] if first.groupdict() == last.groupdict() else [*pattern.readings(path)]
        return []

    def candidates(self, file: str) -> Iterator[tuple[Pattern, str]]:
        """Yield each pattern with each spelling of the path that it is to be tried on."""
        folder, slash, name = file.rpartition("/")
        for pattern in self._with_archives:
            yield pattern, self._above[pattern] + file
        for place in _spellings(folder + slash):
            for pattern, above in self._above.items():
                yield pattern, above + place + name

    def no_match(self, files: Sequence[str]) -> Question:
        """Return the error for patterns that fit none of the files."""
        spread = files[:: len(files) // 3 + 1]
        shown = list(map(unpacked_path, spread))
        return Question(
            f"{self.setting}: `{first_few(own.text for own in self.patterns)}` matches none of the "
            f"{len(files)} files in {self.root}, whose paths read like {first_few(shown)}"
        )

    def _spanning_match(self, file: str) -> Match | None:
        # A test folder that the pattern does not foresee must not be swallowed by a wildcard.
        has_split_folder = any(map(split_named, file.split("/")[:-1]))
        found = [
            pattern.match(path, spanning=True, greedy=greedy)
            for pattern, path in self.candidates(file)
            if "split" in pattern.names or not has_split_folder
            for greedy in (False, True)
        ]
        first = next(filter(None, found), None)
        if first:
            self._require_one_label(file, first, found)
        return first

    def _require_one_label(self, file: str, found: Match, others: list[Match | None]) -> None:
        label = found.groupdict().get("label")
        rivals = {other.groupdict().get("label") for other in others if other}
        if not label or rivals <= {label, None}:
            return
        texts = [own.text.replace("{label}", "{label,[^/_.-]+}") for own in self.patterns]
        labels = " or ".join(sorted(filter(None, {label, *rivals})))
        raise ask(
            f"by {self.setting}, the label of {file} could be {labels}, so give each folder a part "
            "of the pattern, and the label a regex",
            {self.setting: texts if len(texts) > 1 else texts[0]},
        )


class PathSides:
    """Gives the side that a match's `{split}` stands for."""

    def __init__(self, splits: Splits, setting: str) -> None:
        self._splits, self._setting = splits, setting
        self._of_names = lru_cache(maxsize=4096)(self._side)

    def of(self, found: Match) -> str:
        if "split" not in found.re.groupindex:
            return ""
        end = found.string.find("/", found.end("split"))
        return self._of_names(found.string[: max(end, 0)], found["split"])

    def _side(self, folder: str, text: str) -> str:
        """The setting may name the split's folder by its path, or by any end of that."""
        levels = folder.split("/")
        paths = ["/".join(levels[start:]) for start in range(len(levels)) if folder]
        side = self._splits.side_of(*paths, text)
        if side is None:
            raise which_split("the name", [text], setting=self._setting)
        return side


def read_paths(
    rows: Sequence[Recording], paths: Paths, splits: Splits, *, sure: bool = False
) -> list[Recording]:
    """Return the rows with what their paths say. A file that fits no pattern is unused.

    Unless one is `sure` of it, a folder that is read as a speaker may also be a topic.
    """
    sides, unmatched = PathSides(splits, "corpus.splits"), f"it does not match {paths.setting}"
    result, matched = [], 0
    for row in rows:
        if found := paths.match(row.file):
            by_folder = not sure and _speaker_is_a_folder(found)
            result.append(with_values(row, found.groupdict(), sides.of(found), by_folder))
            matched += 1
        else:
            result.append(row if row.rejected or row.unused else row._replace(unused=unmatched))
    if not matched and (present := [row.file for row in rows if not row.rejected]):
        raise paths.no_match(present)
    return result


def with_values(row: Recording, values: Values, side: str, by_folder: bool = False) -> Recording:
    """Return a row with the values of a path's wildcards, where its table gave none.

    `by_folder` says that the speaker among them is only a folder's name. `values` is used up.
    """
    label, speaker = values.pop("label", ""), values.pop("speaker", "")
    values.pop("split", None)
    rejected = row.rejected
    if label and row.label and label.casefold() != row.label.casefold():
        rejected = rejected or f"two labels: {row.label} in its table, and {label} in its path"
    return row._replace(
        label=row.label or label,
        speaker=row.speaker or speaker,
        speaker_guessed=row.speaker_guessed if row.speaker else by_folder,
        split=most_held_out([row.split, side]) if row.split else side,
        cut_from=values.get("recording", row.cut_from),
        columns={**values, **row.columns} if values else row.columns,
        rejected=rejected,
    )


def _speaker_is_a_folder(found: Match) -> bool:
    if "speaker" not in found.re.groupindex:
        return False
    start, end = found.span("speaker")
    return found.string[end : end + 1] == "/" and found.string[start - 1 : start] in ("", "/")


@lru_cache(maxsize=4096)
def _spellings(folder: str) -> list[str]:
    """Return a folder, with its last slash, as it would be if its archives were unpacked."""
    if not SUFFIX.search(folder):
        return [folder]
    places = dict.fromkeys([as_unpacked(folder[:-1]), unpacked_in_place(folder[:-1])])
    return [f"{place}/" if place else "" for place in places]
