"""Finds a table's header, and which of its columns has which role."""

from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from speechmill.corpus.columns import HEADINGS, ID_HEADINGS, simplified
from speechmill.corpus.folder import Folder
from speechmill.corpus.locate import locate
from speechmill.corpus.suffixes import is_audio
from speechmill.corpus.text import Row
from speechmill.errors import Question, SpeechmillError, first_few
from speechmill.settings import CorpusSettings

TITLE_ROWS = 20


class Table(NamedTuple):
    header: list[str]
    roles: dict[str, int]  # the position of the file column, and of the others that are known
    body: list[Row]


def with_header(
    path: Path, rows: list[Row], corpus: CorpusSettings, labelled: bool, is_test: bool
) -> Table | None:
    chosen = {role: getattr(corpus, f"{role}_column") for role in HEADINGS}
    taken = set(map(simplified, [*corpus.ignore_columns, *filter(None, chosen.values())]))
    usual = {role: [name for name in HEADINGS[role] if name not in taken] for role in HEADINGS}
    above_data = takewhile(lambda row: not any(map(is_audio, row[1])), rows[:TITLE_ROWS])
    candidates = []
    for at, (_, cells) in enumerate(above_data):
        simple = [simplified(cell) for cell in cells]
        found = {}
        for role, name in chosen.items():
            exact = [simplified(name)] if name and simplified(name) in simple else []
            guessed = [] if name and not is_test else [h for h in usual[role] if h in simple]
            found[role] = exact or guessed
        if not chosen["file"] and set(found["file"]) <= set(ID_HEADINGS):
            found["file"][:0] = [h for h in simple if h.endswith("filename") and h not in taken]
        if found["file"] and not (labelled and sum(map(bool, cells)) < 2):
            candidates.append((sum(map(bool, found.values())), at, simple, found))
    if candidates:
        _, at, simple, found = max(candidates, key=lambda candidate: candidate[0])
        line, cells = rows[at]
        where = f"{path}, line {line}"
        for role in HEADINGS:
            needed = labelled if role == "label" else chosen[role] and not is_test
            if needed and not found[role]:
                raise Question(
                    f"{where}: no {chosen[role] or role} column among {', '.join(cells)}; "
                    f"name it in corpus.{role}_column"
                )
        if len(rivals := [h for h in cells if h.endswith("_file_name")]) > 1 and not (
            chosen["file"] or found["file"][0] in HEADINGS["file"]
        ):
            raise Question(
                f"{where}: the file could be {first_few(rivals)}; set corpus.file_column"
            )
        _refuse_rival_labels(where, simple, found["label"][:2], rows[at + 1 :])
        roles = {role: simple.index(names[0]) for role, names in found.items() if names}
        first = rows[at + 1][1] if at + 1 < len(rows) else []
        named = [number for number, cell in enumerate(first) if is_audio(cell)]
        if named and roles["file"] not in named and not chosen["file"]:
            roles["file"] = named[0]  # an id is only the next best thing
        return Table(cells, roles, rows[at + 1 :])
    given = [f"corpus.{role}_column: {name}" for role, name in chosen.items() if name]
    if given and not is_test:
        raise SpeechmillError(f"{path}: found no header with a file column and {', '.join(given)}")
    return None


def _refuse_rival_labels(where: str, header: list[str], names: list[str], body: list[Row]) -> None:
    """Two columns that could be the label are fine only if they sort the rows alike."""
    rivals = [at for at, heading in enumerate(header) if heading in names]
    if len(rivals) < 2 or names == ["language", "dialect"]:
        return
    pairs = {tuple(cells[at] for at in rivals) for _, cells in body if len(cells) > rivals[-1]}
    if any(len(set(column)) != len(pairs) for column in zip(*pairs, strict=True)):
        options = " or ".join(header[at] for at in rivals)
        raise Question(f"{where}: the label could be {options}; set corpus.label_column")


def headerless(path: Path, rows: list[Row], folder: Folder, labelled: bool) -> Table:
    """Whatever stands above the first row that names audio is a title or an unknown header."""
    for at, (line, cells) in enumerate(rows[:TITLE_ROWS]):
        files = [i for i, cell in enumerate(cells) if is_audio(cell)]
        files = files or [i for i, cell in enumerate(cells) if cell and locate(folder, [cell])[0]]
        if not files:
            continue
        used = {i for _, later in rows[at:] for i, cell in enumerate(later) if cell}
        others = sorted(used - {files[0]})
        if labelled and len(others) != 1:
            raise Question(
                f"{path}, line {line}: expected a file and a label, but the table has "
                f"{len(used)} column(s) and no known header; head them file, label and speaker, "
                "or set corpus.file_column and corpus.label_column"
            )
        roles = {"file": files[0]} | ({"label": others[0]} if labelled else {})
        return Table([""] * (max(used) + 1), roles, rows[at:])
    raise SpeechmillError(f"{path}: none of its first rows names an audio file in {folder.root}")
