"""How well the ties and `review` find what a corpus hides. Needs the ffmpeg command.

The table has the columns file and language.
"""

import argparse
import random
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from benchmarks.harness import SPEECHMILL, audio_files, timed
from speechmill.runtime.files import read_csv, write_csv

COPIES = {
    "32k.mp3": ["-b:a", "32k"],
    "24k.opus": ["-b:a", "24k"],
    "8k.wav": ["-ar", "8000"],
    "quiet.wav": ["-af", "volume=-12dB"],
    "all.mp3": ["-af", "volume=-12dB", "-ar", "8000", "-b:a", "32k"],
}
Table = list[dict[str, str]]


def run(work: Path, target: str, labels: dict[Path, str], **settings: object) -> Table:
    write_csv(work / "labels.csv", ["file", "language"], labels.items())
    corpus = {"audio": str(options.audio), "labels": "labels.csv", "layout": "table"}
    config = {"corpus": corpus, "split": {"train_per_class": "all"}, "train": ["tdnn"]} | settings
    (work / "speechmill.yaml").write_text(yaml.safe_dump(config))
    timed([*SPEECHMILL, "run", target], work)
    return read_csv(work / "results/clips.csv")


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


def labels_of(table: Table) -> dict[Path, str]:
    return {options.audio / row["file"]: row["language"] for row in table}


def copies(work: Path, table: Table) -> None:
    rng, labels, originals = random.Random(1), labels_of(table), {}
    for at, file in enumerate(rng.sample(list(labels), 200)):
        ending, change = list(COPIES.items())[at % len(COPIES)]
        trimmed, copy = rng.uniform(0, 2), work / f"{file.stem}-{ending}"
        span = ["-ss", f"{trimmed * rng.random():.4f}", "-t", f"{10 - trimmed:.4f}"]
        ffmpeg("-i", file, *span, *change, copy)
        labels[copy], originals[copy.stem] = labels[file], file.stem
    firsts = {clip["clip"]: clip["copy_of"] for clip in run(work, "prepare", labels)}
    tied = sum(firsts[copy] == original for copy, original in originals.items())
    false = [c for c, first in firsts.items() if first not in ("", c, originals.get(c))]
    print(f"{tied} of {len(originals)} copies tied; false ties: {false}")


def review(work: Path, table: Table) -> None:
    rng, labels, music = random.Random(1), labels_of(table), audio_files(options.music)
    classes = sorted(set(labels.values()))
    for file in (wrong := rng.sample(list(labels), round(0.05 * len(labels)))):
        labels[file] = rng.choice([label for label in classes if label != labels[file]])
    for at, file in enumerate(sounds := [work / f"{n}.mp3" for n in range(len(table) // 50)]):
        made_up = [f"anoisesrc=c={rng.choice(['white', 'pink'])}:a=0.2", f"sine={100 * at}"]
        source = ["-ss", 15 + 3 * at, "-i", music[at % len(music)]]
        ffmpeg(*(source if at % 4 else ["-f", "lavfi", "-i", made_up[at // 4 % 2]]), "-t", 10, file)
        labels[file] = rng.choice(classes)
    run(work, "review", labels)
    listed = {row["clip"] for row in read_csv(work / "results/review.csv")}
    for name, files in (("wrong labels", wrong), ("clips with no speech", sounds)):
        print(
            f"{sum(f.stem in listed for f in files)} of {len(files)} {name}, in {len(listed)} rows"
        )


if __name__ == "__main__":
    checks = {check.__name__: check for check in (copies, review)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.planted", description=__doc__)
    parser.add_argument("audio", type=lambda text: Path(text).absolute())
    parser.add_argument("table", type=Path)
    parser.add_argument("checks", nargs="+", choices=checks)
    parser.add_argument("--music", type=Path, default=Path("/usr/share/asterisk/moh"))
    options = parser.parse_args()
    for name in options.checks:
        with TemporaryDirectory() as folder:
            checks[name](Path(folder), read_csv(options.table))
