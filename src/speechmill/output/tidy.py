"""Keeps the output folder in order without destroying anything that speechmill did not make."""

import filecmp
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from speechmill.output.records import Records
from speechmill.runtime.contents import OUT_OF_DATE
from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.files import write_lines

WRITTEN = ".state wav png lmdb encoders splits export models predictions enhancement logs".split()
SHARD = re.compile(r"/(\d{3,})(\.\w+|/data\.mdb|/format\.json)?$")
OF_PAIRS = re.compile(
    r"enhancement/|models/phasen/|(lmdb|logs|\.state).*/(pairs|score|enhance\w*)/"
)
Shards = Mapping[str, Collection[object]]  # of each branch that is configured: corpus, pairs


def refuse_to_cover(output: str, folders: Iterable[str]) -> None:
    """Or the next walk over a folder of recordings would find our own WAVs there."""
    root = Path(output).resolve()
    for source in (Path(folder).resolve() for folder in folders):
        if source == root or any(source.is_relative_to(root / name) for name in WRITTEN):
            raise SpeechmillError(f"output: {root} would be written over the audio in {source}")


def refuse_to_destroy(records: Records, paths: Iterable[str], sources: Collection[str]) -> None:
    """`sources` has the real paths of the input tables, and of the input recordings' folders."""
    for path in filter(os.path.lexists, paths):
        if victim := records.foreign(path):
            raise SpeechmillError(_in_the_way(victim, records))
        if os.path.realpath(path) in sources:
            raise SpeechmillError(
                f"{path} is both an input and an output; move it, or choose another output"
            )


def _in_the_way(victim: str | Path, records: Records) -> str:
    if not records.known and (records.root / "logs").exists():
        return (
            f"{victim} is in the way, and there is no record of what speechmill made in "
            f"{records.root}: it is from release 0.1.0, or has lost its .state folder; "
            "move the old outputs, or choose another output"
        )
    return (
        f"{victim} is in the way, and speechmill did not make it; move it, or choose another output"
    )


def remove_spare_shards(records: Records, shards: Shards, sources: Collection[str]) -> None:
    """After `shards` was lowered, the shards past the count hold clips that have moved."""
    for name in list(records.known):
        shard = SHARD.search(name)
        if shard and 0 < len(shards.get(_branch(name), ())) <= int(shard[1]):
            path = str(records.root / name)
            if records.foreign(path) or os.path.realpath(path) in sources:
                continue
            shutil.rmtree(path) if os.path.isdir(path) else Path(path).unlink(missing_ok=True)
            with suppress(OSError):
                os.rmdir(os.path.dirname(path))
            del records.known[name]


def set_edited_aside(records: Records, paths: Iterable[str]) -> Iterator[str]:
    """Of outputs that are about to be replaced. Yields a line for each that was altered."""
    for path in filter(os.path.exists, paths):
        name, record = records.name(path), records.get(path)
        if record and record.params and records.is_as_made(path, record):
            continue
        if name.startswith((".state", "lmdb", "logs", "/")) or not _has_bytes(path):
            if record and record.params:
                yield f"{path} is not as it was written, and is made again"
            continue
        copies = (records.root / f".state/edited/{name}{f'.{n}' * bool(n)}" for n in count())
        kept = next(copy for copy in copies if not copy.exists() or filecmp.cmp(copy, path, False))
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, kept)
        yield f"{path} was changed, and is made again; the changed file is now {kept}"


def list_out_of_date(
    records: Records, shards: Shards, is_current: Callable[[str], bool]
) -> list[str]:
    """Writes down the outputs that are still there, although the config would now give others."""
    names = [
        name
        for name in sorted(records.known)
        if not name.startswith((".state", "logs", "/", OUT_OF_DATE))
        and _branch(name) in shards
        and not is_current(path := os.path.join(records.root, name).removeprefix("./"))
        and os.path.exists(path)
    ]
    if not records.foreign(str(listed := records.root / OUT_OF_DATE)):
        listed.unlink(missing_ok=True)
        records.drop([str(listed)])
        if names:
            records.claim(str(listed))
            write_lines(listed, names)
    return names


def _has_bytes(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


def _branch(name: str) -> str:
    return "pairs" if OF_PAIRS.match(name) else "corpus"
