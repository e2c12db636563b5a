"""How well models decline what they do not know.

CORPUS is laid out as docs/models.md says. Each choice trains on eight of its languages.
"""

import argparse
import random
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import yaml

from benchmarks.harness import SPEECHMILL, timed
from speechmill.inference.identifier import UNKNOWN, Identifier
from speechmill.runtime.files import read_csv, write_csv

KNOWN = 8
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
    answers = map(model.identify, tests)
    hits = defaultdict(list)
    for truth, answer in zip(tests.values(), answers, strict=True):
        if truth in model.labels:
            hits["known, named rightly"].append(answer.language == truth)
            hits["known, likeliest is right"].append(next(iter(answer.languages)) == truth)
        else:
            hits["others are unknown"].append(answer.problem == UNKNOWN)
    return {name: fmean(own) for name, own in hits.items()}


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
            found[name].append(declining(model, tests))
    for name, choices in found.items():
        for figure in choices[0]:
            each = [own[figure] for own in choices]
            shown = ", ".join(f"{share:.1%}" for share in each)
            print(f"{name:<10} {figure:<28} {fmean(each):6.1%}  ({shown})")
