"""Finds a table's header, and gives its columns the roles that their headings name."""

from collections.abc import Collection

from speechmill.config.settings import CorpusSettings
from speechmill.corpus.folder import Folder
from speechmill.corpus.locate import locate
from speechmill.corpus.model_labels import marking_column
from speechmill.corpus.questions import ask, line
from speechmill.corpus.suffixes import is_audio
from speechmill.corpus.tables.grid import FILE, Grid
from speechmill.corpus.tables.headings import HEADINGS, ID_HEADINGS, TITLE_ROWS
from speechmill.corpus.tables.table import TIMES, UNHEADED, Table
from speechmill.corpus.tables.text import Row, filled_count
from speechmill.corpus.words import simplified
from speechmill.runtime.errors import SpeechmillError, first_few
from speechmill.runtime.files import from_text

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
    named = _named_columns(grid, corpus)
    taken = {*map(simplified, [*corpus.ignore_columns, *named.values()]), *passed_over}
    headers: dict[int, Candidates] = {}  # for each row that could be the header
    for at, (_, cells) in enumerate(grid.rows[:TITLE_ROWS]):
        if any(map(is_audio, cells)):  # the data has begun
            break
        candidates = _candidates(cells, named, taken, binding)
        is_wide_enough = "file" in named or not labelled or filled_count(cells) > 1
        if candidates["file"] and is_wide_enough:
            headers[at] = candidates
    if not headers:
        if named and binding:
            wanted = ", ".join(f"corpus.{role}_column: {name}" for role, name in named.items())
            raise SpeechmillError(f"{grid.path}: found no header with a file column and {wanted}")
        return _without_header(grid, folder, labelled)

    header_at = max(headers, key=lambda at: len(_likeliest_columns(headers[at])))
    number, header = grid.rows[header_at]
    body = grid.rows[header_at + 1 :]
    candidates = headers[header_at]
    # A header that was made up, as for JSON records, has the line number 0.
    where = f"{grid.path}, line {number}" if number else str(grid.path)
    if binding:
        for role in named:
            if role != "label" and not candidates[role]:
                raise no_column(where, role, header, named[role])
    roles = _likeliest_columns(candidates)
    if "file" not in named:
        roles["file"] = _file_column(where, header, roles["file"], body)
    _refuse_rival_labels(where, header, candidates["label"][:2], body)
    if marking_column(header):  # `label` guards names that a spreadsheet would run
        body = [(line, list(map(from_text, cells))) for line, cells in body]
    return _table(grid, header, roles, body, folder)


def no_column(where: str, role: str, header: list[str], named: str | None) -> SpeechmillError:
    """Return the question about a table that lacks the column for a role."""
    headings = [heading for heading in header if heading]
    others = (
        heading
        for heading in headings
        if heading != FILE and simplified(heading) not in HEADINGS["file"]
    )
    problem = f"{where}: no {named or role} column among {first_few(headings, 20)}"
    return ask(problem, {f"corpus.{role}_column": next(others, role)})


def _named_columns(grid: Grid, corpus: CorpusSettings) -> dict[str, str]:
    """Return the heading for each role that the config names, or that an adapter has fixed."""
    named = {}
    for role in ROLES:
        if heading := getattr(corpus, f"{role}_column"):
            named[role] = heading
    if grid.rows:
        _, first_row = grid.rows[0]
        if first_row[:1] == [FILE]:
            named["file"] = FILE
    return named


def _likeliest_columns(candidates: Candidates) -> dict[str, int]:
    """Return the position of the likeliest column for each role that has any."""
    return {role: positions[0] for role, positions in candidates.items() if positions}


def _candidates(
    cells: list[str], named: dict[str, str], taken: set[str], binding: bool
) -> Candidates:
    """Return the columns that could have each role, if this row is the header.

    `named` has the headings that the config gives to roles. No other role may have a `taken` one.
    """
    headings = list(map(simplified, cells))
    found = {}
    for role in ROLES:
        names = [name for name in HEADINGS.get(role, []) if name not in taken]
        if role in named and (binding or simplified(named[role]) in headings):
            names = [simplified(named[role])]
        found[role] = [headings.index(name) for name in names if name in headings]
    if "file" not in named and all(headings[at] in ID_HEADINGS for at in found["file"]):
        # A heading such as source_file_name is likelier to give the file than an id is.
        spelt_out = [name for name in headings if name.endswith("filename") and name not in taken]
        found["file"] = [*map(headings.index, spelt_out), *found["file"]]
    return found


def _file_column(where: str, header: list[str], likeliest: int, body: list[Row]) -> int:
    """Return the position of the column of files.

    A column that names audio is preferred to one, such as an id, that only has a likely heading.
    """
    rivals = [heading for heading in header if heading.endswith("_file_name")]
    if len(rivals) > 1 and simplified(header[likeliest]) not in HEADINGS["file"]:
        problem = f"{where}: the file could be {first_few(rivals)}"
        raise ask(problem, {"corpus.file_column": rivals[0]})
    if not body:
        return likeliest
    _, first_row = body[0]
    with_audio = [at for at, cell in enumerate(first_row) if is_audio(cell)]
    return with_audio[0] if with_audio and likeliest not in with_audio else likeliest


def _refuse_rival_labels(where: str, header: list[str], rivals: list[int], body: list[Row]) -> None:
    """Ask about two columns that could be the label, unless they sort the rows alike."""
    if len(rivals) < 2 or [simplified(header[at]) for at in rivals] == ["language", "dialect"]:
        return
    pairs = {tuple(cells[at] for at in rivals) for _, cells in body if len(cells) > max(rivals)}
    if any(len(set(column)) != len(pairs) for column in zip(*pairs, strict=True)):
        options = " or ".join(header[at] for at in sorted(rivals))
        problem = f"{where}: the label could be {options}"
        raise ask(problem, {"corpus.label_column": header[rivals[0]]})


def _without_header(grid: Grid, folder: Folder, labelled: bool) -> Table:
    """Return the table in a grid that has no known header: its files, and perhaps their labels.

    Whatever stands above the first row that names audio is a title or an unknown header.
    """
    start, file_at = _first_file(grid, folder)
    body = grid.rows[start:]
    used = {at for _, cells in body for at, cell in enumerate(cells) if cell}
    width = max(used) + 1
    roles = {"file": file_at}
    if labelled:
        others = sorted(used - {file_at})
        row_above = grid.rows[start - 1][1] if start else []
        if len(others) > 1 and len(row_above) >= width and row_above[file_at]:
            problem = f"{grid.path}: no heading is known to name the files"
            raise ask(problem, {"corpus.file_column": row_above[file_at]})
        if len(others) != 1:
            number, _ = body[0]
            names = iter(["label", "speaker", *(f"extra{at}" for at in range(width))])
            headings = ["file" if at == file_at else next(names) for at in range(width)]
            raise ask(
                f"{grid.path}, line {number}: expected a file and a label, but the table has "
                f"{len(used)} column(s) and no known header",
                {"corpus.headings": headings},
            )
        roles["label"] = others[0]
    return _table(grid, [""] * width, roles, body, folder)


def _first_file(grid: Grid, folder: Folder) -> tuple[int, int]:
    """Return the row and the column of the first cell that names a recording."""
    for row_at, (_, cells) in enumerate(grid.rows[:TITLE_ROWS]):
        files = [at for at, cell in enumerate(cells) if is_audio(cell)]
        if not files:  # a name may lack its suffix
            files = [at for at, cell in enumerate(cells) if cell and locate(folder, [cell])[0]]
        if files:
            return row_at, files[0]
    raise SpeechmillError(
        f"{grid.path}: none of its first rows names an audio file in {folder.root}; if a column "
        f"of its header does, set {line('corpus.file_column', 'its_heading')}"
    )


def _table(
    grid: Grid, header: list[str], roles: dict[str, int], body: list[Row], folder: Folder
) -> Table:
    """Turn rows into columns. A record that names no file is rejected; any other bad row stops."""
    width = len(header)
    file_at = roles["file"]
    rows = []
    line_numbers = []
    for number, cells in body:
        if cells == header:
            continue
        if len(cells) > width and any(cells[width:]):
            raise SpeechmillError(
                f"{grid.path}, line {number}: {len(cells)} cells where {width} are expected; "
                "put quotes around a cell that holds the separator"
            )
        if len(cells) > file_at and cells[file_at]:
            rows.append(cells if len(cells) >= width else cells + [""] * (width - len(cells)))
            line_numbers.append(number)
        elif grid.records:
            folder.reject(
                f"{folder.relative(grid.path)}, line {number}", "damaged: it names no file"
            )
        else:
            raise SpeechmillError(f"{grid.path}, line {number}: the row names no file")
    columns: dict[str, list[str]] = {}
    names = []
    for at, heading in enumerate(header):
        # A column whose heading is blank, or a repeat, goes by its number.
        name = heading if heading and heading not in columns else f"{UNHEADED}{at + 1}"
        names.append(name)
        cells = [row[at] for row in rows]
        if heading or any(cells) or at in roles.values():
            columns[name] = cells
    records = [grid.records[number] for number in line_numbers] if grid.records else None
    return Table(grid.path, columns, {role: names[at] for role, at in roles.items()}, records)
