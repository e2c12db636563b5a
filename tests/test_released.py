"""What the first release made still opens, gives the same answers, and is not trained again."""

import json
import os
import signal
import subprocess
import sys

import av
import numpy as np
import psutil
import pytest
from helpers import BRIEF, REPOSITORY, Project, made_up_encoder, save, speech, wait_for

from benchmarks.kills import prepared_bytes
from speechmill.evaluation.identifier import Identifier
from speechmill.settings import ComputeSettings

RELEASE = "2302d4c"
ANSWERS = """if True:
    import json, sys, zlib
    sys.path.insert(0, sys.argv[1])
    import numpy
    from speechmill.dataset import SpectrogramDataset
    from speechmill.evaluation.denoiser import Denoiser
    from speechmill.evaluation.identifier import Identifier
    from speechmill.audio.samples import read_wav
    from pathlib import Path
    noisy = read_wav(Path("noisy/a_0.wav"))
    data = SpectrogramDataset("results", "train", "augmented")
    models = [Identifier(f"results/models/{n}/model.pt") for n in ("main", "augmented", "tdnn")]
    enhanced = Denoiser("results/models/phasen/model.pt").denoise([noisy])
    print(json.dumps([
        [(zlib.crc32(picture.numpy()), label) for picture, label in data],
        [model.identify("audio/clip0.wav").languages for model in models],
        zlib.crc32(numpy.concatenate(list(enhanced))),
    ]))
"""


@pytest.fixture
def release(tmp_path):
    if av.__version__ >= "19":
        pytest.skip("the first release needs PyAV 18")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs the commit {RELEASE}")
    (folder := tmp_path / "release").mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def as_upgrading_says(folder):
    """The changelog's setting for keeping the split of a corpus with no speakers."""
    project = Project(folder / "project").with_corpus()
    for number in range(12):  # any other rate now reaches 16 kHz by a shorter way
        samples = speech(number, rate=44_100, pitch=120 * (number % 2 + 1))
        save(project.folder / f"audio/clip{number}.wav", samples, 44_100)
    return project.configure(split={"separate": "recordings"})


def test_a_training_that_the_first_release_began_is_finished(release, tmp_path):
    project = as_upgrading_says(tmp_path).configure(shards=1, train=["tdnn"])
    tdnn = {"width": 16, "steps": 300, "batch_size": 4, "crop_seconds": 1}
    project.configure(models={"tdnn": tdnn}).snakefile = release / "Snakefile"
    run = project.start("train")
    wait_for(lambda: "val_loss" in project.log("train/tdnn"))
    for job in psutil.Process(run.pid).children(recursive=True):
        os.kill(job.pid, signal.SIGTERM)
    run.communicate()
    wait_for(lambda: "stopped by a signal" in project.log("train/tdnn"))
    project.snakefile = REPOSITORY / "Snakefile"
    printed = project.run("train")
    assert "earlier release" in printed and "resuming at step" in printed
    assert "val  accuracy 100.0%" in printed
    assert "resuming" not in project.run("train", "--forcerun", "train_model")


def test_the_first_releases_whisper_model_gives_the_same_answers(release, tmp_path):
    project = as_upgrading_says(tmp_path).configure(shards=1, train=["whisper"])
    made_up_encoder(project.folder / "encoder", depth=6)
    project.configure(models={"whisper": {"encoder": "encoder", "steps": 20}})
    project.configure(compute={"precision": "float32"})
    project.snakefile = release / "Snakefile"
    project.run("train")
    saved = np.load(project.output / "predictions/whisper/val.npz")
    identifier = Identifier(
        project.output / "models/whisper/model.pt", ComputeSettings("cpu", "float32")
    )
    for file, values in zip(saved["files"], saved["values"], strict=True):
        languages = identifier.identify(project.folder / "audio" / file).languages
        assert [languages[label] for label in saved["labels"]] == pytest.approx(values, abs=1e-4)


def test_the_first_releases_output(release, tmp_path):
    project = as_upgrading_says(tmp_path)
    for number, speaker in enumerate("aabbcc"):
        clean = speech(70 + number, 1.5)
        save(project.folder / f"clean/{speaker}_{number}.wav", clean)
        hiss = np.random.default_rng(number).normal(0, 800, len(clean))
        save(project.folder / f"noisy/{speaker}_{number}.wav", clean + hiss)
    phasen = {"preset": "small", **BRIEF}
    project.configure(
        train=["main", "augmented", "tdnn"],
        models={"main": {"preset": "modern"}, "tdnn": {"width": 16, **BRIEF}},
        enhancement={"clean": "clean", "noisy": "noisy", "segment_seconds": 1, "model": phasen},
    )

    def answers(checkout):
        command = [sys.executable, "-c", ANSWERS, checkout / "src"]
        return json.loads(subprocess.check_output(command, cwd=project.folder))

    project.snakefile = release / "Snakefile"
    project.run("all", "export")
    before, files = answers(release), prepared_bytes(project.output)
    assert answers(REPOSITORY) == before
    tone = np.sin(np.arange(32_000) / 5) / 2
    assert Identifier(project.output / "models/tdnn/model.pt").identify(tone, 16_000).language

    project.snakefile = REPOSITORY / "Snakefile"
    project.run("-n")
    assert project.run("all", "export").count("already trained") == 4
    pictures, (main, augmented, tdnn), enhanced = answers(REPOSITORY)
    assert [pictures, main, enhanced] == [before[0], before[1][0], before[2]]
    assert [augmented, tdnn] == [pytest.approx(own, abs=0.02) for own in before[1][1:]]
    same = (".wav", ".png", ".mdb", "phasen/model.pt", "history.csv", "labels.txt")
    now = prepared_bytes(project.output)
    assert [name for name in files if name.endswith(same) and now[name] != files[name]] == []
    assert [
        name
        for name in files
        if name.startswith("splits/") and name.endswith(".csv") and now[name] != files[name]
    ] == []
