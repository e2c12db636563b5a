"""Judges a table's other columns by their values: the split, speakers, and merged cells."""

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
FEW_SPLITS = 12
ENOUGH_TO_HEAR = 60  # rows
LONGEST_NAME = 300  # characters
Columns = Mapping[str, Sequence[str]]  # each heading's cells


def is_descriptive(heading: str) -> bool:
    said = words(heading)
    names_speaker = MAYBE_SPEAKER.search(heading.casefold()) and said[-1:] in (["id"], ["name"])
    return not (names_speaker or DESCRIPTIVE.isdisjoint(said))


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
        is_short = len(values) <= FEW_SPLITS and all(len(v) <= LONGEST_NAME for v in values)
        sides = list(map(splits.side_of, values)) if is_short else []
        by_heading = MAYBE_SPLIT.search(simplified(heading)) or split_named(heading)
        if all(sides) and {"train", "test"} & set(sides) and max(map(len, values)) < 30:
            certain.append(heading)
        elif (
            (by_heading and len(set(cells)) > 1)
            or (any(sides) and not is_descriptive(heading))
            or (sides and {"train", "test"} & {value.casefold() for value in values})
            or (sides and abbreviate_splits(values))
        ):
            shown = first_few(sorted(values), 4)
            answers = {"corpus.split_column": heading, "corpus.ignore_columns": [heading]}
            raise ask(f"{table}: the column {heading} ({shown}) may hold the split", answers)
    if len({tuple(map(splits.side_of, unread[heading])) for heading in certain}) > 1:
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
        if simplified(heading) == "id" and any(_pair_off(cells, own, labels) for own in texts):
            continue
        if len(cells) < ENOUGH_TO_HEAR or unmerged(list(cells), labels) != list(cells):
            raise ask_about_speakers(f"{table}: ", heading, cells)
        found.append(heading)
    return found


def ask_about_speakers(where: str, heading: str, cells: Iterable[str]) -> Question:
    shown = first_few(sorted(set(cells) - {""}), 3)
    answers = {"corpus.speaker_column": heading, "corpus.ignore_columns": [heading]}
    return ask(f"{where}the column {heading} ({shown}) may name speakers", answers)


def find_known_speakers(unread: Columns, speakers: Collection[str]) -> str | None:
    """Return the column of a test table that names training speakers, whatever it is headed."""
    for heading, cells in unread.items():
        numbers_rows = simplified(heading) in ("id", "index", "no", "nr", "row")
        names_one = any(cell.casefold() in speakers for cell in cells)
        if names_one and not (numbers_rows or is_descriptive(heading)):
            return heading
    return None


def unmerged(cells: list[str], contexts: Sequence[object]) -> list[str]:
    """Fill the blanks below each value, if values stand only once, as merged cells export.

    A value may stand again in another of the rows' `contexts`.
    """
    if not (cells and cells[0] and "" in cells):
        return cells
    named = [row for row in zip(cells, contexts, strict=True) if row[0]]
    if len(set(named)) < 0.9 * len(named):
        return cells
    filled = cells[:1]
    for cell in cells[1:]:
        filled.append(cell or filled[-1])
    return filled


def unmerged_splits(cells: list[str]) -> list[str]:
    """Fill a split's merged cells. A column that marks only held-out rows, or each, is left."""
    adjacent = any(above and above == below for above, below in pairwise(cells))
    if adjacent or "train" not in map(split_named, set(cells)):
        return cells
    return unmerged(cells, range(len(cells)))


def _pair_off(ids: Sequence[str], texts: Sequence[str], labels: Sequence[str]) -> bool:
    """Tell whether each id stands for one sentence in each class, as in FLEURS."""
    both = set(zip(ids, texts, labels, strict=True))
    return all(len(set(zip(own, labels, strict=True))) > 0.99 * len(both) for own in (ids, texts))


def _could_be_speakers(heading: str, cells: Sequence[str], labels: Sequence[str]) -> bool:
    rows = [row for row in zip(unmerged(list(cells), labels), labels, strict=True) if row[0]]
    values = {value for value, _ in rows}
    if not 1 < len(values) < len(rows) or max(map(len, values)) > LONGEST_NAME:
        return False
    if MAYBE_SPEAKER.search(simplified(heading)):
        return True
    if len(values) > 0.75 * len(rows) or any(re.fullmatch(r"-?\d*[.,]\d+", v) for v in values):
        return False
    # Most speakers keep to one language. Those who do not are known by being many, and named.
    within_classes = len(set(rows)) < 1.1 * len(values)
    if within_classes:
        return len(values) > len(set(labels))
    if not CIRCUMSTANCES.isdisjoint(words(heading)):
        return False
    numbers = all(value.isdigit() for value in values)
    return len(values) > 3 and (not numbers or "id" in words(heading))
