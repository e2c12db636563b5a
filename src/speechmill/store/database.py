"""Writes and reads LMDBs that Caffe's tools can open too.

Nothing is locked: a store has one writer, in a private folder, and never changes once it is
published. So stores work on file systems without locks.
"""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import lmdb
from xxhash import xxh3_128

from speechmill.errors import SpeechmillError
from speechmill.files import read_json, write_json

FORMAT = 1
TRANSACTION_BYTES = 16 << 20
RECORD_OVERHEAD = 8 << 10
MAX_OPEN = 400  # stays under the usual limit of 1,024 open files

_open: dict[Path, lmdb.Environment] = {}


def write_store(folder: Path, records: Iterable[tuple[str, bytes]], **about: object) -> None:
    """Make a store of (key, value) records in bounded memory. `about` goes to `format.json`."""
    folder.mkdir()
    content = xxh3_128()
    try:
        with lmdb.open(str(folder), map_size=1 << 20, lock=False, sync=False, lib_version=0) as env:
            batch, size = [], 0
            for key, value in records:
                batch.append((key.encode(), value))
                content.update(batch[-1][0])
                content.update(value)
                size += len(value) + RECORD_OVERHEAD
                if size >= TRANSACTION_BYTES:
                    _commit(env, batch, size)
                    _start_writing_back(folder / "data.mdb")
                    batch, size = [], 0
            _commit(env, batch, size)
            env.sync(True)
    except lmdb.Error as error:
        # LMDB reports a short write, which is what a full disk gives, as an I/O error.
        raise SpeechmillError(
            f"cannot write {folder}; is the disk or the quota full? ({error})"
        ) from None
    write_json(folder / "format.json", {"format": FORMAT, **about, "content": content.hexdigest()})


def read_record(folder: Path, key: str) -> bytes:
    with _environment(folder).begin() as transaction:
        value: bytes | None = transaction.get(key.encode())
    if value is None:
        raise SpeechmillError(f"{folder} has no record {key}; run `prepare` again")
    return value


def close_stores() -> None:
    """Give back the mapped memory. Stores open again when they are next read."""
    while _open:
        _open.popitem()[1].close()


def _commit(env: lmdb.Environment, batch: list[tuple[bytes, bytes]], size: int) -> None:
    # The map grows with the data, because some clusters refuse a huge one.
    used = (env.info()["last_pgno"] + 1) * env.stat()["psize"]
    env.set_mapsize(((used + 2 * size >> 20) + 4) << 20)
    with env.begin(write=True) as transaction:
        offered, added = transaction.cursor().putmulti(batch, overwrite=False)
    if added != offered:
        raise ValueError("two records have the same key")


def _start_writing_back(file: Path) -> None:
    """Let the disk work while the next records are made, so the last sync is short."""
    if sys.platform == "linux":
        with file.open("rb") as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _environment(folder: Path) -> lmdb.Environment:
    """One environment a store and process, which is all that LMDB allows."""
    if folder not in _open:
        if len(_open) >= MAX_OPEN:
            _open.pop(next(iter(_open))).close()
        if not (folder / "format.json").exists():
            raise SpeechmillError(f"there is no store at {folder}; run `prepare` first")
        if (version := read_json(folder / "format.json")["format"]) != FORMAT:
            raise SpeechmillError(f"{folder} has format {version}; upgrade speechmill to read it")
        _open[folder] = lmdb.open(str(folder), readonly=True, lock=False, lib_version=0)
    return _open[folder]


os.register_at_fork(before=close_stores)
