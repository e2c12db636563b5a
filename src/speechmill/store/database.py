"""Writes and reads LMDBs that Caffe's tools can open too.

Nothing is locked: a store has one writer, in a private folder, and never changes once it is
published. So stores work on file systems without locks. LMDB has no checksums, so `format.json`
keeps one for each record, and every read is checked.
"""

import os
import resource
import sys
from array import array
from base64 import b64decode, b64encode
from collections.abc import Iterable, Sequence
from pathlib import Path

import lmdb
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest, xxh3_128_hexdigest

from speechmill.runtime.errors import DamagedFile, PassingTrouble, SpeechmillError
from speechmill.runtime.files import read_json, write_json

FORMAT = 1
DATA = "data.mdb"
ABOUT = "format.json"
TRANSACTION_BYTES = 16 << 20
RECORD_OVERHEAD = 8 << 10  # bytes that are allowed for each record besides its value
MAX_OPEN = 2000  # stores, in one process
Checksums = NDArray[np.uint64]  # [2, records]: hashes of the keys, sorted, and of their values

_open: dict[Path, lmdb.Environment] = {}  # in the order that they were opened
_checksums: dict[Path, tuple[int, Checksums]] = {}  # with the time that they were written


def write_store(folder: Path, records: Iterable[tuple[str, bytes]], **about: object) -> None:
    """Make a store of (key, value) records in bounded memory. `about` goes to `format.json`."""
    folder.mkdir(exist_ok=True)
    checksums = array("Q")  # the hash of each record's key, and then of its value
    try:
        with lmdb.open(str(folder), map_size=1 << 20, lock=False, sync=False, lib_version=0) as env:
            batch, size = [], 0
            for key, value in records:
                batch.append((key.encode(), value))
                checksums.extend(map(xxh3_64_intdigest, batch[-1]))
                size += len(value) + RECORD_OVERHEAD
                if size >= TRANSACTION_BYTES:
                    _commit(env, batch, size)
                    _start_writing_back(folder / DATA)
                    batch, size = [], 0
            _commit(env, batch, size)
            env.sync(True)
    except lmdb.Error as error:
        # LMDB reports a short write, which is what a full disk gives, as an I/O error.
        raise PassingTrouble(
            f"cannot write {folder}; is the disk or the quota full? ({error})"
        ) from None
    pairs = np.array(checksums, "<u8").reshape(-1, 2)
    by_key = pairs[pairs[:, 0].argsort()]
    packed = by_key.T.tobytes()
    content = {"content": xxh3_128_hexdigest(packed), "checksums": b64encode(packed).decode()}
    write_json(folder / ABOUT, {"format": FORMAT, **about, **content})


def read_record(folder: Path, key: str) -> bytes:
    """Return a key's value, or raise `DamagedFile` if it is missing or its checksum is wrong."""
    try:
        with _environment(folder).begin() as transaction:
            value: bytes | None = transaction.get(key.encode())
    except lmdb.Error as error:
        raise DamagedFile(folder / DATA, str(error)) from None
    if value is None:
        raise DamagedFile(folder / DATA, f"it has no record {key}")
    _, known = _checksums[folder]
    if known.size and _look_up(known, [key])[0] != xxh3_64_intdigest(value):
        raise DamagedFile(folder / DATA, f"the checksum of {key} is wrong")
    return value


def checksums_of(folder: Path, keys: Sequence[str]) -> bytes:
    """Return a checksum of each of those records' values, as 8 bytes each.

    Only a store that keeps no checksums has to have its records read for this.
    """
    _read_about(folder)
    _, known = _checksums[folder]
    if known.size:
        return _look_up(known, keys).tobytes()
    return np.array([xxh3_64_intdigest(read_record(folder, key)) for key in keys], "<u8").tobytes()


def close_stores() -> None:
    """Give back the mapped memory. Stores open again when they are next read."""
    while _open:
        _, env = _open.popitem()
        env.close()


def _look_up(known: Checksums, keys: Sequence[str]) -> Checksums:
    """Return the stored checksum of each key's value. An unknown key gets some other key's."""
    hashes = np.array([xxh3_64_intdigest(key.encode()) for key in keys], np.uint64)
    key_hashes, value_hashes = known[0], known[1]
    values: Checksums = value_hashes.take(key_hashes.searchsorted(hashes), mode="clip")
    return values


def _commit(env: lmdb.Environment, batch: list[tuple[bytes, bytes]], size: int) -> None:
    """Write a batch of records, of about `size` bytes in all, in one transaction."""
    # The map grows with the data, because some clusters refuse a huge one.
    mebibytes = (_bytes_used(env) + 2 * size) // 2**20 + 4
    env.set_mapsize(mebibytes * 2**20)
    with env.begin(write=True) as transaction:
        offered, added = transaction.cursor().putmulti(batch, overwrite=False)
    if added != offered:
        raise ValueError("two records have the same key")


def _bytes_used(env: lmdb.Environment) -> int:
    return int((env.info()["last_pgno"] + 1) * env.stat()["psize"])


def _start_writing_back(file: Path) -> None:
    """Let the disk work while the next records are made, so the last sync is short."""
    if sys.platform == "linux":
        with file.open("rb") as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _environment(folder: Path) -> lmdb.Environment:
    """Return a store's environment, opening it if need be. LMDB allows a process only one."""
    if folder not in _open:
        # Most of the files that a process may have open are left to its other work.
        allowed = resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 3
        most_open = allowed if 0 < allowed < MAX_OPEN else MAX_OPEN
        while len(_open) >= most_open:
            oldest = next(iter(_open))
            _open.pop(oldest).close()
        _read_about(folder)
        env = lmdb.open(str(folder), readonly=True, lock=False, lib_version=0)
        if (folder / DATA).stat().st_size < _bytes_used(env):  # reading on would raise SIGBUS
            env.close()
            raise DamagedFile(folder / DATA, "it is cut short")
        _open[folder] = env
    return _open[folder]


def _read_about(folder: Path) -> None:
    """Check a store's format and load its checksums, unless those in memory are up to date."""
    try:
        written = (folder / ABOUT).stat().st_mtime_ns
    except FileNotFoundError:
        raise SpeechmillError(f"there is no store at {folder}; run `prepare` first") from None
    cached = _checksums.get(folder)
    if cached is None or cached[0] != written:
        about = read_json(folder / ABOUT)
        if about["format"] != FORMAT:
            raise SpeechmillError(
                f"{folder} has format {about['format']}; upgrade speechmill to read it"
            )
        packed = b64decode(about.get("checksums", ""))
        _checksums[folder] = written, np.frombuffer(packed, "<u8").reshape(2, -1)


os.register_at_fork(before=close_stores)
