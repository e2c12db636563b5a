"""What the benchmarks share: a corpus of the wanted size, and timed commands."""

import csv
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import yaml

from speechmill.audio.decode import AudioFile
from speechmill.audio.samples import write_wav
from speechmill.corpus.folder import Folder

REPOSITORY = Path(__file__).parents[1]
SPEECHMILL = [sys.executable, "-m", "speechmill"]
Rate = Callable[[], float]  # does the work once, and returns items a second


@dataclass
class Row:
    unit: str
    ours: Rate
    rivals: dict[str, Rate]
    note: Callable[[], str] = str


@dataclass
class Bench:
    work: Path
    sources: list[Path]
    clips: int
    rival_clips: int
    views: int
    cores: int
    last_peak: int = 0  # MB, of the largest process of the last workflow

    def corpus(self, clips: int) -> Path:
        """That many files in two classes. Sources repeat as needed, which spares nobody work."""
        folder = self.work / f"corpus{clips}"
        for number in range(0 if folder.exists() else clips):
            source = self.sources[at := number % len(self.sources)]
            copy = folder / "ab"[at % 2] / f"{source.stem}_{number}{source.suffix}"
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)  # links to one file would count as one recording
        return folder

    def workflow(self, target: str, output: str, clips: int, **settings: object) -> float:
        """Seconds for `speechmill run`, as a user would type it."""
        config = {"output": output, "corpus": {"audio": str(self.corpus(clips))}} | settings
        (self.work / "config.yaml").write_text(yaml.safe_dump(config))
        arguments = ["run", target, "-j", self.cores, "--configfile", "config.yaml"]
        seconds = timed(["time", "-f", "%M", "-o", "peak", *SPEECHMILL, *arguments], self.work)
        self.last_peak = int((self.work / "peak").read_text()) // 1000
        return seconds

    def clear(self, name: str) -> None:
        """Delete an output, and wait for the disk, so that the next run inherits no writes."""
        shutil.rmtree(self.work / name, ignore_errors=True)
        os.sync()

    def rival(self, name: str, *arguments: object, module: str = "benchmarks.rivals") -> float:
        self.clear("rival")
        (self.work / "rival").mkdir()
        seconds = timed(
            [sys.executable, "-m", module, name, self.work / "rival", *arguments], self.work
        )
        self.clear("rival")
        return seconds

    def peak_memory(self, output: str) -> str:
        tables = (self.work / output / "logs").rglob("*.tsv")
        rows = (row for path in tables for row in csv.DictReader(path.open(), delimiter="\t"))
        return f"{max(float(row['max_rss'].replace('NA', '0')) for row in rows):.0f} MB a job"


def timed(command: list[object], folder: Path) -> float:
    started = time.perf_counter()
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(REPOSITORY), *sys.path])}
    done = subprocess.run(list(map(str, command)), cwd=folder, env=environment, capture_output=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr.decode()[-3000:]}")
    return time.perf_counter() - started


def audio_files(folder: Path) -> list[Path]:
    return [folder.absolute() / file for file in Folder(str(folder)).audio]


def as_wav16k(sources: list[Path], folder: Path) -> list[Path]:
    folder.mkdir()
    copies = [folder / f"{source.stem}_{at}.wav" for at, source in enumerate(sources)]
    for source, copy in zip(sources, copies, strict=True):
        write_wav(copy, AudioFile(source, rate=16_000), 16_000)
    return copies


def as_opus(sources: list[Path], folder: Path) -> list[Path]:
    folder.mkdir()
    copies = [folder / f"{source.stem}_{at}.opus" for at, source in enumerate(sources)]
    for source, copy in zip(sources, copies, strict=True):
        timed(["ffmpeg", "-i", source, "-ar", "48000", "-b:a", "32k", copy], folder)
    return copies


def compare(name: str, row: Row, repeats: int) -> None:
    """Alternate between the contenders, so that the machine's moods fall on all alike."""
    rounds = [[rate() for rate in (row.ours, *row.rivals.values())] for _ in range(repeats)]
    ours = median(rates[0] for rates in rounds)
    for at, rival in enumerate(row.rivals, 1):
        ratios = sorted(rates[0] / rates[at] for rates in rounds)
        theirs = median(rates[at] for rates in rounds)
        print(
            f"{name:<14}{ours:9.2f} {row.unit:<11}{rival:<14}{theirs:9.2f}{median(ratios):8.2f} x"
            f"  ({ratios[0]:.2f} to {ratios[-1]:.2f})  {row.note()}",
            flush=True,
        )
