import json
import shutil

import numpy as np
import pytest
from helpers import LABELS, ffmpeg, needs, save, speech, speechmill

from speechmill.evaluation.identifier import Identifier


@pytest.mark.parametrize("name", ["main", "augmented", "tdnn"])
def test_identify_gives_the_workflows_probabilities(finished, tmp_path, name):
    identifier = Identifier(shutil.copy(finished.output / f"models/{name}/model.pt", tmp_path))
    saved = np.load(finished.output / f"predictions/{name}/test.npz")
    assert len(saved["files"]) == 3
    for file, values in zip(saved["files"], saved["values"], strict=True):
        languages = identifier.identify(finished.folder / "tests" / file).languages
        assert [languages[label] for label in saved["labels"]] == pytest.approx(values, abs=1e-4)


@needs("ffmpeg")
def test_the_language_survives_resampling_encoding_and_length(finished, tmp_path):
    identifier = Identifier(finished.output / "models/tdnn/model.pt")
    for number, label in enumerate(LABELS):
        source = finished.folder / f"tests/test{number}.wav"
        ffmpeg("-i", source, "-ar", 48_000, "-ac", 2, tmp_path / "a.mp3")
        ffmpeg("-i", source, "-ar", 22_050, tmp_path / "b.flac")
        ffmpeg("-stream_loop", 9, "-i", source, tmp_path / "long.wav")
        assert {identifier.identify(file).language for file in [source, *tmp_path.iterdir()]} == {
            label
        }


def test_silence_is_no_speech_and_a_bad_file_does_not_stop_the_rest(finished, tmp_path):
    (tmp_path / "a.mp3").write_text("no")
    save(tmp_path / "b.wav", np.zeros(30_000))
    save(tmp_path / "c.wav", speech(1))
    model = finished.output / "models/tdnn/model.pt"
    done = speechmill("identify", model, tmp_path, "--format", "jsonl")
    bad, silent, good = map(json.loads, done.stdout.splitlines())
    assert done.returncode == 1 and bad["problem"].startswith("undecodable")
    assert (silent["language"], silent["problem"]) == (None, "no speech")
    assert good["language"] == LABELS[0] and sum(good["top"].values()) == pytest.approx(1)
    done = speechmill("identify", model, tmp_path / "b.wav", tmp_path / "c.wav")
    assert done.returncode == 0 and "no speech" in done.stdout and f"{LABELS[0]} " in done.stdout


def test_many_files_are_shared_out_and_answered_in_order(finished):
    model, files = (
        finished.output / "models/tdnn/model.pt",
        sorted(finished.folder.glob("audio/clip*")),
    )
    done = speechmill("identify", model, *files, "--format", "jsonl")
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    alone = Identifier(model)
    assert [answer["file"] for answer in answers] == list(map(str, files))
    for answer in answers:
        assert answer["top"] == pytest.approx(alone.identify(answer["file"]).languages, abs=1e-3)


def test_the_csv_is_the_workflows(finished):
    model = finished.output / "models/tdnn/model.pt"
    done = speechmill("identify", model, finished.folder / "tests", "--format", "csv")
    assert done.stdout == (finished.output / "predictions/tdnn/test.csv").read_text()
    assert done.stdout.startswith(f"test0.wav,{LABELS[0]},1\ntest0.wav,{LABELS[1]},2\n")
