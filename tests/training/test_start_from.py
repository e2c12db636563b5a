"""Carrying on from the model file of an earlier run."""

import json
import pickle
import zipfile

import pytest
import torch
from helpers import BRIEF, jobs_in, released_project, save, speech
from torch import nn

from speechmill.config.loading import load_config
from speechmill.config.models.saved import read_saved
from speechmill.networks.file import load_model
from speechmill.runtime.errors import SpeechmillError
from speechmill.training.inheritance import take_weights


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """The folder of models that release 0.2.0 trained, on English and Finnish."""
    return released_project("0.2.0", tmp_path_factory.mktemp("release")).output / "models"


@pytest.mark.parametrize("labels", [["a", "B", "c"], ["b", "new"], ["c", "b"]])
def test_known_classes_keep_their_rows_wherever_they_now_stand(labels):
    def network(classes):
        return nn.Sequential(
            nn.Linear(5, 2), nn.Linear(2, classes)
        )  # a layer as wide as the classes

    before, after = network(2), network(len(labels))
    fresh = after[1].weight.clone()
    take_weights(after, before, labels, ["b", "c"])
    assert after[0].weight.equal(before[0].weight)
    for at, label in enumerate(labels):
        known = "bc".find(label.lower())
        assert after[1].weight[at].equal(before[1].weight[known] if known >= 0 else fresh[at])
        assert known < 0 or after[1].bias[at] == before[1].bias[known]
    with pytest.raises(SpeechmillError, match=r"0\.weight has the shape"):
        take_weights(nn.Sequential(nn.Linear(6, 2), nn.Linear(2, 2)), before)


def test_the_layers_are_those_of_the_file(old):
    models = {
        "mine": {"network": "tdnn", "start_from": str(old / "tdnn/model.pt")},
        "main": {"start_from": str(old / "modern/model.pt")},
    }
    enhancer = {"start_from": str(old / "phasen/model.pt")}
    config = load_config({"models": models, "enhancement": {"model": enhancer}})
    assert (
        config.models["mine"].width == load_model(old / "tdnn/model.pt").network.arguments["width"]
    )
    assert config.models["main"].preset == config.models["augmented"].preset == "modern"
    assert config.enhancement.model.preset == "small"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"width": 24}, r"models\.mine\.width: .* not 24"),
        ({"network": "cnn"}, "is tdnn, not cnn"),
        ({"start_from": "mian"}, "neither a model's name nor a file"),
        ({"start_from": __file__}, "not a whole speechmill model"),
        ({"start_from": "main"}, "main should be a tdnn"),
    ],
)
def test_a_start_that_does_not_fit_is_refused_before_any_job(old, changes, message):
    mine = {"network": "tdnn", "start_from": str(old / "tdnn/model.pt")} | changes
    with pytest.raises(SpeechmillError, match=message):
        load_config({"models": {"mine": mine}})


def test_a_run_does_not_start_from_a_file_that_it_may_replace(old):
    tdnn = {"start_from": str(old / "tdnn/model.pt")}
    with pytest.raises(SpeechmillError, match="lies in the output folder"):
        load_config({"output": str(old.parent), "models": {"tdnn": tdnn}})


def test_reading_a_files_settings_runs_none_of_it(tmp_path):
    class Touches:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    content = dict.fromkeys(["network", "arguments", "frontend", "labels"], Touches())
    with zipfile.ZipFile(tmp_path / "model.pt", "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(content))
    assert read_saved(tmp_path / "model.pt")["network"] is None
    assert not (tmp_path / "touched").exists()


def test_every_network_carries_on_with_a_new_class(project, old, monkeypatch):
    monkeypatch.syspath_prepend(project.folder)
    project.with_corpus(labels=["Danish", "english"]).configure(
        shards=1, augment={"mode": "online"}
    )
    for number, speaker in enumerate("aabb"):
        save(project.folder / f"clean/{speaker}_{number}.wav", speech(70 + number, 1.5))
    save(project.folder / "noise/hum.wav", speech(0, pitch=50))
    (project.folder / "mine.py").write_text((old.parents[1] / "mine.py").read_text())
    still = BRIEF | {"learning_rate": 1e-9}
    entries = {
        "main": {},
        "tdnn": {},
        "whisper": {},
        "own": {"network": "mine:make"},
    }
    starts = {name: {"start_from": str(old / name / "model.pt")} for name in [*entries, "phasen"]}
    project.configure(
        audio=read_saved(old / "own/model.pt")["frontend"]["audio"],
        train=list(entries),
        models={name: entry | still | starts[name] for name, entry in entries.items()},
        enhancement={
            "clean": "clean",
            "noise": "noise",
            "segment_seconds": 1,
            "model": still | starts["phasen"],
        },
    )
    targets = [f"results/models/{name}/model.pt" for name in starts]
    printed = project.run(*targets, "results/models/tdnn/start.json")
    for name in starts:
        before, after = (
            dict(load_model(folder / name / "model.pt", "mine:make").network.named_parameters())
            for folder in (old, project.output / "models")
        )
        *body, weight, bias = before
        if name != "phasen":  # English was the first class, and is now the second
            torch.testing.assert_close(after[weight][1], before[weight][0])
            torch.testing.assert_close(after[bias][1], before[bias][0])
        torch.testing.assert_close([after[key] for key in body], [before[key] for key in body])
    assert "and adds Danish" in printed and "NO LONGER KNOWS Finnish" in printed
    start = json.loads((project.output / "models/tdnn/start.json").read_text())
    assert [change["of"] for change in start["old_classes"]] == ["this run", "results"]
    assert printed.count("old classes: accuracy") == 2 and "LEAK       " not in printed
    assert not jobs_in(project.run(*targets, "-n"))
