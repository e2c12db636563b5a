"""Judges a table's columns by their values: the split, speakers, and merged cells.

The `unread` columns are those to which neither their headings nor the config gave a role.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise

from speechmill.corpus.questions import ask
from speechmill.corpus.sides import ABBREVIATION, Splits, likely_side, split_named
from speechmill.corpus.words import simplified, words
from speechmill.runtime.errors import Question, first_few

MAYBE_SPEAKER = re.compile(
    "speak|spk|talker|participant|subject|person|client|user|reader|voice|author|actor|"
    "contributor|narrator|informant|sprecher|locuteur|hablante|video|session|^who$|^[psu]id$"
)
MAYBE_SPLIT = re.compile("split|fold(?!er)|partition|subset|blind|unseen")
YES = {"1", "t", "true", "x", "y", "yes"}
# Words of headings that describe a recording, and so name neither its speaker nor its split.
DESCRIPTIVE = frozenset(
    "accent accents age begin bit bitrate bits bytes channels codec comment comments confidence "
    "count date dialect domain dur duration emotion end ext extension female format frames freq "
    "frequency gender intent length letters licence license male ms native note notes offset "
    "onset phonemes prompt quality rate rating samplerate samples score sec seconds secs segment "
    "sentence sex size snr sr start stop text time timestamp topic transcript transcription "
    "translation txt variant votes word words wrd year".split()
)
# These may name speakers only if each value keeps to one class.
CIRCUMSTANCES = set("city country device environment genre microphone region source".split())
TEXTS = {"sentence", "text", "transcript", "transcription"}
FEW_SPLITS = 12  # a column with more values than this is not taken for the split by its values
ENOUGH_TO_HEAR = 60  # rows that it takes to judge a column of speakers by the sound
LONGEST_NAME = 300  # characters in the name of a speaker or a split
Columns = Mapping[str, Sequence[str]]  # each heading's cells


def is_descriptive(heading: str) -> bool:
    """Tell whether a heading, such as `gender`, describes a recording, and so names no speaker."""
    said = words(heading)
    if MAYBE_SPEAKER.search(heading.casefold()) and said[-1:] in (["id"], ["name"]):
        return False
    return not DESCRIPTIVE.isdisjoint(said)


def abbreviate_splits(names: Collection[str]) -> bool:
    """Tell whether names such as tr05, dt05 and et05, taken together, may be splits."""
    matches = list(map(ABBREVIATION.fullmatch, names))
    starts = {found[1].lower() for found in matches if found}
    return all(matches) and "tr" in starts and len(starts) > 1


def find_split(table: str, unread: Columns, splits: Splits) -> str | None:
    """Return the column whose values name splits. Asks about one that only might."""
    certain = []
    for heading, cells in unread.items():
        values = set(cells) - {""}
        sides: list[str | None] = []  # stays empty if the values are too many or too long
        if len(values) <= FEW_SPLITS and all(len(value) <= LONGEST_NAME for value in values):
            sides = list(map(splits.side_of, values))
        heading_hints = MAYBE_SPLIT.search(simplified(heading)) or split_named(heading)
        if all(sides) and {"train", "test"} & set(sides) and max(map(len, values)) < 30:
            certain.append(heading)
        elif (
            (heading_hints and len(set(cells)) > 1)
            or (any(sides) and not is_descriptive(heading))
            or (sides and {"train", "test"} & {value.casefold() for value in values})
            or (sides and abbreviate_splits(values))
        ):
            shown = first_few(sorted(values), 4)
            answers = {"corpus.split_column": heading, "corpus.ignore_columns": [heading]}
            raise ask(f"{table}: the column {heading} ({shown}) may hold the split", answers)
    different_splits = {tuple(map(splits.side_of, unread[heading])) for heading in certain}
    if len(different_splits) > 1:
        problem = f"{table}: the split could be {' or '.join(certain)}"
        raise ask(problem, {"corpus.split_column": certain[0]})
    return certain[0] if certain else None


def likely_sides(heading: str, values: Sequence[str], *, has_others: bool) -> dict[str, str]:
    """Return what a split column's unknown values may stand for, to offer in a question.

    `has_others` says that some of its values are known.
    """
    if side := split_named(heading):  # as in is_test
        other = "test" if side == "train" else "train"
        return {value: side if value.casefold() in YES else other for value in values}
    sides = {value: likely_side(value, "train") for value in values}
    if not has_others and len(values) > 1 and set(sides.values()) == {"train"}:
        sides[values[-1]] = "test"  # such as the last of some folds
    return sides


def possible_speakers(table: str, unread: Columns, labels: Sequence[str]) -> list[str]:
    """Return the columns that look like speakers, for the sound to judge.

    Asks at once if the table is too small for that, or the column's cells are merged.
    """
    texts = [cells for heading, cells in unread.items() if not TEXTS.isdisjoint(words(heading))]
    found = []
    for heading, cells in unread.items():
        if is_descriptive(heading) or not _could_be_speakers(heading, cells, labels):
            continue
        is_id = simplified(heading) == "id"
        if is_id and any(_are_sentence_ids(cells, column, labels) for column in texts):
            continue
        if len(cells) < ENOUGH_TO_HEAR or unmerged(list(cells), labels) != list(cells):
            raise ask_about_speakers(f"{table}: ", heading, cells)
        found.append(heading)
    return found


def ask_about_speakers(where: str, heading: str, cells: Iterable[str]) -> Question:
    """Return the question whether a column names speakers. Its text starts with `where`."""
    shown = first_few(sorted(set(cells) - {""}), 3)
    answers = {"corpus.speaker_column": heading, "corpus.ignore_columns": [heading]}
    return ask(f"{where}the column {heading} ({shown}) may name speakers", answers)


def find_known_speakers(unread: Columns, speakers: Collection[str]) -> str | None:
    """Return the column of a test table that names training speakers, whatever it is headed."""
    for heading, cells in unread.items():
        numbers_rows = simplified(heading) in ("id", "index", "no", "nr", "row")
        names_a_speaker = any(cell.casefold() in speakers for cell in cells)
        if names_a_speaker and not (numbers_rows or is_descriptive(heading)):
            return heading
    return None


def unmerged(cells: list[str], contexts: Sequence[object]) -> list[str]:
    """Return a column with each blank filled from above, if it looks like merged cells.

    A spreadsheet exports merged cells as one value with blanks below it, so hardly any value
    repeats. `contexts` has one item for each row, such as its label: a value that stands again in
    another context is no repeat.
    """
    if not (cells and cells[0] and "" in cells):
        return cells
    named = [(cell, context) for cell, context in zip(cells, contexts, strict=True) if cell]
    if len(set(named)) < 0.9 * len(named):
        return cells
    filled = cells[:1]
    for cell in cells[1:]:
        filled.append(cell or filled[-1])
    return filled


def unmerged_splits(cells: list[str]) -> list[str]:
    """Return a split column with its merged cells filled.

    A column that marks only the held-out rows, or repeats its value in each row, is left as it is.
    """
    repeats = any(above and above == below for above, below in pairwise(cells))
    if repeats or "train" not in map(split_named, set(cells)):
        return cells
    return unmerged(cells, range(len(cells)))  # a context for each row, so any value may recur


def _are_sentence_ids(ids: Sequence[str], texts: Sequence[str], labels: Sequence[str]) -> bool:
    """Tell whether each id stands for one sentence in each class, as in FLEURS."""
    combinations = len(set(zip(ids, texts, labels, strict=True)))
    return all(
        len(set(zip(column, labels, strict=True))) > 0.99 * combinations for column in (ids, texts)
    )


def _could_be_speakers(heading: str, cells: Sequence[str], labels: Sequence[str]) -> bool:
    """Tell whether a column's values repeat as speakers do, or its heading hints at speakers."""
    filled = unmerged(list(cells), labels)
    rows = [(cell, label) for cell, label in zip(filled, labels, strict=True) if cell]
    values = {value for value, _ in rows}
    if not 1 < len(values) < len(rows) or max(map(len, values)) > LONGEST_NAME:
        return False
    if MAYBE_SPEAKER.search(simplified(heading)):
        return True
    if len(values) > 0.75 * len(rows):
        return False
    if any(re.fullmatch(r"-?\d*[.,]\d+", value) for value in values):  # a decimal fraction
        return False
    # Most speakers keep to one language. Those who do not are known by being many, and named.
    within_classes = len(set(rows)) < 1.1 * len(values)
    if within_classes:
        return len(values) > len(set(labels))
    if not CIRCUMSTANCES.isdisjoint(words(heading)):
        return False
    are_numbers = all(value.isdigit() for value in values)
    return len(values) > 3 and (not are_numbers or "id" in words(heading))
