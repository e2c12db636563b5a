"""What each output was made from. It is kept in the output folder, and so travels with it."""

import json
import math
import os
from collections.abc import Iterable
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_64, xxh3_64_hexdigest

from speechmill.runtime.contents import CHECKSUMS, CONTENTS, foreign_file, is_whole, read_contents
from speechmill.runtime.errors import DamagedFile
from speechmill.runtime.files import replacing

# Without its records, no output could be told from a user's file, so they are kept twice.
JOURNALS = (".state/records.jsonl", ".state/records-copy")
REDO = ".state/redo"  # holds the names of outputs that were found wanting
SEEN = ".state/seen"  # names the records of inputs that another program made
CLOCK_SECONDS = 0.1
NEWEST_FILES = 50_000  # whose sizes every run checks: a power cut can spoil only new files
Params = dict[str, str]


class Record(NamedTuple):
    """With nothing in it, it says only that the path is speechmill's to replace."""

    params: Params | None = None  # hashed
    inputs: str = ""  # a hash of their identities
    identity: str = ""  # a hash of its content
    size: int = 0  # of a file, or of a folder's list of contents
    mtime: int = 0
    files: int | None = None  # in a folder
    folder_mtime: int = 0


class Records:
    """They have one writer at a time. Paths start from the working folder."""

    def __init__(self, root: str) -> None:
        self.root = Path(root)
        self._journals = [self.root / name for name in JOURNALS]
        self._prefix = os.path.abspath(root).rstrip("/") + "/"
        self._given = os.path.join(self.root, "").removeprefix("./")
        text, copy = (path.read_bytes() if path.exists() else b"" for path in self._journals)
        self._journals_differ = text != copy
        first, second = _parsed(text), _parsed(copy) if self._journals_differ else {}
        # A journal that was cut short may have a path's claim, and not the record that followed.
        self.known = first | second | {name: own for name, own in first.items() if own.params}
        self.redo = list(self.root.glob(f"{REDO}/*"))
        for name in (marker.read_text(errors="surrogateescape") for marker in self.redo):
            self.known |= {n: Record() for n in (name, os.path.dirname(name)) if n in self.known}
        self._identities: dict[str, str] = {}
        self._seen: dict[str, Record] = {}
        self._newest, left = set(), NEWEST_FILES
        for name, record in sorted(self.known.items(), key=lambda item: -item[1].mtime):
            if record.files is not None and (left := left - record.files) > -record.files:
                self._newest.add(name)

    def name(self, path: str) -> str:
        """Relative to the output folder, for a path inside it."""
        if self._given and path.startswith(self._given):
            return path[len(self._given) :]
        return os.path.abspath(path).removeprefix(self._prefix)

    def get(self, path: str) -> Record | None:
        return self.known.get(self.name(path))

    def digest(self, inputs: Iterable[str]) -> str:
        return xxh3_64_hexdigest(" ".join(map(self._identity, inputs)).encode())

    def fault(self, outputs: Iterable[str], params: Params, inputs: str) -> tuple[str, str] | None:
        """Why outputs are stale, and the path or the params concerned. A missing one is not."""
        for path in outputs:
            if not ((record := self.get(path)) and record.params):
                return "unrecorded" if os.path.lexists(path) else "never made", path
            if changed := {name for name, _ in params.items() ^ record.params.items()}:
                return "params", ", ".join(sorted(changed))
            if inputs != record.inputs:
                return "inputs", path
            if os.path.exists(path) and not self.is_as_made(path, record):
                return "altered", path
        return None

    def is_as_made(self, path: str, record: Record) -> bool:
        """For an output that exists."""
        try:
            status = os.stat(path if record.files is None else f"{path}/{CONTENTS}")
            # Archives keep whole seconds.
            times = record.mtime, record.mtime - record.mtime % 10**9
            same = status.st_size == record.size and status.st_mtime_ns in times
            if not same and (_is_store(path) or _identify(path, record) != record.identity):
                return False
            if record.files is None:
                return True
            touched = os.stat(path).st_mtime_ns != record.folder_mtime
            # In a copy that did not keep the times, only sizes can be compared.
            since = status.st_mtime + CLOCK_SECONDS if same else math.inf
            name = self.name(path)  # an export has few files, and some lie in subfolders
            look = touched or name in self._newest or name.startswith("export/")
            return not look or is_whole(Path(path), untouched_since=since)
        except OSError, DamagedFile:
            return False

    def foreign(self, path: str) -> str | Path | None:
        """What replacing this path would destroy that speechmill did not make."""
        if os.path.isdir(path) and not os.path.islink(path):
            return foreign_file(Path(path))
        return path if os.path.lexists(path) and self.get(path) is None else None

    def add(self, outputs: Iterable[str], params: Params, inputs: str) -> None:
        made = {}
        for path in filter(os.path.exists, outputs):
            contents = read_contents(Path(path)) if os.path.isdir(path) else None
            status = os.stat(path if contents is None else f"{path}/{CONTENTS}")
            identity = _identify(path, Record(params, inputs))
            files = None if contents is None else len(contents)
            stamp = status.st_size, status.st_mtime_ns, files, os.stat(path).st_mtime_ns
            made[self.name(path)] = Record(params, inputs, identity, *stamp)
        # A temporary input of the user's may be gone at the next run, and is no change then.
        made |= {n: r for n, r in self._seen.items() if self.known.get(n) != r}
        self._append(made)

    def claim(self, path: str) -> None:
        self._append({self.name(path): Record()})

    def forget(self, paths: Iterable[str]) -> None:
        """For files that have just been written."""
        for path in paths:
            self._identities.pop(path, None)

    def save(self, claimed: Iterable[str]) -> None:
        """Before anything is written, so that what a kill leaves behind is known to be ours."""
        root = str(self.root)
        kept = {
            n: r
            for n, r in self.known.items()
            if r.params or os.path.lexists(os.path.join(root, n))
        }
        before, self.known = self.known, {self.name(path): Record() for path in claimed} | kept
        if self.known != before or self.redo or self._journals_differ:
            self._rewrite()
        while self.redo:
            self.redo.pop().unlink()

    def drop(self, paths: Iterable[str]) -> None:
        """For outputs that were deleted on purpose. What appears there later is the user's."""
        if [self.known.pop(name) for name in map(self.name, paths) if name in self.known]:
            self._rewrite()

    def _append(self, records: dict[str, Record]) -> None:
        self.known |= records
        for journal in self._journals:
            with journal.open("a") as file:
                file.write("\n" + _lines(records))

    def _rewrite(self) -> None:
        text = _lines(self.known)
        for journal in self._journals:
            with replacing(journal) as draft:
                draft.write_text(text)
        self._journals_differ = False

    def _identity(self, path: str) -> str:
        """Remembered from before the work starts, so that an edit during it is noticed."""
        if path not in self._identities:
            name = f"{SEEN}/{xxh3_64_hexdigest(os.fsencode(os.path.abspath(path)))}"
            record = self.get(path) or (None if os.path.exists(path) else self.known.get(name))
            self._identities[path] = identity = (record and record.identity) or _hash(path)
            if not (record or self.name(path).startswith(".state")):
                self._seen[name] = Record({"path": path}, identity=identity)
        return self._identities[path]


def ask_to_redo(root: Path, path: Path) -> None:
    """Have the output that is, or holds, `path` made again. Any process may ask."""
    (root / REDO).mkdir(exist_ok=True)
    name = os.path.abspath(path).removeprefix(os.path.join(os.path.abspath(root), ""))
    (root / REDO / os.urandom(6).hex()).write_text(name, errors="surrogateescape")


def _is_store(path: str) -> bool:
    return path.endswith("data.mdb")


def _identify(path: str, record: Record) -> str:
    """A folder or a store is too large to read, but says what it holds."""
    if _is_store(path):
        about = [os.path.join(os.path.dirname(path), "format.json")]
    elif os.path.exists(f"{path}/{CONTENTS}"):
        about = [f"{path}/{CONTENTS}", f"{path}/{CHECKSUMS}"]
    else:
        return _hash(path)
    return xxh3_64_hexdigest(repr([record.params, record.inputs, *map(_hash, about)]).encode())


def _hash(path: str) -> str:
    if os.path.isfile(path) and not _is_store(path):
        with open(path, "rb") as file:
            return file_digest(file, xxh3_64).hexdigest()
    files = sorted(Path(path).rglob("*")) if os.path.isdir(path) else [Path(path)]
    stamps = [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.exists()]
    return xxh3_64_hexdigest(repr(stamps).encode())


def _parsed(journal: bytes) -> dict[str, Record]:
    """The last record of each name."""
    records = {}
    for line in journal.splitlines():
        with suppress(ValueError, TypeError):  # a line may be torn
            name, *fields = json.loads(line)
            records[name] = Record(*fields)
    return records


def _lines(records: dict[str, Record]) -> str:
    return "".join(json.dumps([name, *record]) + "\n" for name, record in records.items())
