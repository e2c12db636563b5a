"""Has a past release make a tiny project from the demo's speech, and packs it for the tests.

    python tests/released/make.py COMMIT PYTHON

PYTHON is an interpreter with the packages in that commit's `envs/pins.txt`. The ffmpeg command is
needed too. The archive is named after the release.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from helpers import REPOSITORY, Project, ffmpeg, made_up_encoder, wait_for, write  # noqa: E402

VOICES = ("m1", "f1")
LANGUAGES = ("English", "Finnish")
# The CNNs and PHASEN have millions of weights, whatever their settings. Theirs start as a pattern
# that repeats, and learn too slowly to change it, so that they compress to almost nothing.
FROZEN = {"steps": 2, "batch_size": 2, "learning_rate": 1e-14}
REPEATING_WEIGHTS = """
import sys

if "workflow_scripts/train" in " ".join(sys.orig_argv):
    import torch

    def uniform_(self, low=0, high=1, generator=None):
        pattern = low + (high - low) * torch.rand(211)
        return self.copy_(pattern[torch.arange(self.numel()) % 211].view(self.shape))

    torch.Tensor.uniform_ = uniform_
"""
OWN_NETWORK = """
from torch import nn

def make(classes):
    return nn.Sequential(nn.AdaptiveMaxPool1d(50), nn.Linear(50, classes))
"""
# Caches, and what names the machine.
LEFT_OUT = [".snakemake", "**/.state/runs", "**/.state/*hashes*", "**/tensorboard"]


def write_project(project, is_first_release):
    """Two voices say 1.2 s in each of two languages."""
    (project.folder / "audio").mkdir(parents=True)
    table = ["file,language,speaker"]
    for voice in VOICES:
        for number, language in enumerate(LANGUAGES):
            file = f"{voice}_{number}.mp3"
            source = REPOSITORY / "demo/trainingdata" / file
            ffmpeg("-i", source, "-t", 1.2, "-c", "copy", project.folder / "audio" / file)
            table.append(f"{file},{language},{voice}")
    (project.folder / "noise").mkdir()
    ffmpeg("-i", REPOSITORY / "demo/noise/wind.mp3", "-t", 2, project.folder / "noise/wind.mp3")
    write(project.folder, {"labels.csv": "\n".join(table) + "\n", "mine.py": OWN_NETWORK})
    made_up_encoder(project.folder / "encoder", depth=2)

    tdnn = {"network": "tdnn", "width": 8, "steps": 20, "batch_size": 4, "crop_seconds": 1}
    models = {
        "main": FROZEN,
        "augmented": FROZEN,
        "tdnn": tdnn,
        "whisper": {"encoder": "encoder", "steps": 20},
    }
    if not is_first_release:
        models["modern"] = {"network": "cnn", "preset": "modern", **FROZEN}
        models["own"] = {"network": "mine:make", "steps": 20}
    phasen = {"preset": "small", **FROZEN}
    project.configure(
        corpus={"audio": "audio", "labels": "labels.csv"},
        shards=1,
        audio={"clip_seconds": 3.2},
        augment={"copies": 1},
        train=list(models),
        models=models | {"unfinished": tdnn | {"steps": 400}},
        enhancement={"clean": "audio", "noise": "noise", "segment_seconds": 1, "model": phasen},
        compute={"device": "cpu", "precision": "float32"},
    )


def run_release(project, python, checkout):
    """Runs both branches, stops one more training midway, and records the release's answers."""
    write(checkout, {"src/sitecustomize.py": REPEATING_WEIGHTS})
    options = {"cwd": project.folder, "env": os.environ | {"PYTHONPATH": str(checkout / "src")}}
    snakemake = [python, "-m", "snakemake", "-s", checkout / "Snakefile", "-j", "2"]
    config = ["--configfile", "config.yaml"]
    subprocess.run([*snakemake, "prepare", "predict", "enhance", *config], check=True, **options)

    run = subprocess.Popen([*snakemake, "results/models/unfinished/model.pt", *config], **options)
    wait_for(lambda: "val_loss" in project.log("train/unfinished"))
    for job in psutil.Process(run.pid).children(recursive=True):
        job.terminate()
    wait_for(lambda: "stopped by a signal" in project.log("train/unfinished"))
    run.wait()

    answers = subprocess.check_output([python, HERE / "answers.py"], **options)
    write(project.folder, {"answers.json": json.dumps(json.loads(answers), indent=1)})


def pack(folder, archive):
    for pattern in LEFT_OUT:
        for path in list(folder.glob(pattern)):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    with tarfile.open(archive, "w:xz", preset=9) as tar:
        tar.add(folder, ".", filter=_in_whole_seconds)


def _in_whole_seconds(entry):
    """As the tar command keeps times. Python's floats would be off by nanoseconds."""
    return entry.replace(mtime=int(entry.mtime), deep=False)


def main(commit, python):
    with TemporaryDirectory() as scratch:
        checkout, project = Path(scratch, "checkout"), Project(Path(scratch, "project"))
        checkout.mkdir()
        code = subprocess.check_output(["git", "archive", commit], cwd=REPOSITORY)
        subprocess.run(["tar", "-x", "-C", checkout], input=code, check=True)
        asking = [python, "-c", "import speechmill; print(speechmill.__version__)"]
        version = subprocess.check_output(asking, cwd=checkout / "src", text=True).strip()
        write_project(project, is_first_release=version == "0.1.0")
        run_release(project, python, checkout)
        pack(project.folder, HERE / f"{version}.tar.xz")


if __name__ == "__main__":
    main(*sys.argv[1:])
