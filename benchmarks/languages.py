"""The timings that need real labels: how soon a model is accurate, and `identify` with Whisper.

The corpus is laid out as `from_scratch.yaml` says. Whisper's rival is `faster-whisper`.
"""

import argparse
import sys
from functools import partial
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from benchmarks.harness import REPOSITORY, SPEECHMILL, Bench, Row, audio_files, compare, timed
from speechmill.runtime.files import read_json
from speechmill.runtime.machine import usable_cores

WHISPER = "openai/whisper-small"
SETTINGS = yaml.safe_load((REPOSITORY / "benchmarks/from_scratch.yaml").read_text())


def soon(bench: Bench) -> Row:
    """From the MP3s to a scored model, with another seed in each round."""
    steps, seeds = dict(zip(("main", "tdnn"), options.steps, strict=True)), {}
    accuracies: dict[str, list[float]] = {name: [] for name in steps}

    def rate(name: str) -> float:
        bench.clear("out")
        model = {"steps": steps[name], "seed": next(seeds.setdefault(name, count()))}
        seconds = bench.workflow(
            "train", "out", 0, **SETTINGS | {"train": [name], "models": {name: model}}
        )
        metrics = read_json(bench.work / f"out/models/{name}/metrics.json")
        accuracies[name].append(round(metrics["test"]["accuracy"], 3))
        return 3600 / seconds

    return Row("runs/h", partial(rate, "main"), {"tdnn": partial(rate, "tdnn")}, accuracies.__str__)


def whisper(bench: Bench) -> Row:
    """The rival is slow, so each round gives it a share of the test clips."""
    from ctranslate2.converters import TransformersConverter
    from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

    bench.workflow("train", "out", 0, **SETTINGS | {"train": ["whisper"]})
    model, converted = bench.work / "out/models/whisper/model.pt", bench.work / "converted"
    TransformersConverter(WHISPER, copy_files=["tokenizer.json"]).convert(
        str(converted), quantization="int8"
    )
    lines = (options.corpus / "testingAnswers.csv").read_text().splitlines()[1:]
    truth = {
        file: TO_LANGUAGE_CODE[name.lower()] for file, name in (row.split(",") for row in lines)
    }
    shares = cycle(list(truth)[start :: options.repeats] for start in range(options.repeats))
    right: list[bool] = []

    def ours() -> float:
        return bench.clips / timed(
            [*SPEECHMILL, "identify", model, bench.corpus(bench.clips)], bench.work
        )

    def theirs() -> float:
        files, answers = next(shares), bench.work / "answers"
        paths = [options.corpus.absolute() / "testingdata" / file for file in files]
        rival = [sys.executable, "-m", "benchmarks.rivals", "faster_whisper", answers, converted]
        seconds = timed([*rival, ",".join(set(truth.values())), *paths], bench.work)
        said = zip(files, answers.read_text().split(), strict=True)
        right.extend(truth[file] == code for file, code in said)
        return len(files) / seconds

    def note() -> str:
        accuracy = read_json(model.with_name("metrics.json"))["test"]["accuracy"]
        return f"right on the test clips: {accuracy:.1%}; the rival {sum(right) / len(right):.1%}"

    return Row("files/s", ours, {"faster-whisper": theirs}, note)


if __name__ == "__main__":
    rows = {row.__name__: row for row in (soon, whisper)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.languages", description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("rows", nargs="+", choices=rows)
    parser.add_argument("--steps", type=int, nargs=2, default=[1500, 1300], help="of main and tdnn")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        Path(folder, "languages").symlink_to(options.corpus.absolute())
        sources = audio_files(options.corpus / "trainingdata")
        for name in options.rows:
            compare(
                name,
                rows[name](Bench(Path(folder), sources, 1000, 0, 0, usable_cores())),
                options.repeats,
            )
