"""What the first release made still opens, gives the same answers, and is not trained again."""

import json
import subprocess
import sys

import av
import numpy as np
import pytest
from helpers import BRIEF, REPOSITORY, Project, save, speech

from benchmarks.kills import prepared_bytes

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


@pytest.mark.skipif(av.__version__ >= "19", reason="the first release needs PyAV 18")
def test_the_first_releases_output(tmp_path):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs the commit {RELEASE}")
    (release := tmp_path / "release").mkdir()
    subprocess.run(["tar", "-x", "-C", release], input=archive.stdout, check=True)
    project = Project(tmp_path / "project").with_corpus()
    for number, speaker in enumerate("aabbcc"):
        clean = speech(70 + number, 1.5)
        save(project.folder / f"clean/{speaker}_{number}.wav", clean)
        hiss = np.random.default_rng(number).normal(0, 800, len(clean))
        save(project.folder / f"noisy/{speaker}_{number}.wav", clean + hiss)
    phasen = {"preset": "small", **BRIEF}
    project.configure(
        train=["main", "augmented", "tdnn"],
        models={"tdnn": {"width": 16, **BRIEF}},
        enhancement={"clean": "clean", "noisy": "noisy", "segment_seconds": 1, "model": phasen},
    )

    def answers(checkout):
        command = [sys.executable, "-c", ANSWERS, checkout / "src"]
        return json.loads(subprocess.check_output(command, cwd=project.folder))

    project.snakefile = release / "Snakefile"
    project.run("all", "export")
    before, files = answers(release), prepared_bytes(project.output)
    assert answers(REPOSITORY) == before

    project.snakefile = REPOSITORY / "Snakefile"
    project.run("-n")
    assert project.run("all", "export").count("already trained") == 4
    assert answers(REPOSITORY) == before
    same = (".wav", ".png", ".mdb", "model.pt", ".npz", "metrics.json", "history.csv", "labels.txt")
    now = prepared_bytes(project.output)
    assert [name for name in files if name.endswith(same) and now[name] != files[name]] == []
    assert [
        name
        for name in files
        if name.startswith("splits/") and name.endswith(".csv") and now[name] != files[name]
    ] == []
