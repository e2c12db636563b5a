"""`speechmill evaluate`."""

import json
import shutil
from importlib.metadata import version

import pytest
from helpers import BRIEF, LABELS, save, speech, speechmill, write

from speechmill.networks.file import load_model


def close(wanted):
    """`pytest.approx`, at any depth."""
    if isinstance(wanted, dict):
        return {key: close(value) for key, value in wanted.items()}
    if isinstance(wanted, list):
        return list(map(close, wanted))
    return pytest.approx(wanted, abs=2e-3) if isinstance(wanted, float) else wanted


def evaluate(project, name, *arguments):
    done = speechmill("evaluate", f"results/models/{name}/model.pt", *arguments, cwd=project.folder)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


@pytest.mark.parametrize(
    ("name", "corpus"),
    [("augmented", ["config.yaml"]), ("tdnn", ["tests", "--labels", "answers.csv"])],
)
def test_it_repeats_the_workflows_metrics(finished, name, corpus):
    wanted = json.loads((finished.output / f"models/{name}/metrics.json").read_text())["test"]
    listed = {"predicted": 2} if "--labels" in corpus else {}  # the third clip has no answer
    assert evaluate(finished, name, *corpus)[0] == {"test": close(wanted | listed)}


def test_it_repeats_the_workflows_speech_quality(finished):
    wanted = {
        version: json.loads((finished.output / f"enhancement/{version}.json").read_text())
        for version in ("noisy", "enhanced")
    }
    metrics = json.loads((finished.output / "models/phasen/metrics.json").read_text())
    wanted["gain"] = metrics["test"]["gain"]
    assert evaluate(finished, "phasen", "config.yaml")[0] == close(wanted)


def test_another_corpus_may_have_other_languages_and_bad_files(finished, tmp_path):
    for number in range(12):
        label = [LABELS[0].upper(), LABELS[1], "Shrill"][number % 3]
        samples = speech(200 + number, pitch=120 * (number % 3 + 1))
        save(tmp_path / f"test/{label}/{number}.wav", samples)
    write(tmp_path, {"test/Shrill/bad.wav": "no"})
    scores, said = evaluate(finished, "tdnn", tmp_path)
    assert (scores["test"]["clips"], scores["test"]["accuracy"]) == (8, 1)
    assert scores["test"]["open_set"]["unseen_clips"] == 4
    assert "bad.wav: undecodable" in said and "no class Shrill" in said
    shutil.rmtree(tmp_path / "test")
    done = speechmill("evaluate", finished.output / "models/tdnn/model.pt", tmp_path)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "no audio" in done.stderr


def test_a_model_and_the_report_say_what_made_it(finished):
    provenance = load_model(finished.output / "models/tdnn/model.pt").provenance
    hashes = json.loads((finished.output / "splits/summary.json").read_text())["hashes"]
    assert provenance["split"] == {"train": hashes["train"], "val": hashes["val"]}
    assert provenance["settings"]["model"]["learning_rate"] == 0.004
    assert provenance["versions"]["torch"] == version("torch")
    page = (finished.output / "report.html").read_text()
    assert "What made phasen" in page and page.count(hashes["val"]) == 4
    assert "Shorter, on the telephone and in noise" in page


def test_the_test_set_that_a_run_drew_is_scored_again_and_by_the_users_columns(project):
    labels = project.with_corpus(12).labels()
    table = [
        f"{file},{label},{'fm'[at // 2 % 2]}" for at, (file, label) in enumerate(labels.items())
    ]
    write(project.folder, {"labels.csv": "\n".join(["file,language,sex", *table])})
    models = {"tdnn": {"width": 16, **BRIEF}}
    printed = project.configure(train=["tdnn"], models=models, split={"test_per_class": 4}).run()
    assert printed.index("tdnn       test accuracy") < printed.index("tdnn       val  accuracy")
    wanted = json.loads((project.output / "models/tdnn/metrics.json").read_text())["test"]
    assert wanted["clips"] == 8 and wanted["columns"]["sex"].keys() == {"f", "m"}
    scores, said = evaluate(project, "tdnn", "config.yaml")
    assert scores == {"test": close(wanted)} and "test by sex: f " in said
    assert "<h3>By sex</h3>" in (project.output / "report.html").read_text()
