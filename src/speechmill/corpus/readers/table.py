"""A label table, with or without a header."""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from speechmill.corpus.folder import Folder, is_audio
from speechmill.corpus.recording import SPLIT_WORDS, Recording
from speechmill.corpus.text import Row, table_rows
from speechmill.errors import SpeechmillError
from speechmill.settings import CorpusSettings

# Headings, without case, spaces or punctuation, from the likeliest to the least.
HEADINGS = {
    "file": "path filepath audiopath audiofilepath wavpath samplefilename filename file audiofile "
    "fname audio wav clip recording sample uttid utterance name id",
    "label": "language label lang class locale languagename languagecode languageid langid "
    "dialect category target",
    "speaker": "speaker speakerid speakername clientid spk spkid talker",
    "split": "split set subset partition",
}
TITLE_ROWS = 20
Columns = dict[str, int]


def recognises(folder: Folder, corpus: CorpusSettings) -> bool:
    return corpus.labels is not None


def read(folder: Folder, corpus: CorpusSettings) -> Iterator[Recording]:
    assert corpus.labels is not None
    return read_table(Path(corpus.labels), folder, corpus)


def read_table(
    path: Path, folder: Folder, corpus: CorpusSettings, *, labelled: bool = True, prefix: str = ""
) -> Iterator[Recording]:
    """The table's rows. `prefix` is the subfolder that its file names start from."""
    rows = table_rows(path)
    header, columns, body = _with_header(path, rows, corpus, labelled) or _headerless(
        path, rows, folder, labelled
    )
    width = len(header) or max(columns.values()) + 1
    picks = [columns.get(role, -1) for role in HEADINGS]
    for line, cells in body:
        if cells == header:
            continue
        if len(cells) > width and any(cells[width:]):
            raise SpeechmillError(
                f"{path}, line {line}: {len(cells)} cells where {width} are expected; "
                "put quotes around a cell that holds the separator"
            )
        file, label, speaker, split = [cells[i] if 0 <= i < len(cells) else "" for i in picks]
        if not file:
            raise SpeechmillError(f"{path}, line {line}: the row names no file")
        if split and split.lower() not in SPLIT_WORDS:
            raise SpeechmillError(
                f"{path}, line {line}: the split is {split!r}, not train, val, dev or test"
            )
        found = folder.find(prefix + file, beside=path.parent)
        yield Recording(found or prefix + file, label, speaker, SPLIT_WORDS.get(split.lower(), ""))


def _simplified(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _with_header(
    path: Path, rows: list[Row], corpus: CorpusSettings, labelled: bool
) -> tuple[list[str], Columns, list[Row]] | None:
    chosen = {role: getattr(corpus, f"{role}_column") for role in HEADINGS}
    wanted = {
        role: [_simplified(chosen[role])] if chosen[role] else usual.split()
        for role, usual in HEADINGS.items()
    }
    above_data = takewhile(lambda row: not any(map(is_audio, row[1])), rows[:TITLE_ROWS])
    candidates = []
    for at, (_, cells) in enumerate(above_data):
        simple = [_simplified(cell) for cell in cells]
        found = {role: [name for name in wanted[role] if name in simple] for role in HEADINGS}
        if found["file"] and not (labelled and sum(map(bool, cells)) < 2):
            candidates.append((sum(map(bool, found.values())), at, simple, found))
    if candidates:
        _, at, simple, found = max(candidates, key=lambda candidate: candidate[0])
        line, cells = rows[at]
        where = f"{path}, line {line}"
        for role in HEADINGS:
            if not found[role] and (chosen[role] or (role == "label" and labelled)):
                raise SpeechmillError(
                    f"{where}: no {chosen[role] or role} column among {', '.join(cells)}; "
                    f"name it in corpus.{role}_column"
                )
        _refuse_rival_labels(where, simple, found["label"][:2], rows[at + 1 :])
        columns = {role: simple.index(names[0]) for role, names in found.items() if names}
        return cells, columns, rows[at + 1 :]
    if named := [f"corpus.{role}_column: {name}" for role, name in chosen.items() if name]:
        raise SpeechmillError(f"{path}: found no header with a file column and {', '.join(named)}")
    return None


def _refuse_rival_labels(where: str, header: list[str], names: list[str], body: list[Row]) -> None:
    """Two columns that could be the label are fine only if they sort the rows alike."""
    rivals = [at for at, heading in enumerate(header) if heading in names]
    if len(rivals) < 2 or names == ["language", "dialect"]:
        return
    pairs = {tuple(cells[at] for at in rivals) for _, cells in body if len(cells) > rivals[-1]}
    if any(len(set(column)) != len(pairs) for column in zip(*pairs, strict=True)):
        options = " or ".join(header[at] for at in rivals)
        raise SpeechmillError(f"{where}: the label could be {options}; set corpus.label_column")


def _headerless(
    path: Path, rows: list[Row], folder: Folder, labelled: bool
) -> tuple[list[str], Columns, list[Row]]:
    """Whatever stands above the first row that names audio is a title or an unknown header."""
    for at, (line, cells) in enumerate(rows[:TITLE_ROWS]):
        files = [i for i, cell in enumerate(cells) if is_audio(cell)]
        files = files or [i for i, cell in enumerate(cells) if cell and folder.find(cell)]
        if not files:
            continue
        used = {i for _, later in rows[at:] for i, cell in enumerate(later) if cell}
        others = sorted(used - {files[0]})
        if not labelled:
            return [""] * (max(used) + 1), {"file": files[0]}, rows[at:]
        if len(others) != 1:
            raise SpeechmillError(
                f"{path}, line {line}: expected a file and a label, but the table has "
                f"{len(used)} column(s) and no known header; head them file, label and speaker, "
                "or set corpus.file_column and corpus.label_column"
            )
        return [], {"file": files[0], "label": others[0]}, rows[at:]
    raise SpeechmillError(f"{path}: none of its first rows names an audio file in {folder.root}")
