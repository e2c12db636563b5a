"""Time and memory at sizes that are too large for the tests."""

import argparse
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import yaml

from benchmarks.harness import REPOSITORY, SPEECHMILL, audio_files
from speechmill.audio.decode import AudioFile
from speechmill.audio.samples import write_wav
from speechmill.runtime.files import read_json, write_csv

RATE, CLASSES = 8000, 176
SPEECH = np.concatenate(
    [AudioFile(file, rate=RATE).read(10) for file in audio_files(REPOSITORY / "demo/trainingdata")]
)


def measure(title: str, work: Path, *arguments: object) -> None:
    command = ["time", "-o", "usage", "-f", "%e s, %M kB", *SPEECHMILL, *map(str, arguments)]
    done = subprocess.run(command, cwd=work, capture_output=True, text=True)
    print(f"{title}: {(work / 'usage').read_text().strip()}", flush=True)
    if done.returncode:
        raise SystemExit(done.stderr[-2000:])


def corpus(work: Path, per_class: int, *, distinct: bool) -> None:
    (work / "audio").mkdir()
    names = [f"{number:07d}.wav" for number in range(CLASSES * per_class)]
    loud = np.flatnonzero(np.abs(SPEECH[:-RATE]) > 1500)
    for number, name in enumerate(names):
        if distinct or number % 50_000 == 0:  # a file may have only so many links
            write_wav(first := work / "audio" / name, [SPEECH[loud[number * 7] :][:RATE]], RATE)
        else:
            (work / "audio" / name).hardlink_to(first)
    rows = ((name, f"Language {number % CLASSES}") for number, name in enumerate(names))
    write_csv(work / "labels.csv", ["file", "language"], rows)
    config = {
        "corpus": {"audio": "audio", "labels": "labels.csv"},
        "audio": {"clip_seconds": 1},
        "augment": {"copies": 1},
    }
    (work / "speechmill.yaml").write_text(yaml.safe_dump(config))


def contest(work: Path) -> None:
    corpus(work, 376, distinct=True)
    measure("66,176 clips of 1 s, one view", work, "run", "prepare")
    print(read_json(work / "results/splits/summary.json")["clips"])
    for _ in range(3):
        measure("nothing to do", work, "run", "prepare")


def tenfold(work: Path) -> None:
    corpus(work, 3760, distinct=False)
    for title in ("661,760 files, first dry run", "repeated dry run"):
        measure(title, work, "run", "prepare", "-n")


def common_voice(work: Path) -> None:
    """Lists as long as a full release's. Of its files, 1.2 million exist, and are empty."""
    for locale in range(100):
        (clips := work / f"cv/l{locale}/clips").mkdir(parents=True)
        names = [f"common_voice_{locale}_{number}.mp3" for number in range(310_000)]
        rows = [f"{at // 50:0128x}\t{name}\t{'word ' * 20}\n" for at, name in enumerate(names)]
        for table, own in (("validated", rows), ("dev", rows[:2000]), ("test", rows[2000:4000])):
            text = "client_id\tpath\tsentence\n" + "".join(own)
            clips.with_name(f"{table}.tsv").write_text(text)
        for name in names[:12_000]:
            (clips / name).touch()
    config = "corpus={audio: cv, max_per_class: 1000}"
    for title in ("31 million clips, first dry run", "repeated dry run"):
        measure(title, work, "run", "prepare", "-n", "--config", config)


def long_recording(work: Path) -> None:
    for label, seconds in (("a", 5 * 3600), ("b", 60)):
        (work / "audio" / label).mkdir(parents=True)
        source = SPEECH if label == "a" else SPEECH[::-1]
        blocks = (np.resize(np.roll(source, 77_777 * n), 60 * RATE) for n in range(seconds // 60))
        write_wav(work / "audio" / label / f"{label}.wav", blocks, RATE)
    settings = ["corpus={audio: audio}", "augment={copies: 1}"]
    settings += ["split={separate: clips, train_per_class: all}"]
    measure("a recording of 5 hours", work, "run", "prepare", "--config", *settings)
    print(read_json(work / "results/splits/summary.json")["clips"])


def long_denoise(work: Path) -> None:
    write_wav(work / "hour.wav", [np.resize(SPEECH, 3600 * RATE)], RATE)
    measure("denoising an hour", work, "denoise", options.model.absolute(), "hour.wav", "out.wav")


if __name__ == "__main__":
    checks = {
        check.__name__: check
        for check in (contest, tenfold, common_voice, long_recording, long_denoise)
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("checks", nargs="+", choices=checks)
    parser.add_argument("--model", type=Path, default=Path("results/demo/models/phasen/model.pt"))
    options = parser.parse_args()
    for name in options.checks:
        with TemporaryDirectory() as folder:
            checks[name](Path(folder))
