"""What is known of an archive's recordings without decoding them."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from xxhash import xxh3_64_hexdigest

from speechmill.corpus.scan import CHANGED
from speechmill.runtime.errors import UnreadableAudio, UnusableAudio

LARGEST_MEMBER = 1 << 30  # bytes; a member is decoded from memory
# Speech compresses a few times at most. Silence does better, so small archives are let off.
MOST_GROWTH, FREE_GROWTH = 100, 64 << 20
TOO_LARGE = "too large: over 1 GB, so unpack it"
Fields = dict[str, Any]  # with values as JSON has them


class Member(NamedTuple):
    name: str
    position: int  # an offset in a tar, an entry's number in a zip, a row's in Parquet
    size: int
    content: str  # a hash
    fields: Fields  # its row's other columns, or what the files of its key hold
    stretch: int | None = None  # the part that must be read from its start to reach the member
    problem: str = ""


class Listing(NamedTuple):
    members: list[Member]
    others: dict[str, str]  # members that belong to no recording, each with its copy's name or ""
    problem: str = ""  # with the archive itself
    seconds_a_byte: float = 0.0  # an estimate


Read = Callable[[int, int, str], bytes]  # by position, size and content; positions must rise


class Bomb(UnusableAudio):
    def __init__(self) -> None:
        super().__init__(f"decompression bomb: it grows over {MOST_GROWTH} times when unpacked")


def refuse_bomb(unpacked: int, packed: int) -> None:
    if unpacked > MOST_GROWTH * packed + FREE_GROWTH:
        raise Bomb


def verified(data: bytes, content: str) -> bytes:
    if content and xxh3_64_hexdigest(data) != content:
        raise UnreadableAudio(CHANGED)
    return data


def as_fields(record: Mapping[str, object]) -> Fields:
    """Return a record's values, with nested keys joined by dots. Bytes are left out."""
    return dict(_flattened(record, ""))


def _flattened(record: Mapping[str, object], prefix: str) -> Iterator[tuple[str, object]]:
    for key, value in record.items():
        if isinstance(value, list) and len(value) == 1 and isinstance(value[0], Mapping):
            [value] = value
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        elif not isinstance(value, bytes):
            yield f"{prefix}{key}", value


def as_cell(value: object) -> str:
    """Return a value as a table's text.

    Spreadsheets and data frames store whole numbers as floats, and blanks as NaN.
    """
    if isinstance(value, list):
        return as_cell(value[0]) if len(value) == 1 else ""
    if value is None or value != value:
        return ""
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    return str(whole).replace("\0", "").strip()
