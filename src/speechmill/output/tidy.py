"""Keeps the output folder in order without destroying anything that speechmill did not make."""

import filecmp
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from speechmill.output.records import Records
from speechmill.runtime.contents import OUT_OF_DATE
from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.files import write_lines

# The folders that a run writes at the top of its output.
WRITTEN = ".state wav png lmdb encoders splits export models predictions enhancement logs".split()
# The end of a shard's path, such as /007, /007.csv or /007/data.mdb.
SHARD = re.compile(r"/(\d{3,})(\.\w+|/data\.mdb|/format\.json)?$")
# The start of a path that the enhancement branch writes.
OF_PAIRS = re.compile(r"enhancement/|export/pairs/|(lmdb|logs|\.state).*/(pairs|score|enhance\w*)/")
OF_NOISES = re.compile(r"(lmdb|logs|\.state/decoded)/noises/")
Shards = Mapping[
    str, Collection[object]
]  # of each branch that is configured: corpus, pairs, noises


def refuse_to_cover(output: str, folders: Iterable[str]) -> None:
    """Stop if a folder of recordings is the output folder, or lies where a run writes.

    The next walk over that folder would find speechmill's own WAVs there.
    """
    root = Path(output).resolve()
    for source in (Path(folder).resolve() for folder in folders):
        if source == root or any(source.is_relative_to(root / name) for name in WRITTEN):
            raise SpeechmillError(f"output: {root} would be written over the audio in {source}")


def refuse_to_destroy(records: Records, paths: Iterable[str], sources: Collection[str]) -> None:
    """Stop if replacing the paths would destroy an input, or anything speechmill did not make.

    `sources` has the real paths of the input tables, and of the input recordings' folders.
    """
    for path in filter(os.path.lexists, paths):
        if victim := records.foreign(path):
            raise SpeechmillError(_in_the_way(victim, records))
        if os.path.realpath(path) in sources:
            raise SpeechmillError(
                f"{path} is both an input and an output; move it, or choose another output"
            )


def _in_the_way(victim: str | Path, records: Records) -> str:
    """Return the message about a file that a run must not replace."""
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
    """Delete the shards past the count. Once `shards` is lowered, their clips have moved."""
    for name in list(records.known):
        match = SHARD.search(name)
        if not match:
            continue
        shard_count = len(shards.get(_branch(name), ()))  # 0 if the branch is not configured
        if shard_count == 0 or int(match[1]) < shard_count:
            continue
        path = str(records.root / name)
        if records.foreign(path) or os.path.realpath(path) in sources:
            continue
        if os.path.isdir(path):
            shutil.rmtree(path)
        else:
            Path(path).unlink(missing_ok=True)
        with suppress(OSError):  # its folder goes too, if that is now empty
            os.rmdir(os.path.dirname(path))
        del records.known[name]


def set_edited_aside(records: Records, paths: Iterable[str]) -> Iterator[str]:
    """Keep a copy of each edited file among outputs that are about to be replaced.

    Yields a line to show for each output that was altered. Folders, empty files, stores, logs and
    speechmill's own state are not worth a copy.
    """
    for path in filter(os.path.exists, paths):
        name = records.name(path)
        record = records.get(path)
        if record and record.params and records.is_as_made(path, record):
            continue
        if name.startswith((".state", "lmdb", "logs", "/")) or not _has_bytes(path):
            if record and record.params:
                yield f"{path} is not as it was written, and is made again"
            continue
        kept = _place_for_copy(path, records.root, name)
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, kept)
        yield f"{path} was changed, and is made again; the changed file is now {kept}"


def _place_for_copy(path: str, root: Path, name: str) -> Path:
    """Return where to keep an edited file: a place that is free, or has the same bytes already."""
    place = root / f".state/edited/{name}"
    number = 0
    while place.exists() and not filecmp.cmp(place, path, shallow=False):
        number += 1
        place = root / f".state/edited/{name}.{number}"
    return place


def list_out_of_date(
    records: Records, shards: Shards, enhancers: Collection[str], is_current: Callable[[str], bool]
) -> list[str]:
    """Return the outputs that are still there, although the config would now give others.

    They are also written down in the output folder, unless a user's file has the list's name.
    """
    names = []
    of_enhancers = tuple(f"models/{name}/" for name in enhancers)
    for name in sorted(records.known):
        branch = "pairs" if name.startswith(of_enhancers) else _branch(name)
        if name.startswith((".state", "logs", "/", OUT_OF_DATE)) or branch not in shards:
            continue
        path = os.path.join(records.root, name).removeprefix("./")
        if not is_current(path) and os.path.exists(path):
            names.append(name)
    listed = records.root / OUT_OF_DATE
    if not records.foreign(str(listed)):
        listed.unlink(missing_ok=True)
        records.drop([str(listed)])
        if names:
            records.claim(str(listed))
            write_lines(listed, names)
    return names


def _has_bytes(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


def _branch(name: str) -> str:
    """Return the branch that writes an output: "pairs" for enhancement, or else "corpus".

    The noises have shards of their own, and so count as a branch.
    """
    if OF_NOISES.match(name):
        return "noises"
    return "pairs" if OF_PAIRS.match(name) else "corpus"
