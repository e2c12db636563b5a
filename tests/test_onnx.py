"""Exported models, run in an environment that has only onnxruntime and NumPy."""

import json
import re
import subprocess
import sysconfig
import venv
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from helpers import BRIEF, REPOSITORY, Project, made_up_encoder, speech, speechmill

from speechmill.cli import onnx
from speechmill.evaluation.denoiser import Denoiser
from speechmill.evaluation.identifier import Identifier
from speechmill.settings import ComputeSettings

FLOAT32 = ComputeSettings(precision="float32")
NO_RUNTIME = "needs onnxruntime, which has no build for Python 3.15"
MANUAL = (REPOSITORY / "docs/using.md").read_text().partition("## ONNX")[2]
[IDENTIFY] = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
[ENHANCE] = re.findall(r"`(\[enhanced\] = .*?)`", MANUAL)


@pytest.fixture
def bare(tmp_path):
    """Runs code once for each array, as `samples`, and returns what an expression gives."""
    pytest.importorskip("onnxruntime", reason=NO_RUNTIME)
    venv.create(tmp_path / "venv", symlinks=True)
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    for name in ("numpy", "numpy.libs", "onnxruntime"):
        (packages / name).symlink_to(Path(sysconfig.get_path("purelib"), name))

    def run(code, result, arrays):
        np.savez(tmp_path / "in.npz", *arrays)
        loop = "for samples in numpy.load('in.npz').values():\n"
        loop += f" exec({code!r}); print(json.dumps({result}))"
        command = [tmp_path / "venv/bin/python", "-I", "-c", f"import json, numpy\n{loop}"]
        return list(map(json.loads, subprocess.check_output(command, cwd=tmp_path).splitlines()))

    return run


@pytest.fixture(scope="module")
def others(tmp_path_factory):
    """The networks that the whole run lacks."""
    project = Project(tmp_path_factory.mktemp("others")).with_corpus().configure(shards=1)
    models = {
        "modern": {"network": "cnn", "preset": "modern", **BRIEF},
        "whisper": {"encoder": made_up_encoder(project.folder / "encoder"), "steps": 100},
    }
    project.configure(train=list(models), models=models)
    project.run(*(f"results/models/{name}/model.pt" for name in models))
    return project


def export(model, folder):
    onnx.main(Namespace(model=model, output=folder / "model.onnx", network=None))
    assert str(REPOSITORY).encode() not in (folder / "model.onnx").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("run", "name"),
    [("finished", name) for name in ("augmented", "tdnn")]
    + [
        pytest.param("others", n, marks=pytest.mark.xdist_group("onnx"))
        for n in ("modern", "whisper")
    ],
)
def test_probabilities_and_answers_are_ours_at_any_length(request, bare, tmp_path, run, name):
    model = request.getfixturevalue(run).output / f"models/{name}/model.pt"
    export(model, tmp_path)
    rate = 16_000 if name in ("tdnn", "whisper") else 44_100
    low, high = speech(1, 4.2, rate), speech(2, 5, rate, pitch=240)
    tone = 9000 * np.sin(np.arange(4 * rate) * 2 * np.pi * 440 / rate)
    pause = np.random.default_rng(0).normal(0, 20, 3 * rate)
    sounds = [
        low[: 3 * rate // 5],
        low,
        tone,
        np.concatenate([tone, low, pause, high, high[:rate]]),
    ]
    sounds = [(sound / 32768).astype(np.float32) for sound in sounds]
    found = bare(IDENTIFY, "[about['rate'], language, probabilities.tolist()]", sounds)
    identifier = Identifier(model, FLOAT32)
    for sound, own in zip(sounds, found, strict=True):
        answer = identifier.identify(sound, rate)
        wanted = pytest.approx([answer.languages[label] for label in identifier.labels], abs=2e-3)
        assert own == [str(rate), answer.language, wanted]
    assert found[2][1] is None and found[1][1]


def test_enhanced_samples_are_ours_at_any_length(finished, bare, tmp_path):
    export(model := finished.output / "models/phasen/model.pt", tmp_path)
    sounds = [(speech(0, seconds) / 32768).astype(np.float32) for seconds in (0.01, 1.234, 15.5)]
    code = f"{IDENTIFY.partition('about =')[0]}{ENHANCE}"
    for sound, own in zip(sounds, bare(code, "enhanced.tolist()", sounds), strict=True):
        wanted = np.concatenate([*Denoiser(model, FLOAT32).denoise(sound)])
        assert np.abs(own - wanted).max() < 1e-3 < np.abs(wanted).max()


def test_the_command_replaces_only_its_own_file(finished, tmp_path):
    model, mine = finished.output / "models/main/model.pt", tmp_path / "mine.onnx"
    mine.write_text("precious")
    assert "did not make it" in speechmill("onnx", model, mine).stderr
    done = speechmill("onnx", model, tmp_path / "model.onnx")
    said = [] if find_spec("onnxruntime") else [True]
    assert ["needs onnxruntime" in line for line in done.stderr.splitlines()] == said
    assert "44100 Hz" in done.stdout and mine.read_text() == "precious"
    assert onnx.is_ours(tmp_path / "model.onnx")
