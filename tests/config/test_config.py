import json
import re
import tomllib
from dataclasses import asdict

import pytest
import yaml
from helpers import REPOSITORY, Project, jobs_in
from packaging.requirements import Requirement

from speechmill.config.loading import load_config
from speechmill.config.whole import Config
from speechmill.runtime.errors import SpeechmillError
from speechmill.workflow.gpus import gpu_count

DEFAULTS = json.loads(json.dumps(asdict(Config())))


def test_the_yaml_lists_every_setting_with_its_default():
    assert yaml.safe_load((REPOSITORY / "config.yaml").read_text()) == DEFAULTS


def test_the_manual_lists_every_setting_with_its_default():
    def flat(section, prefix=""):
        for key, value in section.items():
            if isinstance(value, dict) and value:
                yield from flat(value, f"{prefix}{key}.")
            else:
                yield prefix + key, value

    text = (REPOSITORY / "docs/configuration.md").read_text()
    listed = {
        k: yaml.safe_load(v) for k, v in re.findall(r"^\| `([\w.]+)` \| `(.*?)` \|", text, re.M)
    }
    wanted = dict(flat(DEFAULTS))
    assert listed.items() <= wanted.items()
    # The models share keys, which the manual describes once.
    assert {re.sub(r"^models\.\w+", "", key) for key in listed} == {
        re.sub(r"^models\.\w+", "", key) for key in wanted
    }


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"augmnt": {}}, "augmnt is not a setting; did you mean augment?"),
        ({"augment": {"copys": 3}}, "augment.copys is not a setting; did you mean copies?"),
        ({"models": {"tdnn": {"dropout": 0}}}, "models.tdnn.dropout is not a setting"),
        (
            {"augment": {"copies": -1}},
            "augment.copies: should be greater than or equal to 0, not -1",
        ),
        ({"split": {"train_per_class": "most"}}, "'auto' or 'all', not 'most'"),
        ({"corpus": "folder"}, "corpus: expected a section"),
        ({"corpus": {"audio": "/no/where"}}, "corpus.audio: there is no folder /no/where"),
        ({"train": ["mian"]}, "train: mian is not under `models`"),
        ({"models": {"mine": {"steps": 1}}}, "needs `network`"),
        ({"models": {"a;b": {"network": "cnn"}}}, "letters, digits"),
        ({"models": {"main": {"start_from": "augmented"}}}, "start_from"),
        ({"models": {"augmented": {"preset": "caffe"}}}, "same preset"),
    ],
)
def test_a_mistake_is_one_line_that_names_it(values, message):
    with pytest.raises(SpeechmillError, match=re.escape(message)) as caught:
        load_config(values)
    assert "\n" not in str(caught.value)


def test_settings_as_people_type_them(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    typed = f"""
    corpus: {{audio: '{tmp_path}\\a\\b '}}
    split:
    train: main
    models: {{main: {{learning_rate: 1e-3}}}}
    """
    config = load_config(yaml.safe_load(typed))
    assert config.corpus.audio == str(tmp_path / "a/b")
    assert (config.train, config.models["main"].learning_rate) == (("main",), 0.001)


@pytest.mark.parametrize("preset", ["compact", "modern", "caffe"])
def test_a_cnn_has_the_preset_of_the_one_that_it_starts_from(preset):
    third = {"network": "cnn", "start_from": "augmented"}
    models = {"main": {"preset": preset}, "third": third, "alone": {"network": "cnn"}}
    found = load_config({"models": models}).models
    assert [found[n].preset for n in ("augmented", "third", "alone")] == [preset, preset, "compact"]


def test_a_built_in_name_may_be_taken_for_another_network():
    assert load_config({"models": {"tiny": {"network": "tdnn"}}}).models["tiny"].width == 256
    assert (
        load_config({"models": {"tiny": {"network": "whisper"}}}).models["tiny"].tuned_layers == 3
    )


def test_snakemake_shows_a_mistake_without_a_traceback(project):
    assert "did you mean seed?" in project.configure(sede=1).refusal("-n")


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("split: {order: listed}\nseed: 1\nsplit: {}", "split is given twice, on lines 1 and 3"),
        ("models:\n  main: {steps: 1}\n  main: {steps: 2}", "models.main is given twice"),
        ("corpus:\n- {audio: a, audio: b}", "corpus[0].audio is given twice"),
        ('{"augment": {"copies": 1, "copies": 2}}', "augment.copies is given twice"),
    ],
)
def test_a_repeated_key_is_named(project, text, key):
    (project.folder / "config.yaml").write_text(text)
    assert key in project.refusal("-n")


def test_a_config_file_never_gets_the_demo(project):
    assert "names no recordings" in project.configure(seed=1).refusal("-n")


@pytest.mark.slow
def test_with_no_config_the_demo_runs_and_says_so(tmp_path):
    project = Project(tmp_path)
    whole = project.command
    project.command = lambda *a: [w for w in whole(*a) if w not in ("--configfile", "config.yaml")]
    printed = project.run("-n")
    assert "this is the demo" in printed and "Error" not in printed
    assert {"train_model augmented", "train_enhancer phasen", "write_report"} <= jobs_in(printed)


def test_the_output_may_not_cover_the_audio(project):
    project.with_corpus(1).configure(output=".", corpus={"audio": "wav"})
    (project.folder / "audio").rename(project.folder / "wav")
    assert "written over the audio" in project.refusal("-n")


def test_environments_pins_and_pyproject_agree():
    def name(text):
        return text.lower().replace("_", "-")

    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    extras = [text for extra in project["optional-dependencies"].values() for text in extra]
    ranges = {name(r.name): r.specifier for r in map(Requirement, project["dependencies"] + extras)}
    del ranges["speechmill"]  # extras include each other
    lines = (REPOSITORY / "envs/pins.txt").read_text().splitlines()
    pins = dict(name(line).split("==") for line in lines if "==" in line)
    assert [package for package in ranges if pins[package] not in ranges[package]] == []
    in_environments = set()
    for path in (REPOSITORY / "envs").glob("*.yaml"):
        for pin in yaml.safe_load(path.read_text())["dependencies"][-1]["pip"]:
            package, version = pin.split("==")
            assert package in ranges and pins[package] == version
            in_environments.add(package)
    outside_jobs = {
        "onnxscript",
        "openpyxl",
        "snakemake",
        "snakemake-executor-plugin-slurm",
        "pydantic",
        "silero-vad",
        "psutil",
    }
    development = {name(Requirement(text).name) for text in project["optional-dependencies"]["dev"]}
    assert in_environments == ranges.keys() - outside_jobs - development


@pytest.mark.parametrize(
    ("resources", "count"),
    [
        ({}, 0),
        ({"gres": "gpu"}, 1),
        ({"gres": "gpu:0"}, 0),
        ({"gres": "gpu:1g.10gb"}, 1),
        ({"gres": "gpu:3g.40gb:2"}, 2),
        ({"gres": "scratch:100"}, 0),
        ({"gpu": 4}, 4),
        ({"gres": "gpu:2"}, 2),
        ({"gres": "gpu:a100:8"}, 8),
        ({"gres": "gpu:v100"}, 1),
    ],
)
def test_gpus_are_counted_in_every_form(resources, count):
    assert gpu_count(resources) == count
