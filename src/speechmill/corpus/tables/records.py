"""Reads the lists that programs write as records: JSON, gzipped or not, and Parquet."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from speechmill.corpus.archives.streams import CORRUPT, open_stream
from speechmill.corpus.folder import Document
from speechmill.corpus.suffixes import suffix
from speechmill.corpus.tables.text import numbered_lines
from speechmill.runtime.errors import SpeechmillError, UnusableAudio

JSON = ("json", "jsonl", "ndjson")
BLOCK = 1 << 20  # bytes that are read at a time
HEAD = 1 << 13  # bytes that are enough to tell a file's kind
KEYED = re.compile(r'\s*\{\s*"[^"]*"\s*:\s*\{')  # how an object of objects starts
Record = dict[str, Any]
Faults = list[tuple[str, str]]  # a place in the file, which is "" for all of it, and the reason


def is_json(name: str) -> bool:
    """Tell whether a file's name is that of JSON or JSON Lines, gzipped or not."""
    return suffix(name.removesuffix(".gz")) in JSON


def holds_records(name: str) -> bool:
    """Tell whether a file's name is that of JSON or Parquet, rather than of rows of cells."""
    return is_json(name) or suffix(name) == "parquet"


def read_records(document: Document, faults: Faults) -> Iterator[tuple[int, Record]]:
    """Yield each record, with its line or row. What cannot be read is added to `faults`."""
    try:
        if is_json(document.path.name):
            yield from _json_records(document.stored, faults)
        else:
            yield from _parquet_records(document.stored)
    except UnusableAudio as reason:
        raise SpeechmillError(f"{document.path}: {reason}") from None


def first_text(document: Document) -> str:
    """Return enough of a JSON file to tell what kind it is, or "" if it cannot be read."""
    try:
        with open_stream(document.stored) as stream:
            return stream.read(HEAD).replace(b"\0", b"").decode(errors="ignore")
    except (EOFError, OSError, *CORRUPT):
        return ""


def _json_records(path: Path, faults: Faults) -> Iterator[tuple[int, Record]]:
    """Yield a JSON file's records, each with its number, and add what is damaged to `faults`."""
    data = bytearray()
    try:
        with open_stream(path) as stream:
            while block := stream.read(BLOCK):
                data += block
    except (EOFError, *CORRUPT):
        faults.append(("", "damaged: it is cut short or corrupt"))
        return
    text = data.decode(json.detect_encoding(data), errors="surrogateescape")
    for number, value in _numbered_values(text):
        if isinstance(value, dict):
            yield number, value
        else:
            faults.append((f", line {number}", "damaged: it is not a JSON object in UTF-8"))


def _numbered_values(text: str) -> Iterable[tuple[int, Any]]:
    """Return the values of a JSON text, numbered from 1, with None for what cannot be parsed.

    The text holds an array, an object keyed by id as SpeechBrain's do, or a record a line.
    """
    if text.lstrip().startswith("["):
        array = _parsed(text)
        if array is None:
            return [(1, None)]
        return enumerate(array, 1)
    if KEYED.match(text):
        by_id = _parsed(text)
        if _is_keyed(by_id):
            records = ({"id": key} | record for key, record in by_id.items())
            return enumerate(records, 1)
    return ((number, _parsed(line.rstrip(", "))) for number, line in numbered_lines(text))


def _is_keyed(whole: object) -> bool:
    """Tell whether a parsed value is an object whose values are all objects."""
    return isinstance(whole, dict) and all(isinstance(record, dict) for record in whole.values())


def _parsed(text: str) -> Any:
    """Return the value of a JSON text, or None if it is not JSON in UTF-8."""
    try:
        return json.loads(text if text.isascii() else text.encode())
    except ValueError, RecursionError:
        return None


def _parquet_records(path: Path) -> Iterator[tuple[int, Record]]:
    """Yield a Parquet file's rows as records, numbered from 1."""
    from speechmill.corpus.archives.columnar import FAULTS
    from speechmill.corpus.archives.parquet import ParquetTable

    table = ParquetTable(path)
    try:
        yield from enumerate(chain.from_iterable(map(table.records, table.groups)), 1)
    except FAULTS:
        raise UnusableAudio("damaged: some of its rows cannot be read") from None
