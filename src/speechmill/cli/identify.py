"""`speechmill identify`."""

import csv
import json
import sys
from argparse import Namespace
from itertools import islice
from pathlib import Path

from speechmill.cli.files import audio_in, each_file
from speechmill.errors import SpeechmillError
from speechmill.evaluation.identifier import NO_SPEECH, Identifier
from speechmill.files import as_text


def main(options: Namespace) -> int:
    if options.top < 1:
        raise SpeechmillError(f"--top should be at least 1, not {options.top}")
    identifier = Identifier(options.model)
    named = {
        file: str(file.relative_to(given)) if file != given else file.name
        for given in map(Path, options.inputs)
        for file in audio_in(given)
    }
    short_names_clash = len(set(named.values())) < len(named)
    width = min(60, max(len(str(file)) for file in named))
    contest = csv.writer(sys.stdout, lineterminator="\n")
    failed = False
    for answer in each_file(identifier.identify, list(named), on_gpu=identifier.hardware.is_gpu):
        file = str(answer.file).encode(errors="backslashreplace").decode()
        top = dict(islice(answer.languages.items(), options.top))
        failed |= answer.problem not in (None, NO_SPEECH)
        if options.format == "jsonl":
            row = {"file": file, "language": answer.language, "top": top, "problem": answer.problem}
            print(json.dumps(row, ensure_ascii=False))
        elif options.format == "table":
            shown = "  ".join(f"{language} {share:.1%}" for language, share in top.items())
            print(f"{file:<{width}}  {answer.problem or shown}")
        elif answer.problem:
            print(f"speechmill: {file}: {answer.problem}", file=sys.stderr)
        else:
            name = as_text(file if short_names_clash else named[answer.file])
            contest.writerows(
                (name, as_text(language), rank) for rank, language in enumerate(top, 1)
            )
    return int(failed)
