"""Reads one of the user's tables, with or without a header."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from speechmill.corpus import columns, nemo_columns
from speechmill.corpus.columns import IGNORE, simplified
from speechmill.corpus.folder import Folder
from speechmill.corpus.header import TITLE_ROWS, Table, headerless, with_header
from speechmill.corpus.locate import locate
from speechmill.corpus.recording import MISSING, Recording
from speechmill.corpus.records import Faults, as_rows, holds_records, read_records
from speechmill.corpus.text import Row, table_rows
from speechmill.corpus.words import split_named
from speechmill.errors import Question, SpeechmillError
from speechmill.settings import CorpusSettings


def read_table(
    path: Path,
    folder: Folder,
    corpus: CorpusSettings,
    *,
    labelled: bool = True,
    bases: Sequence[Path] = (),
    also_from: Sequence[Path] = (),
    training_speakers: Collection[str] | None = None,
    rows: list[Row] | None = None,
    merged: bool = True,
) -> Iterator[Recording]:
    """The table's rows, whose paths start from one of `bases` or `also_from`.

    A table of test files comes with `training_speakers`. It needs none of the named columns.
    `rows` stand in for the file's own, where a program wrote them. With `merged`, a
    spreadsheet's blank cells may repeat those above them.
    """
    is_test, by_hand = training_speakers is not None, not (rows or holds_records(path.name))
    rows = rows or (table_rows(path) if by_hand else _record_rows(path, folder))
    if is_nemo := not by_hand and nemo_columns.FILE in rows[0][1]:
        corpus = nemo_columns.settings_for(rows[0][1], corpus)
    table = with_header(path, rows, corpus, labelled, is_test) or headerless(
        path, rows, folder, labelled
    )
    if not by_hand:
        table = _without_nameless_rows(path, table, folder)
    cells, roles = _columns_of(path, table), dict(table.roles)
    ignored = set(map(simplified, corpus.ignore_columns))
    headings = [heading or f"number {at + 1}" for at, heading in enumerate(table.header)]
    blank = [""] * len(cells[0])

    def column(role: str) -> list[str]:
        return cells[roles[role]] if role in roles else blank

    def unread() -> dict[str, list[str]]:
        spare = (at for at in range(len(cells)) if at not in roles.values())
        return {headings[at]: cells[at] for at in spare if simplified(headings[at]) not in ignored}

    if training_speakers is not None:
        if heading := "speaker" not in roles and columns.find_known_speakers(
            unread(), training_speakers
        ):
            roles["speaker"] = headings.index(heading)
    else:
        if heading := len(set(column("split"))) < 2 and columns.find_split(
            str(path), unread(), corpus.splits
        ):
            roles["split"] = headings.index(heading)
        columns.refuse_spans(str(path), unread(), column("file"))
        if not any(column("speaker")):
            labels = column("label") if "label" in roles else _folders(column("file"))
            columns.refuse_possible_speakers(str(path), unread(), labels)
    used = {at: role for role, at in roles.items()}
    folder.choices.columns[str(path)] = {
        heading: used.get(at, "") for at, heading in enumerate(table.header) if heading
    }

    speakers, splits = column("speaker"), column("split")
    if by_hand and merged:
        speakers = columns.unmerged(speakers, column("label"))
        splits = columns.unmerged_splits(splits)
    if (speakers, splits) != (column("speaker"), column("split")):
        folder.choices.notes.append(f"{path}: blank cells repeat the speaker or split above them")
    sides = {
        value: split_named(value) if is_test else _side(path, value, folder, corpus)
        for value in sorted(set(splits))
    }
    files = column("file")
    has_folders = any("/" in file or "\\" in file for file in files[:TITLE_ROWS])
    beside = [path.parent] * (has_folders or path.parent.is_relative_to(folder.root))
    found = locate(folder, files, bases or [folder.root, *beside, *also_from])
    recordings = (
        Recording(file or listed, label, speaker, sides[split], rejected=MISSING * (not file))
        for listed, file, label, speaker, split in zip(
            files, found, column("label"), speakers, splits, strict=True
        )
    )
    if is_nemo:
        return nemo_columns.with_spans(recordings, dict(zip(headings, cells, strict=True)))
    return recordings


def _record_rows(path: Path, folder: Folder) -> list[Row]:
    faults: Faults = []
    rows = as_rows(read_records(path, faults))
    if len(rows) < 2:  # or the recordings that it holds out might train
        place, reason = faults[0] if faults else ("", "it is empty")
        raise SpeechmillError(f"{path}{place}: {reason}")
    for place, reason in faults:
        folder.reject(_shown(path, folder) + place, reason)
    return rows


def _without_nameless_rows(path: Path, table: Table, folder: Folder) -> Table:
    file = table.roles["file"]
    for line in (line for line, cells in table.body if not cells[file]):
        folder.reject(f"{_shown(path, folder)}, line {line}", "damaged: it names no file")
    return table._replace(body=[row for row in table.body if row[1][file]])


def _shown(path: Path, folder: Folder) -> str:
    return str(path).removeprefix(f"{folder.root}/")


def _folders(files: Sequence[str]) -> list[str]:
    return [file.rpartition("/")[0] for file in files]


def _side(path: Path, value: str, folder: Folder, corpus: CorpusSettings) -> str:
    if (side := value and columns.split_of(value, corpus.splits)) is None:
        raise Question(
            f"{path}: the split column holds {value!r}; say what that is in corpus.splits, as in "
            f"{{{value!r}: test}}, with train, val, test or unused, {IGNORE}"
        )
    if value:
        folder.choices.splits[value] = side or "none"
    return side


def _columns_of(path: Path, table: Table) -> list[list[str]]:
    width, file = len(table.header), table.roles["file"]
    rows = []
    for line, cells in table.body:
        if cells == table.header:
            continue
        if len(cells) > width and any(cells[width:]):
            raise SpeechmillError(
                f"{path}, line {line}: {len(cells)} cells where {width} are expected; "
                "put quotes around a cell that holds the separator"
            )
        if len(cells) <= file or not cells[file]:
            raise SpeechmillError(f"{path}, line {line}: the row names no file")
        rows.append(cells if len(cells) >= width else cells + [""] * (width - len(cells)))
    return [[cells[at] for cells in rows] for at in range(width)]
