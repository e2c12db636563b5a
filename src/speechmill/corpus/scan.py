"""Hashes the inputs' contents, reading a file again only when it has been touched."""

import json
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
PROBES = 3
USUAL_SECONDS_PER_BYTE = 1 / 16_000
MOST_SECONDS_PER_BYTE = 1 / 500  # a header that claims more is wrong
CHANGED = "changed: it was written to during the run"


class Scanned(NamedTuple):
    content: str = ""
    size: int = 0
    problem: str = ""


def scan(paths: Sequence[str], cache: Path) -> list[Scanned]:
    before: dict[str, str] = _remembered(cache)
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
        if not stat.S_ISREG(status.st_mode):
            results[path] = Scanned(problem="unreadable: it is not an ordinary file")
        elif (entry := before.get(path, "")).startswith(stamp):
            after[path], results[path] = entry, Scanned(entry[len(stamp) :], status.st_size)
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
    _remember(cache, before, after)
    return [results[path] for path in paths]


@contextmanager
def unchanged(path: Path, content: str) -> Iterator[None]:
    """Raises `UnreadableAudio` unless the file holds what was scanned for as long as it is read.

    That takes the place of any other fault found meanwhile, which may be the change's.
    """
    before = _stamp_now(path)
    if (found := _hash(str(path))).content != content:
        raise UnreadableAudio(found.problem or CHANGED)
    try:
        yield
    finally:
        if _stamp_now(path) != before:
            raise UnreadableAudio(CHANGED)


def estimate_seconds(
    paths: Sequence[str], sizes: Sequence[int], cache: Path | None = None
) -> list[float]:
    """From a few headers for each suffix and size, which is good for estimates and nothing else."""
    kinds = [(path[-4:], size.bit_length()) for path, size in zip(paths, sizes, strict=True)]
    members = defaultdict(list)
    for at, kind in enumerate(kinds):
        members[kind].append(at)
    before: dict[str, float] = _remembered(cache) if cache else {}
    after: dict[str, float] = {}

    def seconds(at: int) -> float:
        if (key := f"{sizes[at]} {paths[at]}") in before:
            return after.setdefault(key, before[key])
        from speechmill.audio.container import header_seconds  # PyAV is slow to import

        return after.setdefault(key, header_seconds(paths[at]) or 0)

    paces = {}
    for kind, alike in members.items():
        sample = (at for at in alike[:: -(-len(alike) // PROBES)] if sizes[at])
        paces[kind] = pace(seconds(at) / sizes[at] for at in sample)
    if cache:
        _remember(cache, before, after)
    return [size * paces[kind] for size, kind in zip(sizes, kinds, strict=True)]


def pace(claims: Iterable[float]) -> float:
    """Seconds of sound for each byte, from what some headers claim."""
    believed = [claim for claim in claims if 0 < claim < MOST_SECONDS_PER_BYTE]
    return median(believed or [USUAL_SECONDS_PER_BYTE])


def stamp_of(path: str | Path) -> str:
    """Changes whenever the file is written to."""
    return _stamp(os.stat(path))


def remembered(memory: Path, source: str, key: list[object], work: Callable[[], Any]) -> Any:
    """What `work` makes of a large source, kept as JSON for as long as `key` stays the same."""
    cache = memory / "sources" / f"{xxh3_64_hexdigest(os.fsencode(source))}.json"
    if (before := _remembered(cache)).get("key") == key:
        return before["value"]
    _remember(cache, before, {"key": key, "value": (value := work())})
    return value


def _remembered(cache: Path) -> Any:
    try:
        return read_json(cache)
    except FileNotFoundError, DamagedFile:
        return {}


def _remember(cache: Path, before: object, after: object) -> None:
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
