"""The manual's own network, and replicates."""

import json
import re
import statistics

import numpy as np
import pytest
import yaml
from helpers import LABELS, REPOSITORY, Project, jobs_in, rows, speechmill, write
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from speechmill.config.loading import load_config
from speechmill.config.models.own_code import code_hash
from speechmill.corpus.clips import Clip
from speechmill.evaluation.comparison import compare
from speechmill.evaluation.probabilities import Probabilities
from speechmill.evaluation.side_by_side import as_table
from speechmill.inference.identifier import Identifier
from speechmill.inference.listener import Verdict
from speechmill.runtime.errors import SpeechmillError

pytestmark = pytest.mark.xdist_group("own")
MANUAL = (REPOSITORY / "docs/models.md").read_text().partition("## Your own network")[2]
CODE, CONFIG = re.findall(r"```\w+\n(.*?)```", MANUAL, re.DOTALL)
WAVES = """
import pathlib, torch
from sizes import WIDTH

pathlib.Path("imported").touch()

class Waves(torch.nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.filters = torch.nn.Conv2d(1, WIDTH, (1, 99), 50)
        self.head = torch.nn.LazyLinear(classes)

    def forward(self, samples):
        assert samples.abs().max() <= 1
        hidden = self.filters(samples[:, None, None]).abs()
        return self.head(hidden.view(len(samples), WIDTH, -1).mean(2))
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("own")).with_corpus().configure(shards=1)
    write(project.folder, {"crnn.py": CODE, "waves.py": WAVES, "sizes.py": "WIDTH = 4"})
    waves = {"network": "waves:Waves", "steps": 3, "batch_size": 2}
    models = {"mine": {"steps": 60, "batch_size": 4}, "a": waves, "b": waves | {"seed": 2}}
    project.configure(**yaml.safe_load(CONFIG)).configure(train=list(models), models=models)
    project.run("train", "report")
    return project


def test_the_manuals_network_learns_and_is_reported(trained):
    metrics = json.loads((trained.output / "models/mine/metrics.json").read_text())
    assert metrics["val"]["accuracy"] == 1
    assert "crnn:Crnn" in (trained.output / "report.html").read_text().partition("Side by side")[2]


def test_a_model_file_has_no_code_imported(trained):
    (marker := trained.folder / "imported").unlink()
    arguments = ["identify", "results/models/a/model.pt", "audio/clip0.wav"]
    done = speechmill(*arguments, cwd=trained.folder)
    assert done.returncode == 1 and "--network" in done.stderr and not marker.exists()
    assert speechmill(*arguments, "--network", "waves:Waves", cwd=trained.folder).returncode == 0
    exec(CODE, names := {})
    identifier = Identifier(trained.output / "models/mine/model.pt", network=names["Crnn"])
    assert identifier.identify(trained.folder / "audio/clip0.wav").language == LABELS[0]
    with pytest.raises(SpeechmillError, match="does not fit"):
        Identifier(trained.output / "models/a/model.pt", network=names["Crnn"])


def test_editing_its_code_or_a_seed_makes_only_that_stale(trained, tmp_path):
    project = trained.copy_to(tmp_path / "copy")
    write(project.folder, {"crnn.py": f"# A comment\n{CODE}", "sizes.py": "WIDTH = 5"})
    models = [f"results/models/{name}/model.pt" for name in ("a", "mine")]
    project.configure(compute={"device": "cpu"})
    printed = project.run(*models, "--set-resources", "train_model:gpu=2")
    assert jobs_in(printed) == {"train_model a"} and "in 2 processes" in printed
    project.configure(models={"mine": {"seed": 5}})
    assert jobs_in(project.run("-n", "results/models/mine/model.pt")) == {"train_model mine"}


def test_replicates_differ_and_share_a_row(trained):
    assert rows(trained.output / "models/a/history.csv") != rows(
        trained.output / "models/b/history.csv"
    )
    table = rows(trained.output / "models/comparison.csv")
    assert [(row["models"], row["seeds"], row["input"]) for row in table] == [
        ("mine", "0", "plain"),
        ("a b", "0 2", "waveform"),
    ]


def test_the_comparison_gives_means_deviations_and_the_settings_that_differ():
    first, second = {"network": "cnn", "start_from": None}, {"network": "cnn", "dropout": 0.1}
    settings = {
        "a": first | {"seed": 0},
        "b": first | {"seed": 1},
        "from_a": second | {"seed": 0, "start_from": "a"},
        "from_b": second | {"seed": 1, "start_from": "b"},
    }
    scores = dict(zip(settings, (0.5, 0.7, 0.8, 0.9), strict=True))
    metrics = {name: {"val": {"accuracy": own}, "test": {}} for name, own in scores.items()}
    clips = [Clip(str(n), "", label="x", file_hash=str(n)) for n in range(10)]
    results = {}
    for name, accuracy in scores.items():
        verdicts = [Verdict(np.eye(2)[int(n >= 10 * accuracy)], 1) for n in range(10)]
        results[name, "val"] = Probabilities.of(clips, ["x", "y"], verdicts, 0)
        results[name, "test"] = Probabilities.of([], ["x", "y"], [], 0)
    header, table = as_table(compare(metrics, settings, results))
    worse = dict(zip(header, table[0], strict=True))
    assert (worse["against"], worse["val_difference"]) == ("from_a from_b", -0.25)
    assert worse["val_p"] == pytest.approx(2 / 16, abs=0.03) and worse["test_p"] is None
    assert worse["val_accuracy_low"] < 0.6 < worse["val_accuracy_high"]
    assert (
        header[:7]
        == "models runs seeds start_from dropout val_accuracy_mean val_accuracy_sd".split()
    )
    assert table[0][:7] == [
        "a b",
        2,
        "0 1",
        None,
        None,
        0.6,
        round(statistics.stdev([0.5, 0.7]), 5),
    ]
    assert table[1][0] == "from_a from_b" and table[1][-1] is None


def test_tensorboard_reads_the_history(trained):
    events = EventAccumulator(str(trained.output / "models/mine/tensorboard")).Reload()
    history = rows(trained.output / "models/mine/history.csv")
    assert [(own.step, own.value) for own in events.Scalars("train/loss")] == [
        (int(row["step"]), pytest.approx(float(row["loss"]))) for row in history
    ]
    assert events.Scalars("val/accuracy")[-1].value == 1


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ("nowhere:Net", r"there is no nowhere\.py"),
        ("a b:c", "a module and a class"),
        ("bad:Net", "line 1"),
    ],
)
def test_a_network_that_cannot_be_found_stops_the_run_at_once(
    tmp_path, monkeypatch, network, message
):
    monkeypatch.chdir(write(tmp_path, {"bad.py": "class Net("}))
    with pytest.raises(SpeechmillError, match=message):
        load_config({"train": ["mine"], "models": {"mine": {"network": network}}})


def test_a_packages_own_imports_count_as_its_code(tmp_path, monkeypatch):
    files = {
        "nets/__init__.py": "",
        "nets/a.py": "import os\nfrom . import b",
        "nets/b.py": "x = 1",
    }
    monkeypatch.chdir(write(tmp_path, files))
    before = code_hash.__wrapped__("nets.a:Net")
    write(tmp_path, {"nets/b.py": "x = 2"})
    assert code_hash.__wrapped__("nets.a:Net") != before
