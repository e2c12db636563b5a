"""The path from unlabelled audio to a served model: labelling, timelines, live audio and start-up.

CORPUS is laid out as docs/models.md says.
"""

import argparse
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import SPEECHMILL
from speechmill import Identifier
from speechmill.audio.decode import AudioFile
from speechmill.audio.samples import Samples, write_wav
from speechmill.runtime.files import read_csv

RATE = 16_000
TURNS = 12  # of a made-up recording; each is a language for 8 to 30 s
Clips = dict[Path, str]  # each file's language
Turns = list[tuple[str, float, float]]  # language, start, end


def clips_in(corpus: Path, side: str) -> Clips:
    table = {"trainingdata": "trainingData.csv", "testingdata": "testingAnswers.csv"}[side]
    rows = (row.values() for row in read_csv(corpus / table))
    return {corpus / side / file: language for file, language in rows}


def labelling(corpus: Path, model: str, table: Path) -> None:
    """Label every file, and compare the table with the corpus's own labels."""
    truth = clips_in(corpus, "trainingdata") | clips_in(corpus, "testingdata")
    started = time.perf_counter()
    subprocess.run([*SPEECHMILL, "label", corpus, table, "--model", model], check=True)
    seconds = time.perf_counter() - started
    total = labelled = right = 0.0
    files = set()
    for row in read_csv(table):
        length = float(row["end"]) - float(row["start"])
        total += length
        if row["language"]:
            files.add(row["file"])
            labelled += length
            right += length * (row["language"] == truth[corpus / row["file"]])
    print(
        f"{labelled / total:.1%} of the audio is labelled, {right / labelled:.1%} of that rightly"
    )
    print(f"{len(files)} of {len(truth)} files have a label, after {seconds:.0f} s")


def switching(clips: Clips, seed: int) -> tuple[Samples, Turns]:
    """Return a recording whose turns are cut from up to three clips of a language each."""
    rng = random.Random(seed)
    parts, turns, now = [], [], 0.0
    for language in rng.sample(sorted(set(clips.values())), TURNS):
        files = rng.sample([file for file in clips if clips[file] == language], 3)
        sound = np.concatenate([AudioFile(file, rate=RATE).read(10) for file in files])
        parts.append(sound[: round(rng.uniform(8, 30) * RATE)])
        turns.append((language, now, now + len(parts[-1]) / RATE))
        now = turns[-1][2]
    return np.concatenate(parts), turns


def following(identifier: Identifier, clips: Clips, recordings: int) -> None:
    """Score the timeline and the live stream. A delay is in seconds of audio that was given."""
    right = {"timeline": 0.0, "stream": 0.0}
    total, given, wrong_news, delays = 0.0, 0.0, 0, []

    def blocks(samples: Samples) -> Iterator[Samples]:
        nonlocal given
        for start in range(0, len(samples), RATE // 50):
            given = start / RATE + 1 / 50
            yield samples[start : start + RATE // 50]

    for seed in range(recordings):
        samples, turns = switching(clips, seed)
        told = [(span, given) for span in identifier.stream(blocks(samples), RATE)]
        spans = {"timeline": identifier.timeline(samples, RATE), "stream": [s for s, _ in told]}
        total += turns[-1][2]
        for language, start, end in turns:
            for way, own in spans.items():
                same = [span for span in own if span.language == language]
                right[way] += sum(max(0, min(s.end, end) - max(s.start, start)) for s in same)
            times = [at for span, at in told if span.language == language and span.end > start]
            delays.append(times[0] - start if times else np.inf)
        before = None
        for span, _ in told:
            spoken = {name for name, start, end in turns if start < span.end and span.start < end}
            wrong_news += span.language not in (None, before, *spoken)
            before = span.language
    print(
        ", ".join(
            f"{way}: {seconds / total:.1%} of the time is right" for way, seconds in right.items()
        )
    )
    in_time = fmean(delay <= 5 for delay in delays)
    print(
        f"{len(delays)} turns: median delay {median(delays):.1f} s, {in_time:.0%} are within 5 s,"
    )
    print(
        f"{delays.count(np.inf)} are missed, and a wrong language is announced {wrong_news} times"
    )


def one_file(model: str, clips: Clips) -> None:
    """Time the whole command on 3 s of speech, beside importing its libraries and nothing else."""
    with TemporaryDirectory() as folder:
        wav = Path(folder, "short.wav")
        write_wav(wav, [AudioFile(next(iter(clips)), rate=RATE).read(3)], RATE)
        commands = {
            "identify": [*SPEECHMILL, "identify", model, wav],
            "imports alone": [sys.executable, "-c", "import av, numpy, onnxruntime"],
        }
        times: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(9):
            for name, command in commands.items():
                started = time.perf_counter()
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
                times[name].append(time.perf_counter() - started)
    print(", ".join(f"{name}: {median(own):.3f} s" for name, own in times.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.shipping", description=__doc__)
    parser.add_argument("what", choices=["label", "follow", "one"])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("model")
    parser.add_argument("--table", type=Path, default="labels.csv", help="for label; it is kept")
    parser.add_argument("--recordings", type=int, default=4, help="for follow")
    options = parser.parse_args()
    tests = clips_in(options.corpus, "testingdata")
    if options.what == "label":
        labelling(options.corpus, options.model, options.table)
    elif options.what == "follow":
        following(Identifier(options.model), tests, options.recordings)
    else:
        one_file(options.model, tests)
