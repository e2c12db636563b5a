import json
import re
import shutil

import numpy as np
import pytest
from helpers import LABELS, Project, rows, save, speech

from benchmarks.kills import prepared_bytes
from speechmill.audio.samples import read_wav


def test_inputs_are_used_unused_or_rejected(finished):
    tables = [
        rows(finished.output / f"splits/{part}.csv") for part in ("train", "val", "test", "unused")
    ]
    tables.append(rows(finished.output / "rejected.csv"))
    assert [len(table) for table in tables] == [10, 2, 3, 1, 1]
    on_disk = [
        path.name for folder in ("audio", "tests") for path in (finished.folder / folder).iterdir()
    ]
    assert sorted(row["file"] for table in tables for row in table) == sorted(on_disk)
    assert (finished.output / "splits/labels.txt").read_text().splitlines() == sorted(LABELS)
    assert "17 = 15 used + 1 unused + 1 rejected" in (finished.folder / "printed.txt").read_text()


def test_scores_cover_the_clips_that_have_answers(finished):
    metrics = json.loads((finished.output / "models/tdnn/metrics.json").read_text())["test"]
    assert (metrics["predicted"], metrics["clips"], metrics["score"]) == (3, 2, 2000)
    assert (
        "tdnn       test accuracy 100.0% (95% interval 34% to 100%)"
        in (finished.folder / "printed.txt").read_text()
    )


def test_the_ensemble_ranks_by_the_mean_of_its_models(finished):
    def values(name):
        return np.load(finished.output / f"predictions/{name}/test.npz")["values"]

    mean = sum(map(values, ("main", "augmented", "tdnn"))) / 3
    powers = np.log(values("ensemble")[:, 0] / values("ensemble")[:, 1]) / np.log(
        mean[:, 0] / mean[:, 1]
    )
    assert powers.min() > 0 and np.allclose(powers, powers[0], rtol=1e-2)


def test_bytes_do_not_depend_on_jobs_and_preparation_needs_no_torch(project, tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError('preparation imported torch')")
    project.with_corpus(per_class=12).environment["PYTHONPATH"] += f":{tmp_path}"
    project.run("prepare", "-j", "1")
    one = prepared_bytes(project.output)
    shutil.rmtree(project.output)
    project.wrapped("import speechmill.runtime.machine as m\nm.usable_cores = lambda: 32")
    printed = project.run("prepare", "-j", "32", "-p")
    assert prepared_bytes(project.output) == one and len(one) > 50
    assert re.search(r"convert\.py .* --threads 16 ", printed)
    assert re.search(r"spectrograms\.py .*/augmented/.* --threads 8 ", printed)


def test_too_many_rejects_stop_the_run_and_leave_the_list(project):
    project.with_corpus().configure(train=["tdnn"])
    for number in range(4):
        (project.folder / f"audio/clip{number}.wav").write_text("<html>")
    assert "4 of 12 inputs were rejected" in (line := project.refusal("prepare"))
    assert "undecodable (4)" in line and len(rows(project.output / "rejected.csv")) == 4


@pytest.mark.slow
def test_odd_names_long_recordings_duplicates_and_shortcuts(tmp_path):
    project = Project(tmp_path / "it's $(a) folder")
    names = ["a b.c", "{x}", "$(touch ran)", "'q\"", "語", "-rf", "same"]
    hiss = np.random.default_rng(0).normal(0, 600, 44_100)
    for number, name in enumerate(names):
        save(project.folder / f"audio/=wide/{name}.wav", speech(number, 1, 44_100) + hiss, 44_100)
        save(project.folder / f"audio/phone/{name}.wav", speech(number + 20, 1, 8000), 8000)
    shutil.copy(project.folder / "audio/phone/same.wav", project.folder / "audio/phone/twin.wav")
    save(project.folder / "audio/phone/long.wav", speech(40, 3, 8000), 8000)
    project.configure(output="my results", corpus={"audio": "audio"}, audio={"clip_seconds": 1})
    printed = project.configure(augment={"copies": 1}, split={"train_per_class": "all"}).run(
        "prepare"
    )

    output = project.folder / "my results"
    train, val, unused = (
        rows(output / f"splits/{part}.csv") for part in ("train", "val", "unused")
    )
    assert len(train + val) == 18 and unused[0]["reason"] == "the same audio as another clip"
    assert {row["file"] for row in train}.isdisjoint(row["file"] for row in val)
    assert all(
        (output / f"png/augmented/{r['shard']}/{r['clip']}.0.png").exists() for r in train + val
    )
    assert (output / "splits/labels.txt").read_text() == "=wide\nphone\n"
    assert not list(tmp_path.rglob("ran"))
    assert "SHORTCUT" in printed and "phone: recorded at 8000 Hz" in printed
    assert [row["clips"] for row in rows(output / "audit.csv")] == ["7", "12"]


def test_a_fair_corpus_has_no_shortcut(finished):
    assert json.loads((finished.output / "audit.json").read_text())["shortcuts"] == []


def test_kaldi_segments_are_cut_from_their_recordings(project):
    sounds = {name: speech(seed, 3, 44_100) for seed, name in enumerate("rs")}
    for name, samples in sounds.items():
        save(project.folder / f"data/{name}.wav", samples, 44_100)
    (project.folder / "data/wav.scp").write_text("r r.wav\ns s.wav\n")
    (project.folder / "data/segments").write_text("u1 r 1 3\nu2 r 0 2\nu3 s 0.5 2\nu4 s 5 6\n")
    (project.folder / "data/utt2lang").write_text("u1 a\nu2 a\nu3 a\nu4 a\n")
    project.configure(corpus={"audio": "data"}, augment={"copies": 0}, max_rejected=0.5).run(
        "prepare"
    )
    wavs = {path.stem: read_wav(path).tolist() for path in project.output.glob("wav/*/*.wav")}
    assert wavs == {
        "u1": sounds["r"][44_100:].tolist(),
        "u2": sounds["r"][:88_200].tolist(),
        "u3": sounds["s"][22_050:88_200].tolist(),
    }
    assert "after the recording ends" in rows(project.output / "rejected.csv")[0]["reason"]
