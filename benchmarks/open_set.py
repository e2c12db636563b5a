"""How well models decline what they do not know, and follow a recording that switches language.

CORPUS is laid out as docs/models.md says. Each choice trains on eight of its languages.
"""

import argparse
import random
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np
import yaml

from benchmarks.harness import SPEECHMILL, timed
from speechmill.audio.decode import AudioFile
from speechmill.cli.files import each_file
from speechmill.inference.identifier import UNKNOWN, Identifier
from speechmill.runtime.files import read_csv, write_csv

KNOWN, RATE = 8, 16_000
RECORDINGS, SECONDS = 4, 120  # that switch, for each choice
Figures = dict[str, float]


def train(known: list[str], table: list[dict[str, str]]) -> None:
    """The other languages are excluded clip by clip, so that no choice decodes anything anew."""
    left_out = ([row["file"]] for row in table if row["language"] not in known)
    write_csv(options.work / "exclude.csv", ["file"], left_out)
    corpus = {
        "audio": str(options.corpus / "trainingdata"),
        "labels": str(options.corpus / "withSpeakers.csv"),
        "test_audio": str(options.corpus / "testingdata"),
        "test_answers": str(options.corpus / "testingAnswers.csv"),
    }
    config = {"corpus": corpus, "split": {"train_per_class": "all"}, "train": options.models}
    config["exclude"] = "exclude.csv"
    (options.work / "speechmill.yaml").write_text(yaml.safe_dump(config))
    timed([*SPEECHMILL, "run", "train"], options.work)


def declining(model: Identifier, tests: dict[Path, str]) -> Figures:
    answers = each_file(model.identify, list(tests), on_gpu=model.hardware.is_gpu)
    hits = defaultdict(list)
    for truth, answer in zip(tests.values(), answers, strict=True):
        if truth in model.labels:
            hits["known, named rightly"].append(answer.language == truth)
            hits["known, likeliest is right"].append(next(iter(answer.languages)) == truth)
        else:
            hits["others are unknown"].append(answer.problem == UNKNOWN)
    return {name: fmean(own) for name, own in hits.items()}


def switching(model: Identifier, tests: dict[Path, str]) -> Figures:
    """Turns of 8 to 30 s, among three known languages, scored every tenth of a second."""
    rng, recordings = random.Random(0), []
    for _ in range(RECORDINGS):
        languages, parts, truth = rng.sample(model.labels, 3), [], []
        while len(truth) < 10 * SECONDS:
            language, tenths = languages[len(parts) % 3], rng.randint(80, 300)
            files = rng.sample([file for file in tests if tests[file] == language], 4)
            sound = np.concatenate([AudioFile(file, rate=RATE).read(10) for file in files])
            parts.append(sound[: tenths * RATE // 10])
            truth += [language] * tenths
        recordings.append((np.concatenate(parts)[: SECONDS * RATE], truth[: 10 * SECONDS]))
    right = 0
    for samples, truth in recordings:
        for span in model.timeline(samples, RATE):
            right += truth[round(10 * span.start) : round(10 * span.end)].count(span.language)
    return {"time labelled rightly": right / (RECORDINGS * 10 * SECONDS)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.open_set", description=__doc__)
    parser.add_argument("corpus", type=lambda text: Path(text).absolute())
    parser.add_argument("work", type=Path, help="a folder for the runs; it is kept")
    parser.add_argument("--models", nargs="+", default=["whisper"])
    parser.add_argument("--choices", type=int, default=3)
    options = parser.parse_args()
    options.work.mkdir(exist_ok=True)
    table = read_csv(options.corpus / "withSpeakers.csv")
    answers = (row.values() for row in read_csv(options.corpus / "testingAnswers.csv"))
    tests = {options.corpus / "testingdata" / file: language for file, language in answers}
    found: dict[str, list[Figures]] = defaultdict(list)
    for choice in range(options.choices):
        train(random.Random(choice).sample(sorted(set(tests.values())), KNOWN), table)
        for name in options.models:
            model = Identifier(options.work / f"results/models/{name}/model.pt")
            found[name].append(declining(model, tests) | switching(model, tests))
    for name, choices in found.items():
        for figure in choices[0]:
            each = [own[figure] for own in choices]
            shown = ", ".join(f"{share:.1%}" for share in each)
            print(f"{name:<10} {figure:<28} {fmean(each):6.1%}  ({shown})")
