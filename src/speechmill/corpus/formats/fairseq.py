"""fairseq's manifests: a folder's path, and then each recording's path below it and its samples.

Files of the same stem, such as `train.lang` and `train.wrd`, have a line for each recording.
"""

import posixpath
import re

from speechmill.corpus.folder import Document, Folder
from speechmill.corpus.suffixes import suffix
from speechmill.corpus.tables.grid import FILE, Grid
from speechmill.corpus.tables.text import first_words, read_text
from speechmill.runtime.errors import SpeechmillError

START = re.compile(r"[^\t\n]*[/\\.][^\t\n]*\n[^\t\n]+\.\w+\t\d+\s*(\n|$)")
COMPANIONS = {  # each suffix's column
    "lang": "language",
    "lid": "language",
    "label": "label",
    "labels": "label",
    "spk": "speaker",
    "wrd": "text",
    "ltr": "letters",
    "phn": "phonemes",
}
WEIGHT = re.compile(r"\s+1$")  # as in `eng 1`, which MMS writes


def manifests_in(folder: Folder) -> list[str]:
    """Return the files of a folder that are fairseq's manifests."""
    tables = (file for file in folder.others if suffix(file) == "tsv")
    return [file for file in tables if is_manifest(folder.document(file))]


def is_manifest(document: Document) -> bool:
    """Tell whether a file is a TSV that starts as fairseq's manifests do."""
    return suffix(document.path.name) == "tsv" and bool(START.match(first_words(document)))


def read_manifest(document: Document, folder: Folder) -> Grid:
    """Return the manifest with its companions as one table."""
    root, *lines = _lines(document)
    columns = {FILE: [posixpath.join(root.strip(), line.partition("\t")[0]) for line in lines]}
    for ending, heading in COMPANIONS.items():
        path = document.path.with_suffix(f".{ending}")
        companion = folder.document(folder.relative(path))
        if not companion.stored.is_file():
            continue
        cells = [line.strip() for line in _lines(companion, at_least=len(lines))]
        if len(cells) != len(lines):
            raise SpeechmillError(
                f"{companion.path} has {len(cells)} lines, for the {len(lines)} recordings of "
                f"{document.path.name}"
            )
        columns[heading] = [WEIGHT.sub("", cell) for cell in cells] if ending == "lang" else cells
    header = list(columns)
    rows = map(list, zip(*columns.values(), strict=True))
    return Grid(document.path, list(enumerate([header, *rows], 1)))


def _lines(document: Document, at_least: int = 0) -> list[str]:
    """Return a file's lines, less the blank ones at its end.

    Blank lines among the first `at_least` stay, since they may be empty transcripts.
    """
    lines = re.split(r"\r?\n", read_text(document).removesuffix("\n"))
    while len(lines) > at_least and not lines[-1].strip():
        lines.pop()
    return lines
