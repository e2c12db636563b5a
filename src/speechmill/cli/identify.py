"""`speechmill identify`: names the language of recordings, as a table, JSON lines or CSV."""

import csv
import json
import sys
from argparse import Namespace
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from speechmill.cli.files import (
    STANDARD,
    audio_in,
    each_file,
    opened,
    prepare_to_fork,
    processes_for,
)
from speechmill.inference.identifier import UNKNOWN, Answer, Identifier, Span
from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.files import as_text


def main(options: Namespace) -> int:
    """Print the answers for each file. Return 1 if any file could not be used."""
    if options.top < 1:
        raise SpeechmillError(f"--top should be at least 1, not {options.top}")
    short_names = _find_files(options.inputs)
    files = list(short_names)
    short_names_clash = len(set(short_names.values())) < len(files)
    width = min(60, max(len(str(file)) for file in files))

    failed = False
    for path, answers in zip(files, _answers(files, options), strict=True):
        file = str(path).encode(errors="backslashreplace").decode()
        for answer in answers:
            top = dict(islice(answer.languages.items(), options.top))
            failed = failed or answer.is_unusable
            if options.format == "jsonl":
                _print_json(file, answer, top)
            elif options.format == "table":
                _print_line(f"{file:<{width}}", answer, top)
            else:
                _print_rows(file if short_names_clash else short_names[path], answer, top)
            sys.stdout.flush()  # someone may be waiting for a live answer
    return 1 if failed else 0


def open_identifier(options: Namespace) -> Identifier:
    """Open the model as the command's options say."""
    return Identifier(
        options.model,
        network=options.network,
        languages=options.languages,
        threshold=options.threshold,
    )


def _answers(files: list[Path], options: Namespace) -> Iterable[Iterable[Answer]]:
    """Return each file's answers. Those of a lone pipe's timeline come while it is still open."""
    processes = processes_for(len(files))
    prepare_to_fork(processes)
    identifier = open_identifier(options)
    if options.timeline and files == [STANDARD] and not sys.stdin.seekable():
        return [identifier.stream(sys.stdin.buffer)]
    piped = opened(STANDARD) if STANDARD in files else STANDARD  # before any process is forked

    def answers_for(file: Path) -> list[Answer]:
        audio = piped if file == STANDARD else file
        if options.timeline:
            return list(identifier.timeline(audio))
        return [identifier.identify(audio)]

    return each_file(answers_for, files, processes, identifier.relay)


def _find_files(inputs: list[str]) -> dict[Path, str]:
    """Return each audio file with its short name: its path in the given folder, or its name."""
    short_names = {}
    for given in map(Path, inputs):
        for file in audio_in(given):
            short_names[file] = file.name if file == given else str(file.relative_to(given))
    return short_names


def _print_json(file: str, answer: Answer, top: dict[str, float]) -> None:
    times = {"start": answer.start, "end": answer.end} if isinstance(answer, Span) else {}
    row: dict[str, object] = {"language": answer.language, "top": top, "problem": answer.problem}
    row["confidence"] = answer.confidence
    print(json.dumps({"file": file} | times | row, ensure_ascii=False))


def _print_line(file: str, answer: Answer, top: dict[str, float]) -> None:
    times = f"{answer.start:7.1f} to {answer.end:7.1f} s  " if isinstance(answer, Span) else ""
    shown = "  ".join(f"{language} {share:.1%}" for language, share in top.items())
    if answer.problem == UNKNOWN:
        shown = f"{answer.problem}  (nearest: {shown})"
    elif answer.problem:
        shown = answer.problem
    if answer.confidence is not None:
        shown += f"  (confidence {answer.confidence:.2f})"
    print(f"{file}  {times}{shown}")


def _print_rows(file: str, answer: Answer, top: dict[str, float]) -> None:
    """Print CSV: one row for a span, or else the contest's rows of file, language and rank.

    The contest's format has no way to decline, so a problem is only mentioned, on standard error.
    """
    table = csv.writer(sys.stdout, lineterminator="\n")
    if isinstance(answer, Span) and answer.end:
        row = (file, answer.start, answer.end, answer.problem or answer.language)
        table.writerow(map(as_text, row))
        return
    if answer.problem:
        print(f"speechmill: {file}: {answer.problem}", file=sys.stderr)
    for rank, language in enumerate(top, 1):
        table.writerow(map(as_text, (file, language, rank)))
