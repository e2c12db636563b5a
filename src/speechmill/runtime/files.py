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
    with path.open("rb") as file:
        os.fsync(file.fileno())


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise DamagedFile(path, "it is not whole JSON") from None


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=1) + "\n")


def listing_bytes(rows: Sequence[NamedTuple], width: int | None = None) -> bytes:
    """Named tuples of one kind as JSON, with the names of their fields given once.

    With `width`, only so many of their first fields are kept.
    """
    kept = rows if width is None else [row[:width] for row in rows]
    listing = {"columns": rows[0]._fields[:width] if rows else [], "rows": kept}
    return json.dumps(listing, separators=(",", ":")).encode()


def read_listing[Row: tuple[Any, ...]](path: Path, kind: type[Row]) -> list[Row]:
    listing = read_json(path)
    return [kind(**dict(zip(listing["columns"], row, strict=True))) for row in listing["rows"]]


def as_text(cell: object) -> object:
    """A cell that a spreadsheet shows as it is."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        if header:
            writer.writerow(map(as_text, header))
        writer.writerows(map(as_text, row) for row in rows)


def read_csv(path: Path) -> list[dict[str, str]]:
    header, *rows = csv_rows(path)
    return [dict(zip(header, row, strict=True)) for row in rows]


def write_rows[Row: tuple[Any, ...]](path: Path, kind: type[Row], rows: Iterable[Row]) -> None:
    """A CSV whose columns are the fields of a named tuple."""
    write_csv(path, list(get_type_hints(kind)), rows)


def read_rows[Row: tuple[Any, ...]](path: Path, kind: type[Row]) -> list[Row]:
    """The rows of a CSV from `write_rows`, with numbers as numbers. Other columns may be added."""
    rows, typed = csv_rows(path), list[Row]()
    header, hints = next(rows), get_type_hints(kind)
    try:
        for part in batched(rows, ROWS_AT_ONCE):
            columns = dict(zip(header, zip(*part, strict=True), strict=True))
            typed += map(
                kind, *(_typed(hint, columns[name]) for name, hint in hints.items()), strict=True
            )
    except (KeyError, ValueError) as error:
        raise DamagedFile(path, f"a column is missing or wrong ({error})") from None
    return typed


def _typed(kind: Any, cells: Sequence[str]) -> Iterator[Any]:
    """Equal cells become one object, which halves the memory that a large corpus takes."""
    values = {cell: kind(cell) for cell in set(cells)}
    return map(values.__getitem__, cells)


def csv_rows(path: Path) -> Iterator[list[str]]:
    """Yield the rows of a CSV from `write_csv`, the header first."""
    csv.field_size_limit(LONGEST_CELL)
    data = path.read_bytes()
    whole, escaped, width = data.endswith(b"\n") and b"\0" not in data, b"'" in data, 0
    try:
        for row in csv.reader(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")):
            if not whole or len(row) != (width := width or len(row)):
                raise csv.Error
            yield list(map(from_text, row)) if escaped else row
        if not width:
            raise csv.Error
    except csv.Error, UnicodeDecodeError:
        raise DamagedFile(path, "it is not a whole table") from None


def read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").split("\n")[:-1]


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
