"""What past releases made still opens, whole, and gives the same answers.

The projects in `released/` were made by those releases, with the libraries of their day.
"""

import json
import re

import numpy as np
import pytest
import torch
from helpers import jobs_in, released_project, spoken
from released import answers

from benchmarks.kills import prepared_bytes
from speechmill.inference.identifier import Identifier
from speechmill.networks.file import load_model
from speechmill.training.checkpoint import load_checkpoint

TARGETS = ["prepare", "predict", "enhance"]


@pytest.fixture(params=["0.1.0", "0.2.0"])
def recorded(request, tmp_path, monkeypatch):
    """What that release read from its own project, which becomes the working folder."""
    monkeypatch.chdir(released_project(request.param, tmp_path).folder)
    monkeypatch.syspath_prepend(tmp_path)
    return json.loads((tmp_path / "answers.json").read_text())


def test_stores_give_every_record(recorded):
    assert {"plain", "augmented", "waveform16000", "pairs"} <= recorded["stores"].keys()
    assert answers.stores() == recorded["stores"]
    assert answers.pictures() == recorded["pictures"]


def test_language_models_give_the_same_answers(recorded):
    found = answers.language_models()
    assert found.keys() == recorded["language_models"].keys() >= {"main", "tdnn", "whisper"}
    for name, wanted in recorded["language_models"].items():
        assert found[name]["logits"] == pytest.approx(wanted["logits"], abs=1e-4), name
        assert found[name]["languages"] == pytest.approx(wanted["languages"], abs=2e-3), name


def test_old_models_get_todays_speech_detector(recorded):
    identifier = Identifier("results/models/tdnn/model.pt")
    hiss = np.random.default_rng(0).normal(0, 0.02, 48_000)
    assert identifier.identify(hiss, 16_000).problem == "no speech"
    assert identifier.identify(hiss + spoken("f2", 0, 3) / 32768, 16_000).problem != "no speech"


def test_the_enhancer_gives_the_same_samples(recorded):
    wanted = np.array(recorded["enhanced"])
    assert np.abs(answers.enhanced() - wanted).max() <= 2 and wanted.std() > 200


def test_checkpoints_hold_their_training(recorded, tmp_path):
    paths = {path.parents[2].name: path for path in tmp_path.rglob("latest.pt")}
    stopped = load_checkpoint(paths.pop("unfinished"))
    network = load_model(tmp_path / "results/models/tdnn/model.pt").network
    network.load_state_dict(stopped.weights)
    assert 0 < stopped.step < 400 and "val_loss" in stopped.history[9]
    assert len(stopped.optimiser["state"]) == len(list(network.parameters()))

    assert paths.keys() == {"phasen", *recorded["language_models"]}
    for name, path in paths.items():
        network = load_model(path.parents[2] / "model.pt", "mine:make").network
        learnt = network.head if name == "whisper" else network
        torch.testing.assert_close(load_checkpoint(path).best_weights, dict(learnt.state_dict()))


@pytest.mark.slow
def test_an_output_folder_of_0_2_0_reruns_what_the_changelog_says(tmp_path):
    project = released_project("0.2.0", tmp_path)
    models = [path.relative_to(tmp_path) for path in project.output.glob("models/*/model.pt")]
    printed = project.run("prepare", *models)
    kept = {"convert", "waveforms", "spectrograms", "pack", "fetch_encoder", "embed"}
    assert kept.isdisjoint(job.split()[0] for job in jobs_in(printed))
    assert printed.count("already trained") == 6
    assert re.findall(r"(\w+): \d+ steps of ", printed) == ["phasen"]  # its noise is mixed anew
    assert "resuming at step" in project.run("results/models/unfinished/model.pt")


@pytest.mark.slow
def test_an_output_folder_of_0_1_0_is_left_alone_with_the_step_to_take(tmp_path):
    project = released_project("0.1.0", tmp_path)
    before = prepared_bytes(project.output)
    line = project.refusal(*TARGETS)
    assert "release 0.1.0" in line and "choose another output" in line
    assert prepared_bytes(project.output) == before
    assert "4 used" in project.configure(output="new").run("prepare")
