"""Made-up speech, and a project folder in which to run the real workflow."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import time
import wave
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pytest
import yaml

from speechmill.audio.decode import AudioFile
from speechmill.cli import init as init_command
from speechmill.cli import parser
from speechmill.config.loading import load_config, merge
from speechmill.corpus.manifest import read_manifest
from speechmill.runtime.errors import SpeechmillError

REPOSITORY = Path(__file__).parents[1]
SHARED = REPOSITORY.parent / "shared"
LABELS = ["Low tongue", "High_tongue"]
MAY_RUN_WORKFLOWS = "SPEECHMILL_SLOW_TEST"  # a variable that is set while such a test runs
LOW, HIGH = VOICES = ("m3", "annie")  # two of the demo's, which stand for the two languages
BRIEF = {"steps": 2, "batch_size": 2}

with_trained = pytest.mark.xdist_group("voices")  # so that one process makes that fixture
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="needs the real speech in ../shared")


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' and '.join(missing)}")


def speech(seed, seconds=2.0, rate=16_000, pitch=120):
    """Harmonics in syllable-like bursts over a little noise; different for every seed."""
    rng = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    glide = pitch * rng.uniform(0.9, 1.1) * (1 + 0.1 * np.sin(2 * np.pi * rng.uniform(1, 3) * time))
    phase = 2 * np.pi * np.cumsum(glide) / rate
    voice = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 9))
    bursts = 0.55 + 0.45 * np.sin(2 * np.pi * 4 * time + rng.uniform(0, 6))
    return (5000 * voice * bursts + rng.normal(0, 30, len(time))).astype(np.int16)


def spoken(voice, take, seconds=2.0, rate=16_000):
    """One of the demo's voices, which a speech detector takes for speech. Each has eight takes."""
    source = AudioFile(REPOSITORY / f"demo/trainingdata/{voice}_{take}.mp3", rate=rate)
    return np.resize(source.read(10), round(seconds * rate))


def save(path, samples, rate=16_000):
    """Write a WAV of samples [time] or [time, channels]."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((samples.size // max(1, len(samples)) or 1, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.astype("<i2").tobytes())
    return path


def made_up_encoder(folder, *, seed=0, depth=1, files=1):
    """A tiny Whisper with random weights, laid out as on Hugging Face."""
    import torch
    from safetensors.torch import save_file

    from speechmill.networks.whisper.module import Encoder

    shapes = Encoder(bands=80, width=16, heads=2, depth=depth).state_dict()
    draw = np.random.RandomState(seed).normal
    weights = {f"encoder.{name}": torch.tensor(draw(0, 0.1, w.shape)) for name, w in shapes.items()}
    names = [f"model-{n}.safetensors" for n in range(files)] if files > 1 else ["model.safetensors"]
    places = {key: names[at % files] for at, key in enumerate(weights)}
    sizes = {"num_mel_bins": 80, "d_model": 16, "encoder_attention_heads": 2}
    write(folder, {"config.json": json.dumps(sizes | {"encoder_layers": depth})})
    for name in names:
        save_file({key: weights[key] for key in weights if places[key] == name}, folder / name)
    if files > 1:
        write(folder, {"model.safetensors.index.json": json.dumps({"weight_map": places})})
    return str(folder)


def ffmpeg(*arguments):
    return subprocess.check_output(["ffmpeg", "-v", "error", "-y", *map(str, arguments)])


def write(root, files):
    """Files from their text or bytes."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def manifest(audio, **corpus):
    settings = json.loads(json.dumps(corpus | {"audio": audio}, default=str))
    return read_manifest(load_config({"corpus": settings}).corpus).recordings


def speechmill(*arguments, cwd=None):
    command = [sys.executable, "-m", "speechmill", *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert "DeprecationWarning" not in done.stderr, done.stderr
    return done


def init(folder, *corpora):
    """`speechmill init` in this process: what it printed and returned, and the config it wrote."""
    written = folder / "speechmill.yaml"
    written.unlink(missing_ok=True)
    out, err = io.StringIO(), io.StringIO()
    with chdir(folder), redirect_stdout(out), redirect_stderr(err):
        try:
            status = init_command.main(parser().parse_args(["init", *(corpora or ["c"])]))
        except SpeechmillError as error:
            status = 1
            print(error, file=err)
    done = subprocess.CompletedProcess(corpora, status, out.getvalue(), err.getvalue())
    return done, yaml.safe_load(written.read_text()) if written.exists() else None


def offers(question):
    """The settings in each line that a question offers to paste."""
    return [yaml.safe_load(line) for line in re.findall(r" with `([^`]*)`", str(question))]


def wait_for(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


class Project:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.output = self.folder / "results"
        self.snakefile = REPOSITORY / "Snakefile"
        self.environment = dict(os.environ)

    def configure(self, **changes):
        path = self.folder / "config.yaml"
        before = yaml.safe_load(path.read_text()) if path.exists() else {}
        path.write_text(yaml.safe_dump(merge(before, changes)))
        return self

    def with_corpus(self, per_class=6, labels=LABELS):
        table = {}
        for number in range(per_class * len(labels)):
            kind = number % len(labels)
            save(self.folder / f"audio/clip{number}.wav", speech(number, pitch=120 * (kind + 1)))
            table[f"clip{number}.wav"] = labels[kind]
        self.write_labels(table)
        return self.configure(
            corpus={"audio": "audio", "labels": "labels.csv"},
            shards=2,
            audio={"clip_seconds": 4},
            augment={"copies": 2},
            models={"main": BRIEF, "augmented": BRIEF},
        )

    def labels(self):
        return {row["file"]: row["language"] for row in rows(self.folder / "labels.csv")}

    def write_labels(self, table):
        with (self.folder / "labels.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("file", "language"), *table.items()])

    def wrapped(self, code):
        """Runs the workflow through a Snakefile that starts with that code."""
        name = f"outer_{self.snakefile.name}"
        write(self.folder, {name: f"{code}\ninclude: {str(self.snakefile)!r}\n"})
        self.snakefile = self.folder / name
        return self

    def copy_to(self, folder):
        shutil.copytree(self.folder, folder)
        return Project(folder)

    def command(self, *arguments):
        options = ["-s", self.snakefile, "--configfile", "config.yaml", "-j", "2"]
        return list(map(str, [sys.executable, "-m", "snakemake", *options, *arguments]))

    def start(self, *arguments):
        assert os.environ.get(MAY_RUN_WORKFLOWS), "mark this test as slow"
        return subprocess.Popen(
            self.command(*arguments),
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *arguments, fails=False):
        """What Snakemake printed."""
        process = self.start(*arguments)
        printed = process.communicate(timeout=3600)[0]
        assert bool(process.returncode) == fails and "DeprecationWarning" not in printed, printed
        return printed

    def refusal(self, *arguments):
        """The one line that a failing run explains itself with."""
        printed = self.run(*arguments, fails=True)
        assert "Traceback" not in printed
        return [line for line in printed.splitlines() if line.startswith("speechmill:")][-1]

    def log(self, name):
        path = self.output / "logs" / f"{name}.log"
        return path.read_text() if path.exists() else ""

    def shard_of(self, clip):
        [wav] = self.output.glob(f"wav/*/{clip}.wav")
        return wav.parent.name

    def process_of(self, script):
        """The id of this project's running job."""
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                words = (entry / "cmdline").read_text().split("\0")
                here = (entry / "cwd").resolve() == self.folder.resolve()
            except OSError, UnicodeError:
                continue
            if here and any(
                word.endswith(f"/{script}.py") for word in words[1 : 2 + ("-u" in words)]
            ):
                return int(entry.name)


def released_project(version, folder):
    """Unpacks what that release made. See `released/make.py`."""
    with tarfile.open(REPOSITORY / f"tests/released/{version}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return Project(folder)


def jobs_in(printed):
    """The jobs that Snakemake announced, each as its rule followed by its wildcards' values."""
    jobs = set()
    for rule, body in re.findall(r"^(?:local)?rule (\w+):\n((?:    .*\n)+)", printed, re.MULTILINE):
        if "    output:" in body:
            wildcards = re.search(r"wildcards: (.*)", body)
            values = (
                [pair.split("=")[1] for pair in sorted(wildcards[1].split(", "))]
                if wildcards
                else []
            )
            jobs.add(" ".join([rule, *values]))
    return jobs
