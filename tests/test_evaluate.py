"""`speechmill evaluate`."""

import json
import shutil

import pytest
from helpers import LABELS, save, speech, speechmill, write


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
