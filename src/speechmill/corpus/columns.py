"""What a table's columns stand for, by their headings and by their values."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from speechmill.corpus.tree import answer_for
from speechmill.corpus.words import abbreviate_splits, split_named, words
from speechmill.errors import Question, first_few

ID_HEADINGS = ["uttid", "utterance", "name", "id"]
# Headings, without case, spaces or punctuation, from the likeliest to the least.
HEADINGS = {
    "file": "path filepath audiopath audiofilepath wavpath samplefilename filename file audiofile "
    "audiofilename wavfilename wavfile fname audio wav clip recording sample".split()
    + ID_HEADINGS,
    "label": "language label lang class locale languagename languagecode languageid langid "
    "dialect category target".split(),
    "speaker": [
        f"{who}{how}"
        for who in "speaker spk spkr client talker participant reader narrator informant".split()
        for how in ("", "id", "name", "no", "nr", "num", "number", "code", "idx", "index")
    ],
    "split": "split set subset partition".split(),
}
MAYBE_SPEAKER = re.compile(
    "speak|spk|talker|participant|subject|person|client|user|reader|voice|author|actor|"
    "contributor|narrator|informant|sprecher|locuteur|hablante|video|session|^who$|^[psu]id$"
)
MAYBE_SPLIT = re.compile("split|fold(?!er)|partition|subset|blind|unseen")
# Words of headings that describe a recording, and so name neither its speaker nor its split.
DESCRIPTIVE = frozenset(
    "accent accents age bit bitrate bits bytes channels codec comment comments confidence count "
    "date dialect domain dur duration emotion end ext extension female format frames freq "
    "frequency gender intent length licence license male ms native note notes offset phonemes "
    "prompt quality rate rating samplerate samples score sec seconds secs segment sentence sex "
    "size snr sr start text time timestamp topic transcript transcription translation txt "
    "variant votes word words year".split()
)
# These may name speakers only if each value keeps to one class.
CIRCUMSTANCES = {
    "city",
    "country",
    "device",
    "environment",
    "genre",
    "microphone",
    "region",
    "source",
}
TEXTS = {"sentence", "text", "transcript", "transcription"}
FEW_SPLITS = 12
IGNORE = "or list it in corpus.ignore_columns if it means nothing"
Columns = Mapping[str, Sequence[str]]  # each heading's cells


def simplified(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def is_descriptive(heading: str) -> bool:
    said = words(heading)
    names_speaker = MAYBE_SPEAKER.search(heading.casefold()) and said[-1:] in (["id"], ["name"])
    return not (names_speaker or DESCRIPTIVE.isdisjoint(said))


def find_split(table: str, unread: Columns, answers: Mapping[str, str]) -> str | None:
    """The column whose values name splits. Asks about one that only might."""
    certain = []
    for heading, cells in unread.items():
        values = set(cells) - {""}
        sides = [split_of(value, answers) for value in values] if len(values) <= FEW_SPLITS else []
        by_heading = MAYBE_SPLIT.search(simplified(heading)) or split_named(heading)
        if all(sides) and {"train", "test"} & set(sides) and max(map(len, values)) < 30:
            certain.append(heading)
        elif (
            (by_heading and len(values) + ("" in cells) > 1)
            or (any(sides) and not is_descriptive(heading))
            or (sides and {"train", "test"} & {value.casefold() for value in values})
            or (sides and abbreviate_splits(values))
        ):
            raise Question(
                f"{table}: the column {heading} ({first_few(sorted(values), 4)}) may hold the "
                f"split; name it in corpus.split_column and its values in corpus.splits, {IGNORE}"
            )
    if len({tuple(split_of(cell, answers) for cell in unread[name]) for name in certain}) > 1:
        raise Question(
            f"{table}: the split could be {' or '.join(certain)}; set corpus.split_column"
        )
    return certain[0] if certain else None


def split_of(value: str, answers: Mapping[str, str]) -> str | None:
    """None if the value is unknown, and "" if corpus.splits says that it means no split."""
    answer = answer_for(answers, value)
    return split_named(value) or None if answer is None else answer


def refuse_possible_speakers(table: str, unread: Columns, labels: Sequence[str]) -> None:
    """For a table that names no speakers in any column that is read."""
    texts = [cells for heading, cells in unread.items() if not TEXTS.isdisjoint(words(heading))]
    for heading, cells in unread.items():
        if is_descriptive(heading) or not _could_be_speakers(heading, cells, labels):
            continue
        if simplified(heading) != "id" or not any(_pair_off(cells, own, labels) for own in texts):
            raise Question(
                f"{table}: the column {heading} ({first_few(sorted(set(cells) - {''}), 3)}) may "
                f"name speakers; say so in corpus.speaker_column, {IGNORE}"
            )


def find_known_speakers(unread: Columns, speakers: Collection[str]) -> str | None:
    """The column of a test table that names training speakers, whatever it is headed."""
    for heading, cells in unread.items():
        numbering = simplified(heading) in ("id", "index", "no", "nr", "row")
        if not (numbering or is_descriptive(heading)) and any(
            cell.casefold() in speakers for cell in cells
        ):
            return heading
    return None


def unmerged(cells: list[str], *contexts: Sequence[str]) -> list[str]:
    """Fill the blanks below each value, if values stand only once, as merged cells export."""
    if not (cells and cells[0] and "" in cells):
        return cells
    named = [row for row in zip(cells, *contexts, strict=True) if row[0]]
    if len(set(named)) < 0.9 * len(named):
        return cells
    last = ""
    return [last := cell or last for cell in cells]


def unmerged_splits(cells: list[str]) -> list[str]:
    """Likewise. A column that marks only the held-out rows, or marks them one by one, is left."""
    named = [at for at, cell in enumerate(cells) if cell]
    adjacent = any(cells[a] == cells[b] for a, b in pairwise(named) if b == a + 1)
    if adjacent or "train" not in map(split_named, set(cells)):
        return cells
    return unmerged(cells, list(map(str, range(len(cells)))))


def refuse_spans(table: str, unread: Columns, files: Sequence[str]) -> None:
    """Rows that differ in nothing that is read would be taken for one."""
    starts = [heading for heading in unread if {"start", "begin", "offset"} & set(words(heading))]
    if starts and len(set(zip(files, unread[starts[0]], strict=True))) > len(set(files)):
        raise Question(
            f"{table}: the column {starts[0]} gives parts of files, which are read only from "
            "Kaldi's, Lhotse's and NeMo's lists; to use each file whole, list it in "
            "corpus.ignore_columns"
        )


def _pair_off(ids: Sequence[str], texts: Sequence[str], labels: Sequence[str]) -> bool:
    """Whether each id stands for one sentence in each class, as in FLEURS."""
    both = set(zip(ids, texts, labels, strict=True))
    return all(len(set(zip(own, labels, strict=True))) > 0.99 * len(both) for own in (ids, texts))


def _could_be_speakers(heading: str, cells: Sequence[str], labels: Sequence[str]) -> bool:
    rows = [row for row in zip(unmerged(list(cells), labels), labels, strict=True) if row[0]]
    values = {value for value, _ in rows}
    if not 1 < len(values) < len(rows):
        return False
    if MAYBE_SPEAKER.search(simplified(heading)):
        return True
    if len(values) > 0.75 * len(rows) or any(re.fullmatch(r"-?\d*[.,]\d+", v) for v in values):
        return False
    # Most speakers keep to one language. Those who do not are known by being many, and named.
    within_classes = len(set(rows)) < 1.1 * len(values)
    if within_classes:
        return len(values) > len(set(labels))
    numbers = all(value.isdigit() for value in values)
    if not CIRCUMSTANCES.isdisjoint(words(heading)):
        return False
    return len(values) > 3 and (not numbers or "id" in words(heading))
