"""`identify` or `label` with a Whisper, beside faster-whisper's language detection in int8.

CORPUS is laid out as docs/models.md says. The rival is slow, so it gets only some test clips.
"""

import argparse
import sys
from itertools import batched, cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from ctranslate2.converters import TransformersConverter
from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

from benchmarks.harness import SPEECHMILL, Bench, Row, audio_files, compare, timed
from benchmarks.shipping import clips_in
from speechmill.runtime.machine import usable_cores


def row(bench: Bench, options: argparse.Namespace) -> Row:
    converted, answers = bench.work / "converted", bench.work / "answers"
    converter = TransformersConverter(options.whisper, copy_files=["tokenizer.json"])
    converter.convert(str(converted), quantization="int8")
    tests = clips_in(options.corpus, "testingdata")
    truth = {file: TO_LANGUAGE_CODE[name.lower()] for file, name in tests.items()}
    shares = cycle(batched(truth, bench.rival_clips))
    right: list[bool] = []

    def ours() -> float:
        corpus = bench.corpus(bench.clips)
        bench.clear("tables")
        (bench.work / "tables").mkdir()
        arguments = {
            "identify": [options.model, corpus],
            "label": [corpus, "tables/labels.csv", "--model", options.model],
        }
        command = [*SPEECHMILL, options.command, *arguments[options.command]]
        return bench.clips / timed(command, bench.work)

    def theirs() -> float:
        files = next(shares)
        rival = [sys.executable, "-m", "benchmarks.rivals", "faster_whisper", answers, converted]
        seconds = timed([*rival, ",".join(set(truth.values())), *files], bench.work)
        said = zip(files, answers.read_text().split(), strict=True)
        right.extend(truth[file] == code for file, code in said)
        return len(files) / seconds

    def note() -> str:
        return f"the rival names {sum(right)} of {len(right)} rightly"

    return Row("files/s", ours, {"faster-whisper": theirs}, note)


def absolute_if_file(text: str) -> str:
    return str(Path(text).absolute()) if Path(text).exists() else text


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.identifying", description=__doc__)
    parser.add_argument("corpus", type=lambda text: Path(text).absolute())
    parser.add_argument("command", choices=["identify", "label"])
    parser.add_argument("model", type=absolute_if_file)
    parser.add_argument("--whisper", default="openai/whisper-small", help="the rival's model")
    parser.add_argument("--clips", type=int, default=1000)
    parser.add_argument("--rival-clips", type=int, default=40)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        sources = audio_files(given.corpus / "trainingdata")
        bench = Bench(Path(folder), sources, given.clips, given.rival_clips, 0, usable_cores())
        compare(given.command, row(bench, given), given.repeats)
