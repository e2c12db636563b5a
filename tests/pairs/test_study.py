"""The manual's study: rooms, unseen noise and two models, with scores by condition and exports."""

import io
import json
import re

import numpy as np
import pytest
import soundfile
import yaml
from helpers import BRIEF, REPOSITORY, Project, jobs_in, rows, save, speechmill, spoken

from speechmill import Denoiser, PairDataset, SpeechmillError
from speechmill.evaluation.dnsmos import WINDOW, dnsmos, has_dnsmos
from speechmill.evaluation.measures import gains, summary_of

MANUAL = (REPOSITORY / "docs/enhancement.md").read_text().partition("## A study")[2]
studied = [pytest.mark.slow, pytest.mark.xdist_group("study")]
needs_dnsmos = pytest.mark.skipif(not has_dnsmos(), reason="needs speechmos and onnxruntime")


def block(kind):
    return re.search(rf"```{kind}\n(.*?)```", MANUAL, re.DOTALL)[1]


def with_study(test):
    return studied[0](studied[1](test))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("study"))
    rng, folder = np.random.default_rng(0), project.folder
    for voice, name in [("m1", "ann"), ("f1", "bob"), ("m2", "cat"), ("f2", "dan")]:
        for take in range(4):
            save(folder / f"speech/{name}/{name}{take}.wav", spoken(voice, take, 1.5) // 2)
    for name in ("noises/fan", "noises/rain", "other_noises/street", "other_noises/cafe"):
        save(folder / f"{name}.wav", rng.normal(0, 900, 40_000))
    for number in range(5):
        tail = rng.normal(0, 600, 4000) * np.exp(-np.arange(4000) / 900)
        save(folder / f"rooms/{number}.wav", np.r_[20_000, tail])
    (folder / "rooms/broken.wav").write_text("no")
    (folder / "masker.py").write_text(block("python"))
    project.configure(**yaml.safe_load(block("yaml")))
    models = {name: BRIEF for name in yaml.safe_load(block("yaml"))["enhancement"]["models"]}
    project.configure(shards=1, export=["wavs", "parquet", "webdataset", "lhotse"])
    project.configure(enhancement={"models": models, "segment_seconds": 1})
    project.printed = project.run("all", "export")
    return project


@with_study
def test_the_table_says_what_was_mixed_and_the_test_set_is_unseen(study):
    pairs = rows(study.output / "enhancement/pairs.csv")
    test = [row for row in pairs if row["split"] == "test"]
    others = [row for row in pairs if row["split"] != "test"]
    assert len(pairs) == 16 and {row["speaker"] for row in test} == {"ann", "bob"}
    assert {row["noise"] for row in test} == {"street.wav", "cafe.wav"}
    assert {row["rir"] for row in test}.isdisjoint(row["rir"] for row in others)
    assert all(-5 <= float(row["snr"]) <= 20 and row["offset"] and row["rir"] for row in pairs)
    assert [row["file"] for row in rows(study.output / "rejected.csv")] == ["broken.wav"]
    assert "2 of 4 noises are for the test set alone" in study.printed


@with_study
def test_each_model_is_scored_by_condition_and_on_clean_speech(study):
    files = rows(study.output / "enhancement/scores.csv")
    noise_of = {row["clip"]: row["noise"] for row in rows(study.output / "enhancement/pairs.csv")}
    page = (study.output / "report.html").read_text()
    for name in ("phasen_small", "masker"):
        metrics = json.loads((study.output / f"models/{name}/metrics.json").read_text())["test"]
        street = metrics["gain"]["columns"]["noise"]["street.wav"]
        rises = [
            float(row[f"enhanced-{name}_si_sdr"]) - float(row["noisy_si_sdr"])
            for row in files
            if noise_of[row["clip"]] == "street.wav"
        ]
        assert (street["files"], street["si_sdr"]) == (len(rises), pytest.approx(np.mean(rises)))
        assert metrics["clean_input"]["level_db"] < -1  # an untrained mask lets half through
        assert f"gain of {name}" in page and f"{name} on clean speech" in page
    assert all(title in page for title in ("By noise", "By snr", "By speaker", 'id="enhancers"'))
    first, second = rows(study.output / "enhancement/comparison.csv")
    difference = float(second["stoi_mean"]) - float(first["stoi_mean"])
    assert float(second["stoi_difference"]) == pytest.approx(difference, abs=1e-4)
    assert not (study.output / "models/phasen").exists()
    assert not jobs_in(study.run("all", "export", "-n"))


@with_study
def test_the_pairs_open_in_every_trainer(study):
    import datasets
    import lhotse
    import webdataset

    def read(wav):
        return soundfile.read(io.BytesIO(wav), dtype="float32")[0]

    data, folder = PairDataset(study.output, "test"), study.output / "export/pairs"
    noisy, clean = (side.numpy() for side in data[0])
    row = data.row(0)
    assert len(data) == 8 and PairDataset(study.output, seconds=2)[0][1].shape == (32_000,)
    table = datasets.load_dataset(str(folder / "parquet"), cache_dir=str(study.folder / "cache"))
    [record] = (own for own in table["test"].data.to_pylist() if own["clip"] == row.clip)
    tars = webdataset.WebDataset(list(map(str, folder.glob("web*/test*"))), shardshuffle=False)
    [sample] = (own for own in tars if own["__key__"] == row.clip)
    [cut] = (
        own for own in lhotse.CutSet.from_shar(in_dir=folder / "lhotse/test") if own.id == row.clip
    )
    sides = ("noisy", "clean")
    for found in [
        [read((folder / f"wavs/test/{side}/{row.clip}.wav").read_bytes()) for side in sides],
        [read(record[side]["bytes"]) for side in sides],
        [read(sample[f"{side}.wav"]) for side in sides],
        [cut.load_audio()[0], cut.load_target_recording()[0]],
    ]:
        assert np.array_equal(found, [noisy, clean])
    assert record["rir"] == json.loads(sample["json"])["rir"] == row.rir
    assert cut.supervisions[0].custom["noise"] == row.noise


@with_study
def test_your_own_network_is_used_only_when_it_is_named(study, tmp_path):
    def run(*arguments):
        return speechmill(*arguments, "--network", "masker:Masker", cwd=study.folder)

    model, noisy = study.output / "models/masker/model.pt", spoken("m3", 0, 9.3)
    with pytest.raises(SpeechmillError, match="name it with --network"):
        Denoiser(model)
    assert (
        run("denoise", model, save(tmp_path / "a.wav", noisy), tmp_path / "b.wav").returncode == 0
    )
    enhanced = soundfile.read(tmp_path / "b.wav", dtype="int16")[0]
    assert len(enhanced) == len(noisy) and 0.2 < enhanced.std() / noisy.std() < 0.9


@needs_dnsmos
def test_a_folder_of_noisy_files_is_scored_before_and_after(finished, tmp_path):
    hiss = np.random.default_rng(0).normal(0, 1500, 32_000)
    save(tmp_path / "calls/quiet.wav", spoken("m1", 0) // 2)
    save(tmp_path / "calls/loud.wav", spoken("m1", 0) // 2 + hiss)
    model, table = finished.output / "models/phasen/model.pt", tmp_path / "rows.csv"
    done = speechmill("evaluate", model, tmp_path / "calls", "--rows", table)
    scores, (loud, quiet) = json.loads(done.stdout), rows(table)
    assert float(loud["noisy_dnsmos_bak"]) < float(quiet["noisy_dnsmos_bak"]) - 1
    rise = scores["enhanced"]["dnsmos_ovrl"] - scores["noisy"]["dnsmos_ovrl"]
    assert scores["gain"]["dnsmos_ovrl"] == pytest.approx(rise) and scores["noisy"]["pesq"] is None
    table.write_text("mine")
    assert "did not make it" in speechmill("evaluate", model, tmp_path, "--rows", table).stderr


@needs_dnsmos
def test_our_dnsmos_is_microsofts():
    from speechmos import dnsmos as theirs

    samples = spoken("f1", 0, 10)[:WINDOW]
    wanted = theirs.run(samples / 32768, 16_000)
    ratings = {f"dnsmos_{name}": wanted[f"{name}_mos"] for name in ("sig", "bak", "ovrl")}
    assert dnsmos(samples) == pytest.approx(ratings, abs=1e-3)


def test_intervals_go_by_speakers_where_there_are_enough():
    before = {str(n): {"pesq": 1.0} for n in range(12)}
    after = {str(n): {"pesq": 2.0 + n // 2 % 2} for n in range(12)}
    by_file = summary_of(gains(before, after), "test", {"speaker": ["a", "b"] * 6})
    by_speaker = summary_of(
        gains(before, after), "test", {"speaker": [str(n // 2) for n in range(12)]}
    )
    assert by_file["intervals"]["pesq"] == pytest.approx((1.168, 1.832), abs=1e-3)
    assert by_speaker["intervals"]["pesq"] == pytest.approx((0.925, 2.075), abs=1e-3)
    assert (by_file["intervals_over"], by_speaker["intervals_over"]) == ("files", "speakers")
    assert by_speaker["columns"]["speaker"]["1"]["pesq"] == 2
