"""The JSON and CSV files that speechmill itself writes and reads back."""

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

from speechmill.runtime.errors import DamagedFile

# What a spreadsheet would run. A leading sign alone is common in names and runs nothing.
FORMULA = re.compile(r"'*(?:[=@\t\r]|[+-].*[(|!+*&=])", re.DOTALL)
ROWS_AT_ONCE = 4096
LONGEST_CELL = 2**31 - 1  # characters; the csv module's own limit is less than a long transcript


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a path to write at. The file then takes the place of `path` in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(8).hex()}.draft")
    try:
        yield draft
        if durable:
            sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Wait until a file's bytes are on the disk."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


def read_json(path: Path) -> Any:
    """Read a JSON file that speechmill wrote, and raise `DamagedFile` if it does not parse."""
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise DamagedFile(path, "it is not whole JSON") from None


def write_json(path: Path, value: object) -> None:
    """Write a value as indented JSON."""
    path.write_text(json.dumps(value, indent=1) + "\n")


def listing_bytes(rows: Sequence[NamedTuple], width: int | None = None) -> bytes:
    """Return a listing: named tuples of one kind as JSON, with their fields' names given once.

    With `width`, only so many of their first fields are kept.
    """
    kept = rows if width is None else [row[:width] for row in rows]
    columns = rows[0]._fields[:width] if rows else ()
    listing = {"columns": columns, "rows": kept}
    return json.dumps(listing, separators=(",", ":")).encode()


def read_listing[Row: tuple[Any, ...]](path: Path, kind: type[Row]) -> list[Row]:
    """Read a file made by `listing_bytes` back into named tuples of the type `kind`."""
    listing = read_json(path)
    return [kind(**dict(zip(listing["columns"], row, strict=True))) for row in listing["rows"]]


def as_text(cell: object) -> object:
    """Return a cell with a leading apostrophe if a spreadsheet would run it as a formula."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    """Return a cell without the apostrophe that `as_text` added, if it added one."""
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a CSV that is safe to open in a spreadsheet. An empty `header` is left out."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        if header:
            writer.writerow(map(as_text, header))
        writer.writerows(map(as_text, row) for row in rows)


def read_csv(path: Path) -> list[dict[str, str]]:
    """Return the rows of a CSV from `write_csv`, each as a dict by the header's names."""
    header, *rows = csv_rows(path)
    return [dict(zip(header, row, strict=True)) for row in rows]


def write_rows[Row: tuple[Any, ...]](path: Path, kind: type[Row], rows: Iterable[Row]) -> None:
    """Write a CSV whose columns are the fields of the named tuple `kind`."""
    write_csv(path, list(get_type_hints(kind)), rows)


def read_rows[Row: tuple[Any, ...]](path: Path, kind: type[Row]) -> list[Row]:
    """Read a CSV from `write_rows` back into named tuples, with numbers as numbers.

    Any columns that were added to it are ignored.
    """
    rows = csv_rows(path)
    header = next(rows)
    hints = get_type_hints(kind)
    typed = list[Row]()
    try:
        for part in batched(rows, ROWS_AT_ONCE):
            columns = dict(zip(header, zip(*part, strict=True), strict=True))
            fields = [_typed(hint, columns[name]) for name, hint in hints.items()]
            typed += map(kind, *fields, strict=True)
    except (KeyError, ValueError) as error:
        raise DamagedFile(path, f"a column is missing or wrong ({error})") from None
    return typed


def _typed(kind: Any, cells: Sequence[str]) -> Iterator[Any]:
    """Convert a column's cells to the type `kind`.

    Equal cells become one object, which halves the memory that a large corpus takes.
    """
    values = {cell: kind(cell) for cell in set(cells)}
    return map(values.__getitem__, cells)


def csv_rows(path: Path) -> Iterator[list[str]]:
    """Yield the rows of a CSV from `write_csv`, the header first."""
    csv.field_size_limit(LONGEST_CELL)
    data = path.read_bytes()
    is_whole = data.endswith(b"\n") and b"\0" not in data
    may_be_escaped = b"'" in data
    width = 0  # of the header, once that has been read
    try:
        for row in csv.reader(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")):
            if not width:
                width = len(row)
            if not is_whole or len(row) != width:
                raise csv.Error
            yield list(map(from_text, row)) if may_be_escaped else row
        if not width:
            raise csv.Error
    except csv.Error, UnicodeDecodeError:
        raise DamagedFile(path, "it is not a whole table") from None


def read_lines(path: Path) -> list[str]:
    """Return the lines of a file from `write_lines`, without their newlines."""
    return path.read_text(encoding="utf-8").split("\n")[:-1]


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Write each text as one line of a UTF-8 file."""
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
