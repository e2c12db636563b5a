"""`speechmill label`: has a model label a folder's recordings, as a table of spans."""

import json
import os
import shlex
import sys
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from speechmill import __version__
from speechmill.cli.files import each_file, prepare_to_fork
from speechmill.cli.identify import open_identifier
from speechmill.corpus.folder import Folder
from speechmill.corpus.scan import stamp_of
from speechmill.inference.identifier import Identifier
from speechmill.inference.labelling import HEADER, Journal, Label
from speechmill.runtime.errors import SpeechmillError, first_few, say
from speechmill.runtime.files import replacing, write_csv
from speechmill.runtime.machine import duration, usable_cores
from speechmill.runtime.seeds import stable_hash

SECONDS_BETWEEN_LINES = 30  # of progress, where standard error is not a terminal


def main(options: Namespace) -> int:
    """Write the table, hearing only the files that an earlier call has not finished.

    Return 1 if any file could not be used.
    """
    root, table = Path(options.folder), Path(options.table)
    files = _recordings(root)
    journal = _journal_for(table)
    # With fewer files than cores, all the cores work on one file at a time.
    processes = usable_cores() if len(files) >= usable_cores() else 1
    prepare_to_fork(processes)
    identifier = open_identifier(options)
    settings = _settings(identifier, Path(options.model))
    keys = {file: f"{stable_hash(settings, file, _stamp(root / file)):016x}" for file in files}
    labels = {file: journal.labels(keys[file]) for file in files}
    to_do = [file for file in files if not labels[file]]
    if len(to_do) < len(files):
        say(f"{len(files) - len(to_do)} of {len(files)} files were labelled before")

    def label(file: str) -> list[Label]:
        spans = identifier.timeline(root / file)
        found = [Label.of(span, identifier.threshold) for span in spans]
        if not spans[0].is_unusable:  # the cause may pass, so such a file is tried again
            journal.add(keys[file], found)
        return found

    results = each_file(label, to_do, processes, on_gpu=identifier.on_gpu)
    sizes = [_size(root / file) for file in to_do]
    labels |= dict(zip(to_do, _with_progress(results, sizes), strict=True))

    model = _model_name(options.model)
    _journal_for(table)  # the table may have been edited meanwhile
    with replacing(table) as draft:
        write_csv(draft, HEADER, (own.row(file, model) for file in files for own in labels[file]))
        journal.vouch_for(draft)
    unusable = [file for file in files if not labels[file][-1].end]
    for file in unusable:
        say(f"{file}: {labels[file][0].note}")
    _summarise([own for file in files for own in labels[file]], len(files), len(unusable), options)
    return 1 if unusable else 0


def _recordings(root: Path) -> list[str]:
    """Return the audio files at any depth in a folder, as paths within it."""
    if not root.is_dir():
        raise SpeechmillError(f"there is no folder {root}")
    folder = Folder(str(root))
    if folder.archives:
        say(f"{first_few(folder.archives, 3)} is not read; unpack it to have it labelled")
    if not folder.audio:
        raise SpeechmillError(f"there is no audio in {root}")
    return folder.audio


def _journal_for(table: Path) -> Journal:
    """Return a table's journal, or stop if the table could not be written without loss."""
    if table.suffix.lower() != ".csv":
        raise SpeechmillError(f"{table}: the table is CSV, so name a .csv file")
    journal = Journal(table)
    if os.path.lexists(table) and not journal.vouches_for(table):
        raise SpeechmillError(
            f"{table} is there already, and is not as `label` wrote it; move it, or name another"
        )
    table.parent.mkdir(parents=True, exist_ok=True)
    journal.path.touch()  # fails now, and not after the first file, if nothing can be written here
    return journal


def _settings(identifier: Identifier, model: Path) -> str:
    """Return a text that changes with anything but a recording that decides its labels."""
    model_files = sorted(model.iterdir()) if model.is_dir() else [model]
    stamps = [_stamp(file) for file in model_files]
    return json.dumps(
        [__version__, identifier.provenance, stamps, identifier.labels, identifier.threshold]
    )


def _stamp(path: Path) -> str:
    with suppress(OSError):
        return stamp_of(path)
    return ""


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _model_name(model: str) -> str:
    """Return what the table calls a model. An absolute path would mean nothing elsewhere."""
    return "/".join(Path(model).parts[-2:]).lstrip("/") or model


def _with_progress(results: Iterable[list[Label]], sizes: list[int]) -> Iterator[list[Label]]:
    """Yield each file's labels, and show how many are done and, by their `sizes`, the time left."""
    is_terminal = sys.stderr.isatty()
    started = shown = time.monotonic()
    bytes_done, all_bytes = 0, sum(sizes)
    if sizes:
        say(f"labelling {len(sizes)} files")
    for done, (size, labels) in enumerate(zip(sizes, results, strict=True), 1):
        bytes_done += size
        now = time.monotonic()
        left = (now - started) * (all_bytes - bytes_done) / max(1, bytes_done)
        line = f"{done} of {len(sizes)} files, about {duration(left)} left"
        if is_terminal:
            print(f"\r{line}\x1b[K", end="\n" if done == len(sizes) else "", file=sys.stderr)
        elif now - shown > SECONDS_BETWEEN_LINES:
            say(line)
            shown = now
        yield labels


def _summarise(labels: list[Label], files: int, unusable: int, options: Namespace) -> None:
    """Print how much audio each language has, and the command to go on with."""
    languages = Counter[str]()
    others = Counter[str]()
    for label in labels:
        milliseconds = round(1000 * (label.end - label.start))
        if label.language:
            languages[label.language] += milliseconds
        elif label.end:
            others[label.note.partition(":")[0]] += milliseconds
    print(f"Wrote {options.table}, which is model-labelled, for {files} files.")
    for title, amounts in (("labelled", languages), ("unused", others)):
        shown = (f"{name} {duration(total / 1000)}" for name, total in amounts.most_common())
        print(f"  {title:<9} {first_few(shown, 20) or 'nothing'}")
    if unusable:
        print(f"  {'unusable':<9} {unusable} files")
    command = shlex.join(["speechmill", "init", options.folder, "--labels", options.table])
    print(f"To train on it: {command}")
