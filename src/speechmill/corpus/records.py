"""Lists that programs write, as records: JSON lines or an array, gzipped or not; and Parquet."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from speechmill.corpus.archives.members import as_fields
from speechmill.corpus.archives.streams import CORRUPT, open_stream
from speechmill.corpus.suffixes import suffix
from speechmill.corpus.text import numbered_lines
from speechmill.errors import SpeechmillError, UnusableAudio

JSON = ("json", "jsonl", "ndjson")
BLOCK, HEAD = 1 << 20, 1 << 13  # bytes
Record = dict[str, Any]
Faults = list[tuple[str, str]]  # a place in the file, which is "" for all of it, and the reason


def is_json(name: str) -> bool:
    return suffix(name.removesuffix(".gz")) in JSON


def holds_records(name: str) -> bool:
    return is_json(name) or suffix(name) == "parquet"


def read_records(path: Path, faults: Faults) -> Iterator[tuple[int, Record]]:
    """Each record, with its line or row. What cannot be read is added to `faults`."""
    try:
        yield from _json_records(path, faults) if is_json(path.name) else _parquet_records(path)
    except UnusableAudio as reason:
        raise SpeechmillError(f"{path}: {reason}") from None


def first_text(path: Path) -> str:
    """Enough of a JSON file to tell what kind it is."""
    try:
        with open_stream(path) as stream:
            return stream.read(HEAD).replace(b"\0", b"").decode(errors="ignore")
    except (EOFError, OSError, *CORRUPT):
        return ""


def as_rows(records: Iterable[tuple[int, Mapping[str, object]]]) -> list[tuple[int, list[str]]]:
    """A table, whose header has every key that some record has."""
    flat = [(line, as_fields(record)) for line, record in records]
    header = list(dict.fromkeys(chain.from_iterable(fields for _, fields in flat)))
    return [(1, header), *((line, [own.get(key, "") for key in header]) for line, own in flat)]


def _json_records(path: Path, faults: Faults) -> Iterator[tuple[int, Record]]:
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
    else:
        values = ((n, _parsed(line.rstrip(", "))) for n, line in numbered_lines(text))
    for number, value in values:
        if isinstance(value, dict):
            yield number, value
        else:
            faults.append((f", line {number}", "damaged: it is not a JSON object in UTF-8"))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text if text.isascii() else text.encode())
    except ValueError, RecursionError:
        return None


def _parquet_records(path: Path) -> Iterator[tuple[int, Record]]:
    from speechmill.corpus.archives.parquet import FAULTS, Table

    table = Table(path)
    try:
        yield from enumerate(chain.from_iterable(map(table.records, range(len(table.groups)))), 1)
    except FAULTS:
        raise UnusableAudio("damaged: some of its rows cannot be read") from None
