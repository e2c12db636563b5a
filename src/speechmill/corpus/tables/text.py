"""Reads users' lists and tables as rows of cells, whatever their encoding and separator."""

import csv
import io
import json
import re
from collections import Counter
from pathlib import Path

from speechmill.corpus.folder import Document
from speechmill.corpus.suffixes import AUDIO_SUFFIXES, suffix
from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.files import LONGEST_CELL

AUDIO_NAME = re.compile(rf"\.({'|'.join(sorted(AUDIO_SUFFIXES))})\b", re.IGNORECASE)
Row = tuple[int, list[str]]  # the line number, and the cells without surrounding space


def is_workbook(name: str) -> bool:
    """Tell whether a file's name is that of an Excel workbook that can be read."""
    return suffix(name) in ("xlsx", "xlsm")


def filled_count(cells: list[str]) -> int:
    """Count the cells of a row that are not blank."""
    return len(cells) - cells.count("")


def read_text(document: Document) -> str:
    """Return a file's text. Raises `SpeechmillError` unless it is in a Unicode encoding."""
    path = document.path
    if suffix(path.name) in ("xls", "ods", "numbers"):
        raise SpeechmillError(
            f"{path}: this kind of spreadsheet is not read; save it as xlsx or CSV"
        )
    data = document.stored.read_bytes()
    try:
        return data.decode(json.detect_encoding(data)).replace("\0", "")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SpeechmillError(
            f"{path}, line {line}: this is not UTF-8 or UTF-16 text; save it as CSV UTF-8"
        ) from None


def first_words(document: Document) -> str:
    """Return enough of a text file to tell what kind of table it is."""
    with document.stored.open("rb") as file:
        return file.read(1 << 16).replace(b"\0", b"").decode(errors="ignore")


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """Return the lines that are not blank, each with its number.

    Unlike with `splitlines`, only real line ends count.
    """
    lines = enumerate(io.StringIO(text, newline=None), 1)
    return [(number, line.rstrip("\n")) for number, line in lines if line.strip()]


def unquoted_rows(text: str) -> list[Row]:
    """Return the rows of a TSV in which a quote is a character like any other."""
    lines = numbered_lines(text)
    # A quote at the very start shows that a program has put quotes around every cell.
    tidy = _without_quotes if lines and lines[0][1].startswith('"') else str.strip
    rows = ((number, list(map(tidy, line.split("\t")))) for number, line in lines)
    return [(number, cells) for number, cells in rows if any(cells)]


def table_rows(document: Document, *, quotes_are_text: bool = False) -> list[Row]:
    """Return the rows of a workbook, or of text with commas, semicolons, tabs, bars or spaces.

    `quotes_are_text` is for corpora that publish TSV with no quoting.
    """
    path = document.path
    if is_workbook(path.name):
        from speechmill.corpus.tables.workbook import workbook_rows

        return workbook_rows(document)
    text = read_text(document)
    sample = [line for _, line in numbered_lines(text[:100_000])]
    separator = _likeliest_separator(sample)
    if separator is None:
        return [(number, _split_at_space(line.strip())) for number, line in numbered_lines(text)]
    if quotes_are_text and separator == "\t":
        return unquoted_rows(text)
    try:
        return _quoted_rows(path, text, separator)
    except SpeechmillError:
        if separator != "\t":
            raise
        return unquoted_rows(text)  # corpora write TSV with no quoting at all


def rows_without_header(document: Document, width: int) -> list[Row]:
    """Return the rows of a list of `width` columns, of which the last may be free text."""
    if not is_workbook(document.path.name) and suffix(document.path.name) != "csv":
        text = read_text(document)
        if "\t" in text:
            return unquoted_rows(text)
        if not AUDIO_NAME.search(text):
            lines = numbered_lines(text)
            return [(number, line.strip().split(maxsplit=width - 1)) for number, line in lines]
    return table_rows(document)


def _likeliest_separator(lines: list[str]) -> str | None:
    """Return the separator that most lines hold, or None if none is in even half of them.

    A tie goes to the one that more often follows the name of an audio file.
    """
    lines_with = {mark: sum(mark in line for line in lines) for mark in "\t;|,"}
    after_names: Counter[str] = Counter()
    for line in lines:
        if found := AUDIO_NAME.search(line):
            rest = line[found.end() :].lstrip('" ')
            after_names[rest[:1]] += 1
    separator = max(lines_with, key=lambda mark: (lines_with[mark], after_names[mark]))
    if lines_with[separator] * 2 < len(lines):
        return None
    return separator


def _without_quotes(cell: str) -> str:
    """Return a cell without the quotes that a spreadsheet may have put around all of it."""
    cell = cell.strip()
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _split_at_space(line: str) -> list[str]:
    """Split a line of `name label`. Either may hold spaces, as long as the name has its suffix."""
    suffixes = list(AUDIO_NAME.finditer(line))
    if suffixes:
        name_end = suffixes[-1].end()
        cells = [line[:name_end], line[name_end:]]
    else:
        cells = line.split()
    return [cell.strip(' "') for cell in cells if cell.strip(' "')]


def _quoted_rows(path: Path, text: str, separator: str) -> list[Row]:
    """Return the rows of a text that is quoted as CSV is. A stray quote is an error."""
    csv.field_size_limit(LONGEST_CELL)
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True
    )
    rows = []
    line = 1  # on which the next row starts
    try:
        for cells in reader:
            if reader.line_num > line and _has_swallowed_rows(cells, separator):
                raise csv.Error
            cells = [cell.strip() for cell in cells]
            if any(cells):
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error:
        raise SpeechmillError(
            f"{path}, line {line}: a quote is not closed where its cell ends"
        ) from None
    return rows


def _has_swallowed_rows(cells: list[str], separator: str) -> bool:
    """Tell whether a cell's later lines look like rows, as they do after a stray quote."""
    later_lines = (cell.partition("\n")[2] for cell in cells)
    return any(separator in later and AUDIO_NAME.search(later) for later in later_lines)
