"""What each output was made from. It is kept in the output folder, and so travels with it.

The records are lines of JSON in a journal. Before a run writes an output, it *claims* the path
with an empty record. Once the output is whole, a full record follows. A file's *identity* is a
hash that changes when its content does.
"""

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
CLOCK_SECONDS = 0.1  # by which a folder's files may seem newer than its list of contents
NEWEST_FILES = 50_000  # whose sizes every run checks: a power cut can spoil only new files
Params = dict[str, str]  # a hash of the value of each of a job's params


class Record(NamedTuple):
    """What one output was made from, and how it looked when it was made.

    An empty one is a claim: it says only that the path is speechmill's to replace.
    """

    params: Params | None = None  # None in a claim
    inputs: str = ""  # a hash of their identities
    identity: str = ""  # a hash of its content
    size: int = 0  # of a file, or of a folder's list of contents
    mtime: int = 0  # of the same, in nanoseconds
    files: int | None = None  # how many a folder holds; None for a file
    folder_mtime: int = 0  # of the folder itself


class Records:
    """The records of one output folder. They have one writer at a time.

    Methods take paths that start from the working folder. `known` has the records by `name`.
    """

    def __init__(self, root: str) -> None:
        self.root = Path(root)
        self._journals = [self.root / name for name in JOURNALS]
        self._absolute_prefix = os.path.abspath(root).rstrip("/") + "/"
        self._given_prefix = os.path.join(self.root, "").removeprefix("./")
        text, copy = (path.read_bytes() if path.exists() else b"" for path in self._journals)
        self._journals_differ = text != copy
        self.known = _merged(_parsed(text), _parsed(copy)) if text != copy else _parsed(text)
        self.redo = list(self.root.glob(f"{REDO}/*"))
        for marker in self.redo:
            # The marker names an output, or a file in one. Only its claim is kept.
            wanting = marker.read_text(errors="surrogateescape")
            for name in (wanting, os.path.dirname(wanting)):
                if name in self.known:
                    self.known[name] = Record()
        self._identities: dict[str, str] = {}  # by path
        self._seen: dict[str, Record] = {}  # of inputs that another program made
        self._newest = _newest_folders(self.known)

    def name(self, path: str) -> str:
        """Return a path relative to the output folder, or as an absolute one if it is outside."""
        if self._given_prefix and path.startswith(self._given_prefix):
            return path[len(self._given_prefix) :]
        return os.path.abspath(path).removeprefix(self._absolute_prefix)

    def get(self, path: str) -> Record | None:
        """Return a path's record or claim, or None if it has neither."""
        return self.known.get(self.name(path))

    def digest(self, inputs: Iterable[str]) -> str:
        """Return one hash of the identities of a job's inputs."""
        return xxh3_64_hexdigest(" ".join(map(self._identity, inputs)).encode())

    def fault(self, outputs: Iterable[str], params: Params, inputs: str) -> tuple[str, str] | None:
        """Return why a job's outputs are stale and the path or params concerned, or else None.

        `inputs` is the `digest` of the job's inputs. The reason is one of these:

        - "never made": the path has no full record, and does not exist.
        - "unrecorded": it has no full record, but exists.
        - "params" or "inputs": it was made with other params, or from other inputs.
        - "altered": it was changed after it was made.

        An output that has its record, and is only missing, is not stale.
        """
        for path in outputs:
            record = self.get(path)
            if not (record and record.params):
                reason = "unrecorded" if os.path.lexists(path) else "never made"
                return reason, path
            changed = {name for name, _ in params.items() ^ record.params.items()}
            if changed:
                return "params", ", ".join(sorted(changed))
            if inputs != record.inputs:
                return "inputs", path
            if os.path.exists(path) and not self.is_as_made(path, record):
                return "altered", path
        return None

    def is_as_made(self, path: str, record: Record) -> bool:
        """Tell whether an output that exists is still as its record describes it."""
        try:
            status = os.stat(path if record.files is None else f"{path}/{CONTENTS}")
            # An archive keeps only whole seconds, so a restored output may have lost the rest.
            times = record.mtime, record.mtime - record.mtime % 10**9
            same_stamp = status.st_size == record.size and status.st_mtime_ns in times
            if not same_stamp and (_is_store(path) or _identify(path, record) != record.identity):
                return False
            if record.files is None or not self._needs_a_look(path, record):
                return True
            # In a copy that did not keep the times, only sizes can be compared.
            since = status.st_mtime + CLOCK_SECONDS if same_stamp else math.inf
            return is_whole(Path(path), untouched_since=since)
        except OSError, DamagedFile:
            return False

    def foreign(self, path: str) -> str | Path | None:
        """Return something at this path, or in it, that speechmill did not make, or else None."""
        if os.path.isdir(path) and not os.path.islink(path):
            return foreign_file(Path(path))
        return path if os.path.lexists(path) and self.get(path) is None else None

    def add(self, outputs: Iterable[str], params: Params, inputs: str) -> None:
        """Record a job's finished outputs. `inputs` is the `digest` of its inputs."""
        made = {}
        for path in filter(os.path.exists, outputs):
            made[self.name(path)] = _record_of(path, params, inputs)
        # A temporary input of the user's may be gone at the next run, and is no change then.
        for name, record in self._seen.items():
            if self.known.get(name) != record:
                made[name] = record
        self._append(made)

    def claim(self, path: str) -> None:
        """Record that a path is speechmill's to replace."""
        self._append({self.name(path): Record()})

    def forget(self, paths: Iterable[str]) -> None:
        """Forget the remembered identities of files that have just been written."""
        for path in paths:
            self._identities.pop(path, None)

    def save(self, claimed: Iterable[str]) -> None:
        """Claim the paths that a run will write, and bring the journals up to date.

        Call it before anything is written, so that what a kill leaves behind is known to be ours.
        Old claims of paths that do not exist are dropped.
        """
        root = str(self.root)
        before = self.known
        kept = {
            name: record
            for name, record in before.items()
            if record.params or os.path.lexists(os.path.join(root, name))
        }
        claims = {self.name(path): Record() for path in claimed}
        self.known = claims | kept
        if self.known != before or self.redo or self._journals_differ:
            self._rewrite()
        while self.redo:
            self.redo.pop().unlink()

    def drop(self, paths: Iterable[str]) -> None:
        """Drop the records of outputs deleted on purpose. What appears there later is a user's."""
        dropped = {name for name in map(self.name, paths) if name in self.known}
        for name in dropped:
            del self.known[name]
        if dropped:
            self._rewrite()

    def _needs_a_look(self, folder: str, record: Record) -> bool:
        """Tell whether each file in a folder should be checked, which is too slow to do always."""
        touched = os.stat(folder).st_mtime_ns != record.folder_mtime
        name = self.name(folder)
        # An export has few files, and some lie in subfolders.
        return touched or name in self._newest or name.startswith("export/")

    def _append(self, records: dict[str, Record]) -> None:
        self.known |= records
        for journal in self._journals:
            with journal.open("a") as file:
                file.write("\n" + _lines(records))  # the line before may be torn

    def _rewrite(self) -> None:
        text = _lines(self.known)
        for journal in self._journals:
            with replacing(journal) as draft:
                draft.write_text(text)
        self._journals_differ = False

    def _identity(self, path: str) -> str:
        """Return an input's identity: from its record if it has one, or else by hashing it.

        It is remembered from before the work starts, so that an edit during it is noticed.
        """
        if path in self._identities:
            return self._identities[path]
        seen_name = f"{SEEN}/{xxh3_64_hexdigest(os.fsencode(os.path.abspath(path)))}"
        record = self.get(path)
        if record is None and not os.path.exists(path):
            record = self.known.get(seen_name)  # another program's temporary file, now gone
        identity = record.identity if record and record.identity else _hash(path)
        self._identities[path] = identity
        if record is None and not self.name(path).startswith(".state"):
            self._seen[seen_name] = Record({"path": path}, identity=identity)
        return identity


def ask_to_redo(root: Path, path: Path) -> None:
    """Have the output that is, or holds, `path` made again. Any process may ask."""
    (root / REDO).mkdir(exist_ok=True)
    name = os.path.abspath(path).removeprefix(os.path.join(os.path.abspath(root), ""))
    (root / REDO / os.urandom(6).hex()).write_text(name, errors="surrogateescape")


def _record_of(path: str, params: Params, inputs: str) -> Record:
    """Describe an output that has just been made."""
    contents = read_contents(Path(path)) if os.path.isdir(path) else None
    status = os.stat(path if contents is None else f"{path}/{CONTENTS}")
    return Record(
        params,
        inputs,
        identity=_identify(path, Record(params, inputs)),
        size=status.st_size,
        mtime=status.st_mtime_ns,
        files=None if contents is None else len(contents),
        folder_mtime=os.stat(path).st_mtime_ns,
    )


def _newest_folders(records: dict[str, Record]) -> set[str]:
    """Return the names of the newest folders, as many as it takes to hold `NEWEST_FILES` files."""
    newest = set()
    files = 0
    for name, record in sorted(records.items(), key=lambda item: -item[1].mtime):
        if files >= NEWEST_FILES:
            break
        if record.files is not None:
            newest.add(name)
            files += record.files
    return newest


def _is_store(path: str) -> bool:
    """Tell whether a path is an LMDB's data file."""
    return path.endswith("data.mdb")


def _identify(path: str, record: Record) -> str:
    """Return an output's identity.

    A folder or a store is too large to read, so its identity comes from what it was made from,
    and from the small files that say what it holds.
    """
    if _is_store(path):
        about = [os.path.join(os.path.dirname(path), "format.json")]
    elif os.path.exists(f"{path}/{CONTENTS}"):
        about = [f"{path}/{CONTENTS}", f"{path}/{CHECKSUMS}"]
    else:
        return _hash(path)
    return xxh3_64_hexdigest(repr([record.params, record.inputs, *map(_hash, about)]).encode())


def _hash(path: str) -> str:
    """Hash a file's bytes. Of a folder or a store, hash only the files' names, sizes and times."""
    if os.path.isfile(path) and not _is_store(path):
        with open(path, "rb") as stream:
            return file_digest(stream, xxh3_64).hexdigest()
    files = sorted(Path(path).rglob("*")) if os.path.isdir(path) else [Path(path)]
    stamps = [
        (file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()
    ]
    return xxh3_64_hexdigest(repr(stamps).encode())


def _parsed(journal: bytes) -> dict[str, Record]:
    """Return the last record of each name in a journal."""
    records = {}
    for line in journal.splitlines():
        with suppress(ValueError, TypeError):  # a line may be torn
            name, *fields = json.loads(line)
            records[name] = Record(*fields)
    return records


def _merged(first: dict[str, Record], second: dict[str, Record]) -> dict[str, Record]:
    """Join the records of two journals that differ. The first wins, unless it has only a claim.

    A journal that was cut short may have a path's claim, and not the record that followed.
    """
    full = {name: record for name, record in first.items() if record.params}
    return first | second | full


def _lines(records: dict[str, Record]) -> str:
    return "".join(json.dumps([name, *record]) + "\n" for name, record in records.items())
