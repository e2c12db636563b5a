"""Exported models, run in an environment that has only onnxruntime and NumPy."""

import json
import re
import subprocess
import sys
import sysconfig
import venv
from argparse import Namespace
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import (
    BRIEF,
    REPOSITORY,
    Project,
    made_up_encoder,
    released_project,
    speech,
    speechmill,
    spoken,
)
from hypothesis import example, given, settings
from hypothesis import strategies as st

from speechmill.cli import onnx
from speechmill.config.settings import AudioSettings, ComputeSettings, Frontend
from speechmill.inference.denoiser import Denoiser
from speechmill.inference.identifier import Identifier
from speechmill.inference.onnx import graph
from speechmill.networks.file import save_model
from speechmill.networks.whisper.module import Whisper
from speechmill.runtime.errors import SpeechmillError
from speechmill.training.task import Model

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


def export(model, folder, int8=False):
    onnx.main(Namespace(model=model, output=folder / "model.onnx", network=None, int8=int8))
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
    low, high = spoken("m3", 0, 4.2, rate), spoken("annie", 0, 5, rate)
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
    assert found[2][1] is None

    served = Identifier(tmp_path / "model.onnx")
    for sound in [*sounds, np.concatenate([sounds[0], 0 * sounds[1]])]:
        assert_same([served.identify(sound, rate)], [identifier.identify(sound, rate)])
    assert_same(served.timeline(sounds[3], rate), identifier.timeline(sounds[3], rate))


@pytest.mark.slow
def test_an_exported_whisper_thins_long_speech_and_not_short(tmp_path):
    pytest.importorskip("onnxruntime", reason=NO_RUNTIME)
    torch.manual_seed(0)
    network = Whisper(classes=2, bands=80, width=16, heads=2, depth=1, thins=True)
    network.encoder.embed_positions["weight"].data.normal_()
    network.head.linear.weight.data.mul_(8)  # so that other tokens would show in the answer
    model = Model(network, Frontend("embedding", AudioSettings()), ["a", "b"])
    save_model(tmp_path / "model.pt", "whisper", model)
    export(tmp_path / "model.pt", tmp_path)
    ours, served = Identifier(tmp_path / "model.pt", FLOAT32), Identifier(tmp_path / "model.onnx")
    for seconds in (1.01, 5, 5.02, 7.77, 10):
        sound = spoken("m3", 0, seconds)
        assert_same([served.identify(sound, 16_000)], [ours.identify(sound, 16_000)])


def assert_same(answers, wanted):
    for answer, other in zip(answers, wanted, strict=True):
        assert answer.languages == pytest.approx(other.languages, abs=2e-3)
        assert answer.confidence == pytest.approx(other.confidence, abs=2e-3)
        assert replace(answer, languages=other.languages, confidence=other.confidence) == other


@pytest.fixture(scope="module", params=["main", "whisper"])
def both_ways(request, tmp_path_factory):
    """One model, as an ONNX session and as an `Identifier`."""
    onnxruntime = pytest.importorskip("onnxruntime", reason=NO_RUNTIME)
    project = released_project("0.2.0", tmp_path_factory.mktemp("release"))
    export(model := project.output / f"models/{request.param}/model.pt", project.folder)
    return onnxruntime.InferenceSession(project.folder / "model.onnx"), Identifier(model, FLOAT32)


def part_of_kind(kind, seconds, rate):
    words = spoken("f2", 1, seconds, rate) / 32768
    gain = {"speech": 1, "clipped": 30, "silence": 0, "faint": 1e-4, "offset": 0}[kind]
    return (gain * words + 0.3 * (kind == "offset")).clip(-1, 1)


@pytest.mark.slow
@pytest.mark.xdist_group("both ways")
@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["speech", "clipped", "silence", "faint", "offset"]),
            st.floats(0, 0.6) | st.floats(0.6, 12),
        ),
        max_size=3,
    )
)
@example([])
@example([("silence", 10)])
@example([("speech", 0.4)])
@example([("speech", 15), ("silence", 10)])
@example([("silence", 70), ("clipped", 60)])
def test_onnx_and_identifier_agree_on_silence_clipping_and_any_length(both_ways, parts):
    session, identifier = both_ways
    about = session.get_modelmeta().custom_metadata_map
    rate = int(about["rate"])
    samples = np.concatenate([[], *(part_of_kind(*part, rate) for part in parts)], dtype="f4")
    probabilities, confidence, speech = session.run(None, {"samples": samples})
    answer = identifier.identify(samples, rate)
    assert np.isfinite([*probabilities, confidence, speech]).all()
    assert (speech > 0) == (answer.problem in (None, "unknown language"))
    if answer.languages:
        wanted = [answer.languages[label] for label in identifier.labels]
        assert probabilities == pytest.approx(wanted, abs=2e-3)
    if speech > 0:
        assert (confidence >= float(about["threshold"])) == bool(answer.language)


@pytest.mark.slow
def test_weights_that_float16_holds_exactly_take_half_the_room_and_the_rest_is_limited(monkeypatch):
    def size(layer):
        return len(graph.exported(layer, torch.ones(300), lengths=(300, 300)).SerializeToString())

    monkeypatch.setattr(graph, "MOST_BYTES", 300_000)
    assert 180_000 < size(torch.nn.Linear(300, 300).half().float()) < 200_000
    with pytest.raises(SpeechmillError, match="an ONNX file holds"):
        size(torch.nn.Linear(300, 300))


def test_enhanced_samples_are_ours_at_any_length(finished, bare, tmp_path):
    export(model := finished.output / "models/phasen/model.pt", tmp_path)
    sounds = [(speech(0, seconds) / 32768).astype(np.float32) for seconds in (0.01, 1.234, 15.5)]
    sounds[2][100_000:] = 0  # a whole chunk is digital silence
    code = f"{IDENTIFY.partition('about =')[0]}{ENHANCE}"
    for sound, own in zip(sounds, bare(code, "enhanced.tolist()", sounds), strict=True):
        wanted = np.concatenate([*Denoiser(model, FLOAT32).denoise(sound)])
        assert np.abs(own - wanted).max() < 1e-3 < np.abs(wanted).max()
    assert bare(code, "enhanced.tolist()", [np.zeros(0, np.float32)]) == [[]]
    served = np.concatenate([*Denoiser(tmp_path / "model.onnx").denoise(sounds[2])])
    assert np.abs(served - wanted).max() < 1e-3


def without_torch(*arguments, cwd=None):
    """Run a command where torch cannot be imported."""
    code = "import sys; sys.modules['torch'] = None; from speechmill.cli import main; exit(main())"
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_8_bit_files_are_smaller_say_their_cost_and_are_served_without_torch(
    finished, tmp_path, capsys
):
    pytest.importorskip("onnxruntime", reason=NO_RUNTIME)
    models, file = finished.output / "models", tmp_path / "model.onnx"
    export(models / "phasen/model.pt", tmp_path, int8=True)
    assert file.stat().st_size < 0.4 * (models / "phasen/model.pt").stat().st_size
    before, after = re.findall(r"STOI ([\d.]+)", capsys.readouterr().out)
    assert float(after) == pytest.approx(float(before), abs=0.02)
    assert (
        "Wrote 6 of 6" in without_torch("denoise", file, finished.folder / "clean", tmp_path).stdout
    )
    assert "does not identify" in without_torch("identify", file, "a.wav").stderr

    export(models / "tdnn/model.pt", tmp_path, int8=True)
    assert "100.0% before and 100.0% after, on 2 test clips" in capsys.readouterr().out
    scored = without_torch("evaluate", file, finished.folder / "config.yaml", cwd=finished.folder)
    served = json.loads(scored.stdout)["test"]
    wanted = json.loads((models / "tdnn/metrics.json").read_text())["test"]
    assert (served["accuracy"], served["conditions"]) == (1, wanted["conditions"])
    assert without_torch("identify", file, finished.folder / "audio").stdout.count("confidence") > 5
    assert "`train` extra" in without_torch("identify", models / "tdnn/model.pt", "a.wav").stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"other", "not written by `speechmill onnx`"),
        (b"\x08\x0a\x12\x0aspeechmill\x3a\xff", "not a whole"),
    ],
)
def test_a_file_that_is_not_a_whole_one_of_ours_is_named(tmp_path, content, message):
    pytest.importorskip("onnxruntime", reason=NO_RUNTIME)
    if content:
        (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(SpeechmillError, match=rf"m\.onnx.*{message}"):
        Identifier(tmp_path / "m.onnx")


def test_the_command_replaces_only_its_own_file(finished, tmp_path):
    model, mine = finished.output / "models/main/model.pt", tmp_path / "mine.onnx"
    mine.write_text("precious")
    assert "did not make it" in speechmill("onnx", model, mine).stderr
    done = speechmill("onnx", model, tmp_path / "model.onnx")
    said = [] if find_spec("onnxruntime") else [True]
    assert ["needs onnxruntime" in line for line in done.stderr.splitlines()] == said
    assert "44100 Hz" in done.stdout and mine.read_text() == "precious"
    assert onnx.is_ours(tmp_path / "model.onnx")
