"""Finds metadata that a corpus comes with, and that no reader has used.

Throughout, `head` is the start of a file's text, `kind` is its suffix apart from any `.gz`, and
`names` are the names of the recordings that may train, in lower case and without suffixes.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from speechmill.corpus.folder import Folder
from speechmill.corpus.pattern import literal
from speechmill.corpus.propose.choices import Choices
from speechmill.corpus.propose.columns import is_descriptive
from speechmill.corpus.questions import ask
from speechmill.corpus.recording import Recording
from speechmill.corpus.sides import split_named
from speechmill.corpus.suffixes import stem, suffix
from speechmill.corpus.tables.headings import HEADINGS, ID_HEADINGS, TITLE_ROWS
from speechmill.corpus.tables.text import first_words
from speechmill.corpus.words import simplified, words

BINARY = {"arrow", "feather", "ods", "parquet", "xls", "xlsx"}
STRUCTURED = {"json", "jsonl", "ndjson", "xml", "yaml", "yml"}
TABLES = {"csv", "tsv"}
LISTS = {"", "list", "lst", "scp", "txt"}
METADATA = {"annotations", "labels", "lang", "manifest", "meta", "metadata", "speakers", "spk"}
KEY = re.compile(r'"(speaker|spk|client_id|split|lang|label|locale)\w*"\s*:', re.IGNORECASE)
LOOKED_AT = 300  # files of each suffix, the shallowest first


def refuse_unread_metadata(
    folder: Folder,
    rows: Sequence[Recording],
    read: Collection[str],
    layout: str,
    *,
    described: bool,
) -> None:
    """Ask about a file that may matter, beside the tables whose paths are in `read`.

    If the user has `described` the corpus, or named its tables, only splits and speakers matter.
    """
    if layout == "table":
        described = True
    go_on_without = {"corpus.layout": layout}
    seen: Counter[str] = Counter()
    names: set[str] = set()
    for file in sorted(folder.others, key=lambda file: file.count("/")):
        kind = suffix(file.removesuffix(".gz"))
        seen[kind] += 1
        if kind not in BINARY | STRUCTURED | TABLES | LISTS or seen[kind] > LOOKED_AT:
            continue
        document = folder.document(file)
        path, stored = document
        if str(path) in read or path.name.startswith(("~$", "cache-")) or not stored.is_file():
            continue
        if not names:  # made only once a file needs them, since the rows may be many
            names = {stem(row.file).casefold() for row in rows if row.split in ("", "train")}
        head = first_words(document)
        if not described and kind not in BINARY and _is_empty_table(file, head, names):
            problem = f"{path} has no rows, so it gives no labels; save it again, or remove it"
            raise ask(f"{problem}, or go on without it", go_on_without)
        if described:
            matters = _adds_to_a_table(file, head, names, any(row.speaker for row in rows))
        else:
            matters = _may_matter(file, kind, head, names) or _misses_its_files(kind, head, folder)
        if matters:
            raise ask(
                f"{path} may hold labels, speakers or splits, and is not read (the first line "
                "reads it, and the second goes on without it)",
                {"corpus.lists": [literal(file)]} | go_on_without,
            )


def refuse_blank_labels(choices: Choices) -> None:
    """Ask about a label column that is empty, since the folders may not be the classes."""
    for table, roles in choices.columns.items():
        for heading, role in roles.items():
            if role == "label" and split_named(stem(table)) != "test":
                problem = f"{table}: the column {heading} is empty; fill it in, or if the folders"
                raise ask(
                    f"{problem} are the classes, ignore it", {"corpus.ignore_columns": [heading]}
                )


def _is_empty_table(file: str, head: str, names: set[str]) -> bool:
    """Tell whether a file is a label table, by its name, place or header, that has no rows."""
    lines = [line for line in head.splitlines() if re.search(r"\w", line)]
    if stem(file).casefold() in names or _mentions(head, names):
        return False
    if suffix(file) in TABLES and "/" not in file and len(lines) <= 1:
        return True
    if not lines:
        return not METADATA.isdisjoint(words(stem(file)))
    return suffix(file) in TABLES | LISTS and _has_label_header(lines[-1])


def _misses_its_files(kind: str, head: str, folder: Folder) -> bool:
    """Tell whether a file is a label table whose first rows name no recording, as if misspelt."""
    if kind not in TABLES or not _has_label_header(head):
        return False
    return not _mentions(head, {stem(file).casefold() for file in folder.audio})


def _has_label_header(head: str) -> bool:
    """Tell whether one of the first lines heads both a column of files and a column of labels."""
    for line in head.splitlines()[:TITLE_ROWS]:
        headings = set(map(simplified, re.split(r"[,;|\t]", line)))
        files = headings.intersection(HEADINGS["file"]).difference(ID_HEADINGS)
        if files and headings.intersection(HEADINGS["label"]):
            return True
    return False


def _adds_to_a_table(file: str, head: str, names: set[str], has_speakers: bool) -> bool:
    """Tell whether a file gives splits or speakers to recordings that the table lets train."""
    name = stem(file)
    if name.casefold() in names:  # it belongs to one recording
        return False
    said = set(words(name))
    gives_speakers = not has_speakers and bool(said & {"speakers", "speaker", "spk"})
    holds_out = split_named(name) in ("val", "test")
    gives_splits = holds_out or bool(said & {"split", "splits", "folds"})
    return (gives_splits or gives_speakers) and _mentions(head, names)


def _mentions(head: str, names: set[str]) -> bool:
    """Tell whether a text names one of the recordings, in a word of four characters or more."""
    tokens = re.split(r'[\s,;|"\'/\\<>]+', head.casefold())
    return any(stem(token) in names and len(token) > 3 for token in tokens)


def _may_matter(file: str, kind: str, head: str, names: set[str]) -> bool:
    """Tell whether a file may hold labels, speakers or splits, by its name and its first text."""
    name = stem(file.removesuffix(".gz"))
    if name.casefold() in names:  # one recording's own file, usually its transcript
        return kind in STRUCTURED and bool(KEY.search(head))
    named_as_metadata = not METADATA.isdisjoint(words(name))
    if kind in BINARY or file.endswith(".gz") or split_named(name):
        return kind in BINARY or bool(head.strip())
    if not _mentions(head, names):
        return named_as_metadata and kind in STRUCTURED and bool(KEY.search(head))
    if kind in TABLES:
        first_line = head.strip().splitlines()[0]
        headings = filter(None, re.split(r"[,;|\t]", first_line))
        return not all(
            is_descriptive(heading) or simplified(heading) in HEADINGS["file"]
            for heading in headings
        )
    return named_as_metadata or kind in STRUCTURED
