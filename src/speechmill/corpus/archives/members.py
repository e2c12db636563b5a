"""What is known of an archive's recordings without decoding them."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from speechmill.corpus.scan import CHANGED
from speechmill.errors import UnreadableAudio, UnusableAudio

LARGEST_MEMBER = 1 << 30  # bytes; a member is decoded from memory
LONGEST_FIELD = 300  # characters; what is longer names no class, speaker or split
# Speech compresses a few times at most. Silence does better, so small archives are let off.
MOST_GROWTH, FREE_GROWTH = 100, 64 << 20
TOO_LARGE = "too large: over 1 GB, so unpack it"
Fields = dict[str, str]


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
    others: list[str]  # members that belong to no recording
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
    """A JSON object's short values as text. Nested keys are joined with dots."""
    return {key: text for key, text in flattened(record) if len(text) <= LONGEST_FIELD}


def flattened(record: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, list) and len(value) == 1:
            [value] = value
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        elif not isinstance(value, list | bytes):
            yield f"{prefix}{key}", as_cell(value)


def as_cell(value: object) -> str:
    """Spreadsheets and data frames store whole numbers as floats, and blanks as NaN."""
    if value is None or value != value:
        return ""
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    return str(whole).replace("\0", "").strip()
