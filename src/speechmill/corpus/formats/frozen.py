"""The `clips.csv` of an earlier run, given back as the labels to repeat its split."""

from collections.abc import Mapping

from speechmill.corpus.clips import PARTS, Clip
from speechmill.corpus.folder import Folder
from speechmill.corpus.locate import locate
from speechmill.corpus.recording import MISSING, NO_COLUMNS, Recording
from speechmill.corpus.tables.grid import Grid
from speechmill.corpus.tables.headings import TITLE_ROWS
from speechmill.corpus.tables.spans import span_of
from speechmill.corpus.words import simplified
from speechmill.runtime.errors import SpeechmillError, UnusableAudio
from speechmill.runtime.files import from_text

OURS = {simplified(name): name for name in Clip._fields}  # the columns that speechmill writes
NEEDED = {"clip", "file", "start", "seconds", "label", "split", "given_split", "file_hash"}
Cells = dict[str, str]


def is_clip_table(grid: Grid) -> bool:
    """Tell whether a table has the columns of a `clips.csv`."""
    return _header_at(grid) is not None


def read_clip_table(grid: Grid, roots: Mapping[str, Folder]) -> list[Recording]:
    """Return a recording for each clip. `roots` has the folder `audio`, and any `test_audio`."""
    at = _header_at(grid) or 0
    header = _headings(grid.rows[at][1])
    blanks = dict.fromkeys([*Clip._fields, *header], "")
    table = []
    for line, texts in grid.rows[at + 1 :]:
        cells = blanks | dict(zip(header, map(from_text, texts), strict=False))
        cells["split"] = cells["split"].casefold()
        cells["given_split"] = cells["given_split"].casefold()
        if cells["split"] not in (*PARTS, "unused"):
            raise SpeechmillError(
                f"{grid.path}, line {line}: the split should be train, val, test or unused"
            )
        table.append(cells)

    rows: list[Recording] = []
    if "test_audio" in roots:
        rows, table = _in_test_folder(table, roots["test_audio"])
    _refuse_namesakes(grid, table)
    files = locate(roots["audio"], [cells["file"] for cells in table])
    rows += map(_recording, table, files, strict=True)
    lengths = (row.span[1] - row.span[0] for row in rows if row.span and row.span[1])
    roots["audio"].longest_exported = max(lengths, default=0)
    return rows


def _in_test_folder(table: list[Cells], folder: Folder) -> tuple[list[Recording], list[Cells]]:
    """Return the corpus's own test clips that lie in its test folder, and all the other rows."""
    own_test = [cells for cells in table if cells["given_split"] == "test"]
    others = [cells for cells in table if cells["given_split"] != "test"]
    files = locate(folder, [cells["file"] for cells in own_test])
    rows = []
    for cells, file in zip(own_test, files, strict=True):
        if file:
            rows.append(_recording(cells, file)._replace(root="test_audio"))
        else:
            others.append(cells)
    return rows, others


def _header_at(grid: Grid) -> int | None:
    """Return the index of the row that has the headings of a `clips.csv`, or None."""
    for at, (_, cells) in enumerate(grid.rows[:TITLE_ROWS]):
        if NEEDED.issubset(_headings(cells)):
            return at
    return None


def _headings(cells: list[str]) -> list[str]:
    """Return a row's cells as headings, with speechmill's columns in their usual spelling."""
    return [OURS.get(simplified(cell), cell) for cell in cells]


def _refuse_namesakes(grid: Grid, rows: list[Cells]) -> None:
    """Raise if one path stands for both a test file and a different file.

    A test file in a folder of its own may have the path of a training file.
    """
    hashes = {row["file"]: row["file_hash"] for row in rows if row["given_split"] != "test"}
    for row in rows:
        if row["given_split"] == "test" and hashes.get(row["file"]) not in (None, row["file_hash"]):
            raise SpeechmillError(
                f"{grid.path}: {row['file']} stands for a test file and for another; "
                "set corpus.test_audio as it was in the run that made this table"
            )


def _recording(cells: Cells, file: str | None) -> Recording:
    """Return the recording for a row of the table. `file` is None if it was not found."""
    side = cells["split"]
    # An inferred source stays one, so that intervals still count it once.
    is_source = "source" in cells["tied_by"] and not cells["speaker"]
    user_columns = {name: text for name, text in cells.items() if name and name not in Clip._fields}
    row = Recording(
        file or cells["file"],
        cells["label"],
        speaker=cells["group"] if is_source else cells["speaker"],
        speaker_guessed=is_source or cells["speaker_guessed"] == "1",
        split="" if side == "unused" else side,
        name=cells["clip"],
        origin=cells["file_hash"],
        columns=user_columns or NO_COLUMNS,
    )
    if side == "unused":
        return row._replace(unused=cells["reason"] or "unused in the frozen split")
    try:
        span = span_of(cells["start"], duration=cells["seconds"])
    except UnusableAudio as reason:
        return row._replace(rejected=str(reason))
    return row._replace(span=span, rejected="" if file else MISSING)
