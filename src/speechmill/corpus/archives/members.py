"""What is known of an archive's recordings without decoding them."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from xxhash import xxh3_64_hexdigest

from speechmill.corpus.scan import CHANGED
from speechmill.runtime.errors import UnreadableAudio, UnusableAudio

LARGEST_MEMBER = 1 << 30  # bytes; a member is decoded from memory
# Speech compresses a few times at most. Silence does better, so small archives are let off.
MOST_GROWTH = 100  # times the packed size
FREE_GROWTH = 64 << 20  # bytes that are allowed on top of that
TOO_LARGE = "too large: over 1 GB, so unpack it"
Fields = dict[str, Any]  # with values as JSON has them


class Member(NamedTuple):
    """One recording in an archive."""

    name: str
    position: int  # an offset in a tar, an entry's number in a zip, a row's in Parquet
    size: int
    content: str  # a hash; "" where none was taken
    fields: Fields  # its row's other columns, or what the files of its key hold
    # The part that must be read from its start to reach the member: a group of rows, or 0 for all
    # of a compressed tar. None if the member can be read directly.
    stretch: int | None = None
    problem: str = ""  # why it cannot be used


class Listing(NamedTuple):
    """What one archive holds."""

    members: list[Member]
    # Files that belong to no recording, each with the name of its copy on the shelf; "" for none.
    others: dict[str, str]
    problem: str = ""  # with the archive itself
    seconds_a_byte: float = 0.0  # an estimate


# Returns a member's bytes, given its position, size and content. Positions must rise.
Read = Callable[[int, int, str], bytes]


class Bomb(UnusableAudio):
    """The error for an archive that unpacks to far more bytes than audio could."""

    def __init__(self) -> None:
        super().__init__(f"decompression bomb: it grows over {MOST_GROWTH} times when unpacked")


def refuse_bomb(unpacked: int, packed: int) -> None:
    """Raise `Bomb` if `packed` bytes have grown to an unreasonable `unpacked` size."""
    if unpacked > MOST_GROWTH * packed + FREE_GROWTH:
        raise Bomb


def verified(data: bytes, content: str) -> bytes:
    """Return `data`, unless it no longer has the hash `content`. An empty hash is not checked."""
    if content and xxh3_64_hexdigest(data) != content:
        raise UnreadableAudio(CHANGED)
    return data


def as_fields(record: Mapping[str, object]) -> Fields:
    """Return a record's values, with nested keys joined by dots. Bytes are left out."""
    return dict(_flattened(record, ""))


def _flattened(record: Mapping[str, object], prefix: str) -> Iterator[tuple[str, object]]:
    for key, value in record.items():
        if isinstance(value, list) and len(value) == 1 and isinstance(value[0], Mapping):
            [value] = value  # a list of one record counts as that record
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
    if value is None or value != value:  # only NaN differs from itself
        return ""
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    return str(whole).replace("\0", "").strip()
