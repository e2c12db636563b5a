"""`speechmill identify`."""

import csv
import json
import sys
from argparse import Namespace
from itertools import islice
from pathlib import Path

from speechmill.cli.files import STANDARD, audio_in, each_file, opened, without_threads
from speechmill.inference.identifier import NO_SPEECH, UNKNOWN, Answer, Identifier, Span
from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.files import as_text


def main(options: Namespace) -> int:
    if options.top < 1:
        raise SpeechmillError(f"--top should be at least 1, not {options.top}")
    with without_threads():
        identifier = Identifier(options.model, network=options.network)
    named = {
        file: str(file.relative_to(given)) if file != given else file.name
        for given in map(Path, options.inputs)
        for file in audio_in(given)
    }
    short_names_clash = len(set(named.values())) < len(named)
    width = min(60, max(len(str(file)) for file in named))
    piped = opened(STANDARD) if STANDARD in named else STANDARD  # before any process is forked

    def answers_for(file: Path) -> list[Answer]:
        audio = piped if file == STANDARD else file
        return [*identifier.timeline(audio)] if options.timeline else [identifier.identify(audio)]

    failed = False
    results = each_file(answers_for, list(named), on_gpu=identifier.hardware.is_gpu)
    for path, answers in zip(named, results, strict=True):
        file = str(path).encode(errors="backslashreplace").decode()
        for answer in answers:
            top = dict(islice(answer.languages.items(), options.top))
            failed |= answer.problem not in (None, NO_SPEECH, UNKNOWN)
            if options.format == "jsonl":
                _print_json(file, answer, top)
            elif options.format == "table":
                _print_line(f"{file:<{width}}", answer, top)
            else:
                _print_rows(file if short_names_clash else named[path], answer, top)
    return int(failed)


def _print_json(file: str, answer: Answer, top: dict[str, float]) -> None:
    times = {"start": answer.start, "end": answer.end} if isinstance(answer, Span) else {}
    row = {"language": answer.language, "top": top, "problem": answer.problem}
    print(json.dumps({"file": file} | times | row, ensure_ascii=False))


def _print_line(file: str, answer: Answer, top: dict[str, float]) -> None:
    times = f"{answer.start:7.1f} to {answer.end:7.1f} s  " if isinstance(answer, Span) else ""
    shown = "  ".join(f"{language} {share:.1%}" for language, share in top.items())
    if answer.problem:
        shown = (
            f"{answer.problem}  (nearest: {shown})" if answer.problem == UNKNOWN else answer.problem
        )
    print(f"{file}  {times}{shown}")


def _print_rows(file: str, answer: Answer, top: dict[str, float]) -> None:
    """The contest's format has no way to decline, so a problem is only mentioned."""
    rows = [(file, language, rank) for rank, language in enumerate(top, 1)]
    table = csv.writer(sys.stdout, lineterminator="\n")
    if isinstance(answer, Span) and answer.end:
        table.writerow(
            map(as_text, (file, answer.start, answer.end, answer.problem or answer.language))
        )
        return
    if answer.problem:
        print(f"speechmill: {file}: {answer.problem}", file=sys.stderr)
    table.writerows(map(as_text, row) for row in rows)
