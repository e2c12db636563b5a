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
from speechmill.inference.labelling import HEADER, Journal, Label
from speechmill.runtime.caches import can_write_in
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
    files, misnamed = _recordings(root)
    journal = _journal_for(table)
    settings = _settings(options)
    keys = {file: f"{stable_hash(settings, file, _stamp(root / file)):016x}" for file in files}
    labels = {file: journal.labels(keys[file]) for file in files}
    to_do = {root / file: keys[file] for file in files if not labels[file]}
    if len(to_do) < len(files):
        say(f"{len(files) - len(to_do)} of {len(files)} files were labelled before")
    found = _label(to_do, journal, options) if to_do else {}
    labels = {file: labels[file] or found[root / file] for file in files}

    model = _model_name(options.model)
    _journal_for(table)  # the table may have been edited meanwhile
    with replacing(table) as draft:
        write_csv(draft, HEADER, (own.row(file, model) for file in files for own in labels[file]))
        journal.vouch_for(draft)
    unusable = [file for file in files if not labels[file][-1].end]
    for file in unusable:
        say(f"{file}: {labels[file][0].note}")
    for file in misnamed:
        say(f"{file!r}: rename it, in UTF-8 with no backslash and no leading space")
    failures = len(unusable) + len(misnamed)
    _summarise([own for file in files for own in labels[file]], len(files), failures, options)
    return 1 if failures else 0


def _recordings(root: Path) -> tuple[list[str], list[str]]:
    """Return the paths of the audio files in a folder, and apart those that no table can name."""
    if not root.is_dir():
        raise SpeechmillError(f"there is no folder {root}")
    folder = Folder(str(root))
    if folder.archives:
        say(f"{first_few(folder.archives, 3)} is not read; unpack it to have it labelled")
    if not folder.audio:
        raise SpeechmillError(f"there is no audio in {root}")
    fitting = [file for file in folder.audio if _fits_a_table(file)]
    return fitting, sorted(set(folder.audio) - set(fitting))


def _fits_a_table(file: str) -> bool:
    """Tell whether a path would be read back from a table as it is."""
    is_unicode = file.encode(errors="replace").decode() == file
    return is_unicode and file == file.strip() and "\\" not in file


def _journal_for(table: Path) -> Journal:
    """Return a table's journal, or stop if the table could not be written without loss."""
    if table.suffix.lower() != ".csv":
        raise SpeechmillError(f"{table}: the table is CSV, so name a .csv file")
    journal = Journal(table)
    if os.path.lexists(table) and not journal.vouches_for(table):
        raise SpeechmillError(
            f"{table} is there already, and is not as `label` wrote it; move it, or name another"
        )
    if not can_write_in(table.parent):
        raise SpeechmillError(f"cannot write in {table.parent}")
    return journal


def _settings(options: Namespace) -> str:
    """Return a text that changes with anything but a recording that decides its labels."""
    model = Path(options.model)
    stamps = list(map(_stamp, sorted(model.iterdir()) if model.is_dir() else [model]))
    name = _model_name(options.model)
    return json.dumps([__version__, name, stamps, options.languages, options.threshold])


def _label(keys: dict[Path, str], journal: Journal, options: Namespace) -> dict[Path, list[Label]]:
    """Return each file's labels, and save them in the journal under its key as soon as it ends."""
    files = list(keys)
    # With fewer files than half the cores, all the cores work on one file at a time.
    processes = min(usable_cores(), len(files)) if 2 * len(files) > usable_cores() else 1
    prepare_to_fork(processes)
    identifier = open_identifier(options)

    def label(file: Path) -> list[Label]:
        spans = identifier.timeline(file)
        found = [Label.of(span, identifier.threshold) for span in spans]
        if not spans[0].is_unusable:  # the cause may pass, so such a file is tried again
            journal.add(keys[file], found)
        return found

    results = each_file(label, files, processes, identifier.relay)
    return dict(zip(files, _with_progress(results, list(map(_size, files))), strict=True))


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
    say(f"labelling {len(sizes)} file(s)")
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
    print(f"Wrote {options.table}, which is model-labelled, for {files} file(s).")
    for title, amounts in (("labelled", languages), ("unused", others)):
        shown = (f"{name} {duration(total / 1000)}" for name, total in amounts.most_common())
        print(f"  {title:<9} {first_few(shown, 20) or 'nothing'}")
    if unusable:
        print(f"  {'unusable':<9} {unusable} file(s)")
    command = shlex.join(["speechmill", "init", options.folder, "--labels", options.table])
    print(f"To train on it: {command}")
