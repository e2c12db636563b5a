"""Finds a corpus's folders and tables, for the commands that are given only its place."""

import os
from pathlib import Path
from typing import Any

from speechmill.config.settings import CorpusSettings
from speechmill.corpus.folder import Document, Folder
from speechmill.corpus.formats.sampled_release import is_large
from speechmill.corpus.locate import likely_bases, locate
from speechmill.corpus.pattern import literal
from speechmill.corpus.propose.layout import EMBEDDED, recognised
from speechmill.corpus.propose.tables import describe_test_table
from speechmill.corpus.recording import Recording
from speechmill.corpus.sides import split_named
from speechmill.corpus.suffixes import suffix, without_suffix
from speechmill.corpus.tables.grid import read_grid
from speechmill.corpus.tables.table import UNHEADED, recordings_in
from speechmill.corpus.tables.text import AUDIO_NAME, first_words
from speechmill.runtime.errors import Question, SpeechmillError, first_few, say

Section = dict[str, Any]  # of the config; it is filled as far as the survey gets
CONTEST = {  # the settings for a corpus in the contest's layout, and its names in lower case
    "audio": "trainingdata",
    "labels": "trainingdata.csv",
    "test_audio": "testingdata",
    "test_list": "testingdata.csv",
    "test_answers": "testinganswers.csv",
}
TABLES = ("csv", "tab", "tsv", "xlsx")
LISTS = ("txt", "lst", "jsonl", "parquet")  # tried too, but passed over in silence if they fail
DEEPEST = 2  # folders above a table, outside any archive
FIRST_SAMPLE = 5000  # recordings of a class, of a release that is too large to read whole


def find_parts(root: Path, section: Section) -> None:
    """Fill in a corpus's `audio`, its tables and its test set."""
    entries = {path.name.lower(): str(path) for path in sorted(root.iterdir())}
    if {"trainingdata", "trainingdata.csv"} <= entries.keys():
        section |= {key: entries[name] for key, name in CONTEST.items() if name in entries}
    section.setdefault("audio", str(root))
    folder = Folder(os.path.abspath(section["audio"]), sampled=True)
    found = recognised(folder, CorpusSettings())
    if not (found or folder.audio) and folder.open_archives():
        found = recognised(folder, CorpusSettings())
    if folder.has_unlisted_clips or is_large(folder):
        section["max_per_class"] = FIRST_SAMPLE
    if not found or found[0] in ("folders", *EMBEDDED):
        around = folder if folder.root.samefile(root) else Folder(os.path.abspath(root))
        tables = _label_tables(root, around, folder, section)
        _write_down(_most_telling(tables), root, around, section)


def _label_tables(
    root: Path, around: Folder, folder: Folder, section: Section
) -> dict[str, list[Recording]]:
    """Return the rows of each table that gives labels, speakers or splits to the recordings.

    The tables are looked for in `around`, the folder at `root`. The recordings are in `folder`.
    """
    tables = {}
    refused = []
    for file in around.others:
        document = around.document(file)
        side = _side(file)
        for_test = str(root / file) in (section.get("test_list"), section.get("test_answers"))
        deepest = DEEPEST + 2 if file in around.packed_others else DEEPEST
        is_other = for_test or "~$" in file or "submission" in file.lower()
        if suffix(file) not in TABLES + LISTS or file.count("/") > deepest or is_other:
            continue
        try:
            rows = _peek(document, folder, side)
        except SpeechmillError as error:
            if side and AUDIO_NAME.search(first_words(document)):
                raise  # going on without it might train on files that it holds out
            if suffix(file) in TABLES:
                refused.append(str(error))
            continue
        rows = [row._replace(split=row.split or side) for row in rows if not row.rejected]
        if any(row.label or row.speaker or row.split for row in rows):
            tables[file] = rows
    if refused:
        say(f"not a label table: {first_few(refused, 1)}")
    return tables


def _most_telling(tables: dict[str, list[Recording]]) -> list[str]:
    """Return the table that says the most, and those that add to it."""
    facts = {table: _facts_in(rows) for table, rows in tables.items()}
    chosen: list[str] = []
    known: set[tuple[str, str]] = set()
    for table in sorted(tables, key=lambda table: -len(facts[table])):
        holds_out = any(row.split in ("val", "test") for row in tables[table])
        is_a_list = not any(row.label for row in tables[table])
        # trainingData.csv adds nothing to a table of the same files that also names speakers.
        if holds_out or is_a_list or facts[table] - known:
            chosen.append(table)
            known |= facts[table]
    return sorted(chosen)


def _facts_in(rows: list[Recording]) -> set[tuple[str, str]]:
    """Return (file, "label") for each file that has a label, and likewise for speakers."""
    labelled = {(row.file, "label") for row in rows if row.label}
    with_speaker = {(row.file, "speaker") for row in rows if row.speaker}
    return labelled | with_speaker


def _write_down(chosen: list[str], root: Path, around: Folder, section: Section) -> None:
    """Put the chosen tables into `section`: as `labels`, or as `lists` if they lie in archives."""
    loose = [str(root / file) for file in chosen if file not in around.packed_others]
    if loose:
        section["labels"] = loose if len(loose) > 1 else loose[0]
    packed = [literal(file) for file in chosen if file in around.packed_others]
    if packed:
        section["lists"] = packed
    if len(chosen) == 1:
        side = _side(chosen[0])
        if side in ("val", "test"):
            section["splits"] = {Path(chosen[0]).name: side}


def _peek(document: Document, folder: Folder, side: str) -> list[Recording]:
    """Read a table without questions. One of transcripts, with no header, gives nothing."""
    grid = read_grid(document, folder)
    corpus = CorpusSettings()
    try:
        table = describe_test_table(grid, folder, corpus, labelled=True, speakers=())
    except Question:
        table = describe_test_table(grid, folder, corpus, labelled=False, speakers=())
    labels = table.cells("label")
    is_headless = table.roles.get("label", "").startswith(UNHEADED)
    # Unlike labels, transcripts nearly all differ. That shows only in three rows or more.
    if is_headless and not side and len(labels) > 2 and len(set(labels)) > 0.9 * len(labels):
        return []
    files = table.cells("file")
    found = locate(folder, files, likely_bases(folder, document.path.parent, files, side))
    return recordings_in(table, found, folder)


def _side(table: str) -> str:
    """Return the side of the split that a table's path names, or ""."""
    return split_named(without_suffix(table))
