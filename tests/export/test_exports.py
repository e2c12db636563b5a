"""Each export, opened with the format's own library."""

import io
import json
import re
import shutil
from urllib.parse import unquote

import datasets
import lhotse
import numpy as np
import pytest
import soundfile
import torch
import webdataset
from helpers import LABELS, REPOSITORY, Project, jobs_in, rows, save, speech

from speechmill.runtime.errors import SpeechmillError
from speechmill.training.datasets import SpectrogramDataset, WaveformDataset

pytestmark = pytest.mark.xdist_group("exports")
FORMATS = ["parquet", "webdataset", "lhotse"]
SPLITS = {"train": "train", "val": "validation", "test": "test"}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Names with dots, a long recording, and test clips of a known, an unknown and no language."""
    project, table = Project(tmp_path_factory.mktemp("exported")), "file,language,speaker\n"
    for n in range(16):
        name = f"take.{n}.50%.wav"
        save(project.folder / "audio" / name, speech(n, 7 if n < 2 else 2, pitch=120 * (n % 2 + 1)))
        table += f"{name},{LABELS[n % 2]},s{n}\n"
    for n in range(3):
        save(project.folder / f"tests/t{n}.wav", speech(50 + n))
    (project.folder / "labels.csv").write_text(table)
    (project.folder / "answers.csv").write_text(f"t0.wav,{LABELS[0]}\nt1.wav,Other\n")
    corpus = dict(
        audio="audio", labels="labels.csv", test_audio="tests", test_answers="answers.csv"
    )
    project.configure(corpus=corpus, audio={"clip_seconds": 4}, export=["waveforms", *FORMATS])
    project.run("export")
    return project


def stored(project, split):
    data = WaveformDataset(project.output, split)
    return {
        (row := data.row(at)).clip: (row.label, row.speaker, label, samples.numpy().tobytes())
        for at, (samples, label) in enumerate(data)
    }


def samples_of(wav):
    samples, rate = soundfile.read(io.BytesIO(wav), dtype="float32")
    assert rate == 16_000
    return samples.tobytes()


def test_the_waveform_dataset_gives_each_clips_samples_and_row(exported):
    data = WaveformDataset(exported.output, "test")
    samples, label = data[0]
    assert samples.dtype == torch.float32 and data.labels[label] == data.row(0).label == LABELS[0]
    assert np.array_equal(samples, speech(50) / 32768)
    assert [data[at][1] for at in (1, -1)] == [-1, -1] and data.row(-1).file == "t2.wav"
    longer = WaveformDataset(exported.output, "test", seconds=3)[0][0]
    assert longer.equal(torch.cat([samples, samples[:16_000]]))
    assert not (exported.output / "wav").exists()
    with pytest.raises(SpeechmillError, match=r"^there is no .*lmdb/plain/000; run `prepare` with"):
        SpectrogramDataset(exported.output)


def test_datasets_opens_the_parquet(exported, tmp_path):
    loaded = datasets.load_dataset(str(exported.output / "export/parquet"), cache_dir=tmp_path)
    assert loaded["train"].features["label"].names == sorted(LABELS)
    assert loaded["train"].features["audio"] == datasets.Audio(sampling_rate=16_000)
    for split, name in SPLITS.items():
        assert stored(exported, split) == {
            r["clip"]: (r["language"], r["speaker"], r["label"], samples_of(r["audio"]["bytes"]))
            for r in loaded[name].cast_column("audio", datasets.Audio(decode=False))
        }


def test_webdataset_opens_the_shards(exported):
    for split, name in SPLITS.items():
        shards = list(map(str, exported.output.glob(f"export/webdataset/{name}-*.tar")))
        found = {
            unquote(s["__key__"]): (
                a["language"],
                a["speaker"],
                int(s["cls"]),
                samples_of(s["wav"]),
            )
            for s in webdataset.WebDataset(shards, shardshuffle=False)
            for a in [json.loads(s["json"])]
        }
        assert found == stored(exported, split)
        assert split != "train" or list(found) != sorted(found)


def test_lhotse_opens_the_cuts(exported):
    for split in SPLITS:
        cuts = lhotse.CutSet.from_shar(in_dir=exported.output / "export/lhotse" / split).to_eager()
        lhotse.validate(cuts, read_data=True)
        found = {
            cut.id: (said.language or "", said.speaker or "", cut.load_audio()[0].tobytes())
            for cut in cuts
            for said in cut.supervisions
        }
        assert found == {name: (*c[:2], c[3]) for name, c in stored(exported, split).items()}


@pytest.mark.parametrize("form", FORMATS)
def test_an_export_read_as_a_corpus_gives_the_same_clips(exported, project, form):
    def clips(output):
        kept = [row for row in rows(output / "clips.csv") if row["split"] != "unused"]
        shown = ("clip", "label", "speaker", "split", "file_hash")
        return [(*map(row.get, shown), round(float(row["seconds"]), 2)) for row in kept]

    corpus = {"audio": str(exported.output / "export" / form)}
    project.configure(corpus=corpus, audio={"clip_seconds": 4}, train=[], export=["waveforms"])
    project.run("prepare")
    assert clips(project.output) == clips(exported.output)
    assert all(stored(project, split) == stored(exported, split) for split in SPLITS)
    assert any("@2" in clip[0] for clip in clips(project.output))


def test_exports_are_reproducible_and_not_made_twice(exported, tmp_path):
    def contents(output):
        files = (path for path in output.glob("export/**/[!.]*") if path.is_file())
        return {path.relative_to(output): path.read_bytes() for path in files}

    project = exported.copy_to(tmp_path / "copy")
    shutil.rmtree(project.output / "export/webdataset")
    (project.output / "export/lhotse/val/recording.000000.tar").unlink()
    assert jobs_in(project.run("export", "-j", "1")) == {
        "export_audio webdataset",
        "export_audio lhotse",
    }
    project.run("export", "--forcerun", "export_audio")
    assert contents(project.output) == contents(exported.output)


def test_the_manuals_own_model_learns(exported, monkeypatch):
    [code] = re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/exports.md").read_text(), re.S)
    assert len([line for line in code.splitlines() if line]) == 10
    monkeypatch.chdir(exported.folder)
    torch.manual_seed(0)
    exec(code, names := {})
    for _ in range(30):
        exec(code[code.index("for samples") :], names)
    logits = names["model"]((names["mels"] + 1e-6).log()).mean(2)
    assert logits.argmax(1).equal(names["ids"]) and len(names["ids"]) > 10
