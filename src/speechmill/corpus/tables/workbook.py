"""An Excel workbook's table. A formula counts as the value that was saved with it."""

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
    """Return the rows of its one sheet that has any, or else of the one that names audio."""
    path = document.path
    try:
        open_zip(document.stored).close()
        sheets = {title: rows for title, rows in _sheets(document.stored).items() if rows}
    except UnusableAudio as reason:
        raise SpeechmillError(f"{path}: {reason}") from None
    except (BadZipFile, LookupError, SyntaxError, TypeError, ValueError, *CORRUPT):
        raise SpeechmillError(f"{path}: it is damaged, or not an Excel workbook") from None
    listing = [t for t, rows in sheets.items() if any(is_audio(c) for _, row in rows for c in row)]
    if len(titles := listing or list(sheets)) > 1:
        raise SpeechmillError(
            f"{path}: the table could be on the sheets {first_few(titles)}; save each as a file "
            "of its own"
        )
    return sheets[titles[0]] if titles else []


def _sheets(path: Path) -> dict[str, Rows]:
    from openpyxl import load_workbook  # it is slow to import

    sheets = {}
    with warnings.catch_warnings(action="ignore"), path.open("rb") as file:  # about styles
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            rows = enumerate((list(map(as_cell, row)) for row in sheet.values), 1)
            sheets[sheet.title] = [(number, cells) for number, cells in rows if any(cells)]
    return sheets
