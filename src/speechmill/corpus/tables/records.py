"""Lists that programs write, as records: JSON, gzipped or not, and Parquet."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from speechmill.corpus.archives.streams import CORRUPT, open_stream
from speechmill.corpus.folder import Document
from speechmill.corpus.suffixes import suffix
from speechmill.corpus.tables.text import numbered_lines
from speechmill.runtime.errors import SpeechmillError, UnusableAudio

JSON = ("json", "jsonl", "ndjson")
BLOCK, HEAD = 1 << 20, 1 << 13  # bytes
KEYED = re.compile(r'\s*\{\s*"[^"]*"\s*:\s*\{')  # how an object of objects starts
Record = dict[str, Any]
Faults = list[tuple[str, str]]  # a place in the file, which is "" for all of it, and the reason


def is_json(name: str) -> bool:
    return suffix(name.removesuffix(".gz")) in JSON


def holds_records(name: str) -> bool:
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
    """Return enough of a JSON file to tell what kind it is."""
    try:
        with open_stream(document.stored) as stream:
            return stream.read(HEAD).replace(b"\0", b"").decode(errors="ignore")
    except (EOFError, OSError, *CORRUPT):
        return ""


def _json_records(path: Path, faults: Faults) -> Iterator[tuple[int, Record]]:
    """The file holds an array, an object keyed by id as SpeechBrain's do, or a record a line."""
    data = bytearray()
    try:
        with open_stream(path) as stream:
            while block := stream.read(BLOCK):
                data += block
    except (EOFError, *CORRUPT):
        faults.append(("", "damaged: it is cut short or corrupt"))
        return
    text = data.decode(json.detect_encoding(data), errors="surrogateescape")
    if text.lstrip().startswith("["):
        whole = _parsed(text)
        values = enumerate(whole, 1) if whole is not None else iter([(1, None)])
    elif KEYED.match(text) and _is_keyed(whole := _parsed(text)):
        values = enumerate(({"id": key} | record for key, record in whole.items()), 1)
    else:
        values = ((n, _parsed(line.rstrip(", "))) for n, line in numbered_lines(text))
    for number, value in values:
        if isinstance(value, dict):
            yield number, value
        else:
            faults.append((f", line {number}", "damaged: it is not a JSON object in UTF-8"))


def _is_keyed(whole: object) -> bool:
    return isinstance(whole, dict) and all(isinstance(record, dict) for record in whole.values())


def _parsed(text: str) -> Any:
    try:
        return json.loads(text if text.isascii() else text.encode())
    except ValueError, RecursionError:
        return None


def _parquet_records(path: Path) -> Iterator[tuple[int, Record]]:
    from speechmill.corpus.archives.columnar import FAULTS
    from speechmill.corpus.archives.parquet import ParquetTable

    table = ParquetTable(path)
    try:
        yield from enumerate(chain.from_iterable(map(table.records, table.groups)), 1)
    except FAULTS:
        raise UnusableAudio("damaged: some of its rows cannot be read") from None
