"""Hashes the inputs' contents, reading a file again only when it has been touched."""

import json
import os
import stat
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

from xxhash import xxh3_64

from speechmill.audio.container import header_seconds
from speechmill.files import read_json
from speechmill.planning.orders import replace_file

READERS = 8  # network file systems reward a few reads at once
PROBES = 9
USUAL_SECONDS_PER_BYTE = 1 / 16_000


class Scanned(NamedTuple):
    content: str = ""
    size: int = 0
    problem: str = ""


def scan(paths: Sequence[str], cache: Path) -> list[Scanned]:
    before: dict[str, str] = read_json(cache) if cache.exists() else {}
    after: dict[str, str] = {}
    results: dict[str, Scanned] = {}
    changed = []
    for path in dict.fromkeys(paths):
        try:
            status = os.stat(path)
        except (OSError, ValueError) as error:
            results[path] = _unreadable(error)
            continue
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} "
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
    if after != before:
        replace_file(cache, json.dumps(after).encode())
    return [results[path] for path in paths]


def seconds_per_byte(paths: Sequence[str]) -> float:
    """From a few headers, which is good enough for estimates and for nothing else."""
    sample = paths[:: len(paths) // PROBES + 1]
    rates = [seconds / os.path.getsize(p) for p in sample if (seconds := header_seconds(p))]
    return median(rates) if rates else USUAL_SECONDS_PER_BYTE


def _hash(path: str) -> Scanned:
    digest = xxh3_64()
    try:
        with open(path, "rb", buffering=0) as file:
            while block := file.read(1 << 18):
                digest.update(block)
            return Scanned(digest.hexdigest(), file.tell())
    except OSError as error:
        return _unreadable(error)


def _unreadable(error: OSError | ValueError) -> Scanned:
    if isinstance(error, FileNotFoundError | NotADirectoryError | ValueError):
        return Scanned(problem="missing: there is no such file")
    return Scanned(problem=f"unreadable: {error.strerror}")
