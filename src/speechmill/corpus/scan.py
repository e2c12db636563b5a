"""Hashes the inputs' contents, reading a file again only when it has been touched."""

import json
import math
import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from xxhash import xxh3_64, xxh3_64_hexdigest

from speechmill.runtime.errors import DamagedFile, UnreadableAudio
from speechmill.runtime.files import read_json, replacing

READERS = 8  # network file systems reward a few reads at once
PROBES = 3  # headers that are read for each suffix and size, to estimate durations
USUAL_SECONDS_PER_BYTE = 1 / 16_000
MOST_SECONDS_PER_BYTE = 1 / 500  # a header that claims more is wrong
CHANGED = "changed: it was written to during the run"


class Scanned(NamedTuple):
    """A file's hash and size, or why it could not be read."""

    content: str = ""  # the hash
    size: int = 0
    problem: str = ""


def scan(paths: Sequence[str], cache: Path) -> list[Scanned]:
    """Return each file's hash and size, reading only those touched since `cache` was written."""
    before: dict[str, str] = _read_cache(cache)  # each path's stamp, followed by its hash
    after: dict[str, str] = {}
    results: dict[str, Scanned] = {}
    changed = []
    for path in dict.fromkeys(paths):
        try:
            status = os.stat(path)
        except (OSError, ValueError) as error:
            results[path] = Scanned(problem=str(UnreadableAudio.because(error)))
            continue
        stamp = _stamp(status)
        entry = before.get(path, "")
        if not stat.S_ISREG(status.st_mode):
            results[path] = Scanned(problem="unreadable: it is not an ordinary file")
        elif entry.startswith(stamp):
            after[path] = entry
            results[path] = Scanned(entry[len(stamp) :], status.st_size)
        else:
            changed.append((path, stamp))
    with ThreadPoolExecutor(READERS) as pool:
        shares = [changed[start::READERS] for start in range(READERS)]
        hashed = pool.map(lambda share: [_hash(path) for path, _ in share], shares)
        for share, found in zip(shares, hashed, strict=True):
            for (path, stamp), scanned in zip(share, found, strict=True):
                results[path] = scanned
                if not scanned.problem:
                    after[path] = stamp + scanned.content
    _update_cache(cache, before, after)
    return [results[path] for path in paths]


@contextmanager
def unchanged(path: Path, content: str) -> Iterator[None]:
    """Raise `UnreadableAudio` unless a file has the hash `content` for as long as it is read.

    That error replaces any other that is raised meanwhile, which the change may have caused.
    """
    before = _stamp_now(path)
    found = _hash(str(path))
    if found.content != content:
        raise UnreadableAudio(found.problem or CHANGED)
    try:
        yield
    finally:
        if _stamp_now(path) != before:
            raise UnreadableAudio(CHANGED)


def estimate_seconds(
    paths: Sequence[str], sizes: Sequence[int], cache: Path | None = None
) -> list[float]:
    """Estimate each file's duration from its size.

    Only a few headers are read for each suffix and size, so this is good for nothing but estimates.
    """
    kinds = [(path[-4:], size.bit_length()) for path, size in zip(paths, sizes, strict=True)]
    members = defaultdict(list)
    for at, kind in enumerate(kinds):
        members[kind].append(at)
    before: dict[str, float] = _read_cache(cache) if cache else {}
    after: dict[str, float] = {}

    def seconds(at: int) -> float:
        key = f"{sizes[at]} {paths[at]}"
        if key in before:
            return after.setdefault(key, before[key])
        from speechmill.audio.container import header_seconds  # PyAV is slow to import

        return after.setdefault(key, header_seconds(paths[at]) or 0)

    paces = {}
    for kind, alike in members.items():
        step = math.ceil(len(alike) / PROBES)
        sample = (at for at in alike[::step] if sizes[at])
        paces[kind] = pace(seconds(at) / sizes[at] for at in sample)
    if cache:
        _update_cache(cache, before, after)
    return [size * paces[kind] for size, kind in zip(sizes, kinds, strict=True)]


def pace(claims: Iterable[float]) -> float:
    """Return the seconds of sound in a byte: the median of the believable claims of headers."""
    believed = [claim for claim in claims if 0 < claim < MOST_SECONDS_PER_BYTE]
    return median(believed or [USUAL_SECONDS_PER_BYTE])


def stamp_of(path: str | Path) -> str:
    """Return a text that changes whenever the file is written to."""
    return _stamp(os.stat(path))


def remembered(memory: Path, source: str, key: list[object], work: Callable[[], Any]) -> Any:
    """Return what `work` makes of a large source, cached as JSON for as long as `key` holds."""
    cache = memory / "sources" / f"{xxh3_64_hexdigest(os.fsencode(source))}.json"
    before = _read_cache(cache)
    if before.get("key") == key:
        return before["value"]
    value = work()
    _update_cache(cache, before, {"key": key, "value": value})
    return value


def _read_cache(cache: Path) -> Any:
    """Return what a cache holds, which is nothing if it is missing or damaged."""
    try:
        return read_json(cache)
    except FileNotFoundError, DamagedFile:
        return {}


def _update_cache(cache: Path, before: object, after: object) -> None:
    if after != before:
        with replacing(cache, durable=False) as draft:
            draft.write_text(json.dumps(after))


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} "


def _stamp_now(path: Path) -> str:
    try:
        return stamp_of(path)
    except OSError as error:
        raise UnreadableAudio.because(error) from None


def _hash(path: str) -> Scanned:
    digest = xxh3_64()
    try:
        with open(path, "rb", buffering=0) as file:
            while block := file.read(1 << 18):
                digest.update(block)
            return Scanned(digest.hexdigest(), file.tell())
    except OSError as error:
        return Scanned(problem=str(UnreadableAudio.because(error)))
