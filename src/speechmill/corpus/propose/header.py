"""Finds a table's header, and gives its columns the roles that their headings name."""

from collections.abc import Collection
from itertools import takewhile

from speechmill.config.settings import CorpusSettings
from speechmill.corpus.folder import Folder
from speechmill.corpus.locate import locate
from speechmill.corpus.questions import ask, line
from speechmill.corpus.suffixes import is_audio
from speechmill.corpus.tables.grid import FILE, Grid
from speechmill.corpus.tables.headings import HEADINGS, ID_HEADINGS, TITLE_ROWS
from speechmill.corpus.tables.table import TIMES, UNHEADED, Table
from speechmill.corpus.tables.text import Row
from speechmill.corpus.words import simplified
from speechmill.runtime.errors import SpeechmillError, first_few

ROLES = (*HEADINGS, *TIMES)
Candidates = dict[str, list[int]]  # the columns that could have each role, the likeliest first


def find_table(
    grid: Grid,
    folder: Folder,
    corpus: CorpusSettings,
    *,
    labelled: bool,
    binding: bool = True,
    passed_over: Collection[str] = (),
) -> Table:
    """Return the table in a grid. With `labelled`, one that has no header must give labels.

    With `binding`, it must have the columns that the config names. `passed_over` are headings, as
    `simplified` gives them, that have no role unless the config names them.
    """
    named = {role: name for role in ROLES if (name := getattr(corpus, f"{role}_column"))}
    if grid.rows and grid.rows[0][1][:1] == [FILE]:
        named["file"] = FILE
    taken = {*map(simplified, [*corpus.ignore_columns, *named.values()]), *passed_over}
    above_data = takewhile(lambda row: not any(map(is_audio, row[1])), grid.rows[:TITLE_ROWS])
    headers = {
        at: candidates
        for at, (_, cells) in enumerate(above_data)
        if (candidates := _candidates(cells, named, taken, binding))["file"]
        and ("file" in named or not labelled or sum(map(bool, cells)) > 1)
    }
    if not headers:
        if named and binding:
            wanted = ", ".join(f"corpus.{role}_column: {name}" for role, name in named.items())
            raise SpeechmillError(f"{grid.path}: found no header with a file column and {wanted}")
        return _without_header(grid, folder, labelled)

    at = max(headers, key=lambda at: sum(map(bool, headers[at].values())))
    (number, header), body, candidates = grid.rows[at], grid.rows[at + 1 :], headers[at]
    where = f"{grid.path}, line {number}" if number else str(grid.path)
    for role in named if binding else []:
        if role != "label" and not candidates[role]:
            raise no_column(where, role, header, named[role])
    roles = {role: own[0] for role, own in candidates.items() if own}
    if "file" not in named:
        roles["file"] = _file_column(where, header, roles["file"], body)
    _refuse_rival_labels(where, header, candidates["label"][:2], body)
    return _table(grid, header, roles, body, folder)


def no_column(where: str, role: str, header: list[str], named: str | None) -> SpeechmillError:
    """Return the question about a table that lacks the column for a role."""
    others = [h for h in header if h and h != FILE and simplified(h) not in HEADINGS["file"]]
    problem = f"{where}: no {named or role} column among {first_few(filter(None, header), 20)}"
    return ask(problem, {f"corpus.{role}_column": [*others, role][0]})


def _candidates(
    cells: list[str], named: dict[str, str], taken: set[str], binding: bool
) -> Candidates:
    """Return the columns that could have each role, if this row is the header."""
    headings = list(map(simplified, cells))
    found = {}
    for role in ROLES:
        names = [name for name in HEADINGS.get(role, []) if name not in taken]
        if role in named and (binding or simplified(named[role]) in headings):
            names = [simplified(named[role])]
        found[role] = [headings.index(name) for name in names if name in headings]
    if "file" not in named and all(headings[at] in ID_HEADINGS for at in found["file"]):
        spelt_out = [h for h in headings if h.endswith("filename") and h not in taken]
        found["file"] = [*map(headings.index, spelt_out), *found["file"]]
    return found


def _file_column(where: str, header: list[str], likeliest: int, body: list[Row]) -> int:
    """Prefer a column that names audio to one, such as an id, that only has a likely heading."""
    rivals = [heading for heading in header if heading.endswith("_file_name")]
    if len(rivals) > 1 and simplified(header[likeliest]) not in HEADINGS["file"]:
        problem = f"{where}: the file could be {first_few(rivals)}"
        raise ask(problem, {"corpus.file_column": rivals[0]})
    with_audio = [at for at, cell in enumerate(body[0][1] if body else []) if is_audio(cell)]
    return with_audio[0] if with_audio and likeliest not in with_audio else likeliest


def _refuse_rival_labels(where: str, header: list[str], rivals: list[int], body: list[Row]) -> None:
    """Two columns that could be the label are fine only if they sort the rows alike."""
    if len(rivals) < 2 or [simplified(header[at]) for at in rivals] == ["language", "dialect"]:
        return
    pairs = {tuple(cells[at] for at in rivals) for _, cells in body if len(cells) > max(rivals)}
    if any(len(set(column)) != len(pairs) for column in zip(*pairs, strict=True)):
        options = " or ".join(header[at] for at in sorted(rivals))
        problem = f"{where}: the label could be {options}"
        raise ask(problem, {"corpus.label_column": header[rivals[0]]})


def _without_header(grid: Grid, folder: Folder, labelled: bool) -> Table:
    """Whatever stands above the first row that names audio is a title or an unknown header."""
    for at, (number, cells) in enumerate(grid.rows[:TITLE_ROWS]):
        files = [i for i, cell in enumerate(cells) if is_audio(cell)]
        files = files or [i for i, cell in enumerate(cells) if cell and locate(folder, [cell])[0]]
        if not files:
            continue
        used = {i for _, later in grid.rows[at:] for i, cell in enumerate(later) if cell}
        others = sorted(used - {files[0]})
        above = grid.rows[at - 1][1] if at else []
        if labelled and len(others) > 1 and len(above) > max(used) and above[files[0]]:
            problem = f"{grid.path}: no heading is known to name the files"
            raise ask(problem, {"corpus.file_column": above[files[0]]})
        if labelled and len(others) != 1:
            names = iter(["label", "speaker", *(f"extra{i}" for i in used)])
            headings = ["file" if i == files[0] else next(names) for i in range(max(used) + 1)]
            raise ask(
                f"{grid.path}, line {number}: expected a file and a label, but the table has "
                f"{len(used)} column(s) and no known header",
                {"corpus.headings": headings},
            )
        roles = {"file": files[0]} | ({"label": others[0]} if labelled else {})
        return _table(grid, [""] * (max(used) + 1), roles, grid.rows[at:], folder)
    raise SpeechmillError(
        f"{grid.path}: none of its first rows names an audio file in {folder.root}; if a column "
        f"of its header does, set {line('corpus.file_column', 'its_heading')}"
    )


def _table(
    grid: Grid, header: list[str], roles: dict[str, int], body: list[Row], folder: Folder
) -> Table:
    """Turn rows into columns. A record that names no file is rejected; any other bad row stops."""
    width, file = len(header), roles["file"]
    rows, lines = [], []
    for number, cells in body:
        if cells == header:
            continue
        if len(cells) > width and any(cells[width:]):
            raise SpeechmillError(
                f"{grid.path}, line {number}: {len(cells)} cells where {width} are expected; "
                "put quotes around a cell that holds the separator"
            )
        if len(cells) > file and cells[file]:
            rows.append(cells if len(cells) >= width else cells + [""] * (width - len(cells)))
            lines.append(number)
        elif grid.records:
            folder.reject(
                f"{folder.relative(grid.path)}, line {number}", "damaged: it names no file"
            )
        else:
            raise SpeechmillError(f"{grid.path}, line {number}: the row names no file")
    columns, names = {}, []
    for at, heading in enumerate(header):
        names.append(heading if heading and heading not in columns else f"{UNHEADED}{at + 1}")
        cells = [row[at] for row in rows]
        if heading or any(cells) or at in roles.values():
            columns[names[at]] = cells
    records = [grid.records[number] for number in lines] if grid.records else None
    return Table(grid.path, columns, {role: names[at] for role, at in roles.items()}, records)
