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
        self.setting = setting
        self.root = root
        self.patterns = [Pattern(text, setting, whole_names=whole_names) for text in patterns]
        self.names = {name for pattern in self.patterns for name in pattern.names}
        self._prefixes = {  # what is put before a path, for each pattern
            pattern: f"../{root.name}/" if pattern.outline.startswith("../") else ""
            for pattern in self.patterns
        }
        self._naming_archives = [
            pattern for pattern in self.patterns if SUFFIX.search(pattern.outline)
        ]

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
        # A file can match only if it holds the longest fixed text of a pattern's last level.
        hints = {max(name.split("*"), key=len) for name in names}
        likely = {file for hint in hints for file in files if hint in file.casefold()}
        found = {file: self.match(file, spanning=False) for file in sorted(likely)}
        return {file: match for file, match in found.items() if match}

    def readings(self, file: str) -> list[Values]:
        """Return every way in which a file fits, if there is more than one."""
        for pattern, path in self.candidates(file):
            lazy = pattern.match(path, spanning=True, greedy=False)
            greedy = pattern.match(path, spanning=True, greedy=True)
            if lazy and greedy:
                if lazy.groupdict() == greedy.groupdict():
                    return []
                return list(pattern.readings(path))
        return []

    def candidates(self, file: str) -> Iterator[tuple[Pattern, str]]:
        """Yield each pattern with each spelling of the path that it is to be tried on."""
        folder, slash, name = file.rpartition("/")
        for pattern in self._naming_archives:
            yield pattern, self._prefixes[pattern] + file
        for place in _spellings(folder + slash):
            for pattern, prefix in self._prefixes.items():
                yield pattern, prefix + place + name

    def no_match(self, files: Sequence[str]) -> Question:
        """Return the error for patterns that fit none of the files."""
        spread = files[:: len(files) // 3 + 1]
        shown = list(map(unpacked_path, spread))
        texts = first_few(pattern.text for pattern in self.patterns)
        return Question(
            f"{self.setting}: `{texts}` matches none of the "
            f"{len(files)} files in {self.root}, whose paths read like {first_few(shown)}"
        )

    def _spanning_match(self, file: str) -> Match | None:
        """Match a file with wildcards that may take in several folders."""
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
        """Raise a question if another way of matching a file gives it a different label."""
        label = found.groupdict().get("label")
        rivals = {other.groupdict().get("label") for other in others if other}
        if not label or rivals <= {label, None}:
            return
        texts = [pattern.text.replace("{label}", "{label,[^/_.-]+}") for pattern in self.patterns]
        labels = " or ".join(sorted(filter(None, {label, *rivals})))
        raise ask(
            f"by {self.setting}, the label of {file} could be {labels}, so give each folder a part "
            "of the pattern, and the label a regex",
            {self.setting: texts if len(texts) > 1 else texts[0]},
        )


class PathSides:
    """A lookup of the side of the split that a match's `{split}` stands for."""

    def __init__(self, splits: Splits, setting: str) -> None:
        self._splits = splits
        self._setting = setting
        self._cached_side = lru_cache(maxsize=4096)(self._side)

    def of(self, found: Match) -> str:
        """Return a match's side, or "" if it has none, as when its pattern has no `{split}`."""
        if "split" not in found.re.groupindex:
            return ""
        end = found.string.find("/", found.end("split"))
        folder = found.string[:end] if end >= 0 else ""  # "" if {split} is in the file's name
        return self._cached_side(folder, found["split"])

    def _side(self, folder: str, text: str) -> str:
        """Return the side for the `text` of a `{split}` in a folder's name, or ask what it is.

        The setting may name the folder by its path, or by any end of that.
        """
        levels = folder.split("/") if folder else []
        ends = ["/".join(levels[start:]) for start in range(len(levels))]
        side = self._splits.side_of(*ends, text)
        if side is None:
            raise which_split("the name", [text], setting=self._setting)
        return side


def read_paths(
    rows: Sequence[Recording], paths: Paths, splits: Splits, *, sure: bool = False
) -> list[Recording]:
    """Return the rows with what their paths say. A file that fits no pattern is unused.

    Unless `sure`, a speaker that is a folder's name is marked as guessed: it may also be a topic.
    """
    sides = PathSides(splits, "corpus.splits")
    unmatched = f"it does not match {paths.setting}"
    result = []
    matched = 0
    for row in rows:
        if found := paths.match(row.file):
            by_folder = not sure and _speaker_is_a_folder(found)
            result.append(with_values(row, found.groupdict(), sides.of(found), by_folder))
            matched += 1
        elif row.rejected or row.unused:
            result.append(row)
        else:
            result.append(row._replace(unused=unmatched))
    if not matched:
        present = [row.file for row in rows if not row.rejected]
        if present:
            raise paths.no_match(present)
    return result


def with_values(row: Recording, values: Values, side: str, by_folder: bool = False) -> Recording:
    """Return a row with the values of a path's wildcards, where its table gave none.

    `by_folder` says that the speaker among them is only a folder's name. The label, the speaker and
    the split are removed from `values`, and the rest become columns.
    """
    label = values.pop("label", "")
    speaker = values.pop("speaker", "")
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
    """Tell whether a match's `{speaker}` is the whole name of a folder."""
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
