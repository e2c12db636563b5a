"""Reads an Excel workbook's table. A formula counts as the value that was saved with it."""

import warnings
from pathlib import Path
from zipfile import BadZipFile

from speechmill.corpus.archives.members import as_cell
from speechmill.corpus.archives.streams import CORRUPT
from speechmill.corpus.archives.zip import open_zip
from speechmill.corpus.folder import Document
from speechmill.corpus.suffixes import is_audio
from speechmill.runtime.errors import SpeechmillError, UnusableAudio, first_few

Rows = list[tuple[int, list[str]]]


def workbook_rows(document: Document) -> Rows:
    """Return the rows of a workbook's one sheet that has any, or of the one that names audio."""
    path = document.path
    try:
        open_zip(document.stored).close()  # a workbook is a zip, so this checks it as one
        sheets = {title: rows for title, rows in _sheets(document.stored).items() if rows}
    except UnusableAudio as reason:
        raise SpeechmillError(f"{path}: {reason}") from None
    except (BadZipFile, LookupError, SyntaxError, TypeError, ValueError, *CORRUPT):
        raise SpeechmillError(f"{path}: it is damaged, or not an Excel workbook") from None
    with_audio = [title for title, rows in sheets.items() if _names_audio(rows)]
    titles = with_audio or list(sheets)
    if len(titles) > 1:
        raise SpeechmillError(
            f"{path}: the table could be on the sheets {first_few(titles)}; save each as a file "
            "of its own"
        )
    return sheets[titles[0]] if titles else []


def _names_audio(rows: Rows) -> bool:
    return any(is_audio(cell) for _, cells in rows for cell in cells)


def _sheets(path: Path) -> dict[str, Rows]:
    """Return the rows that are not blank of each sheet, by its title."""
    from openpyxl import load_workbook  # it is slow to import

    sheets = {}
    # openpyxl warns about styles, which do not matter here.
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            rows = enumerate((list(map(as_cell, row)) for row in sheet.values), 1)
            sheets[sheet.title] = [(number, cells) for number, cells in rows if any(cells)]
    return sheets
