"""The user's own columns, from any corpus to clips.csv, the datasets and every export."""

import csv
import json

import datasets
import lhotse
import pytest
import webdataset
from archives import parquet_of, tar_of
from helpers import jobs_in, manifest, save, speech, write
from lhotse.supervision import AlignmentItem

from speechmill.runtime.files import read_csv
from speechmill.training.datasets import WaveformDataset

LONG = 'Ein "Satz",\nund noch einer. ' * 8000 + "Ende"
FORMATS = ["parquet", "webdataset", "lhotse"]


@pytest.mark.parametrize(
    "files",
    [
        {
            "a.wav": "",
            "metadata.jsonl": json.dumps({"file_name": "a.wav", "lang": "de", "text": LONG}),
        },
        {"x.parquet": parquet_of(audio=[{"bytes": b"x"}], lang=["de"], text=[LONG])},
        {"x.tar": tar_of({"a.wav": "", "a.json": json.dumps({"lang": "de", "text": LONG})})},
        {"de.tar": tar_of({"a.wav": "", "a.txt": LONG})},
    ],
)
def test_a_field_of_any_length_is_kept(tmp_path, files):
    [row] = manifest(write(tmp_path, files))
    assert list(row.columns.values()) == [LONG]


def test_kaldis_other_tables_are_columns(tmp_path):
    tables = {"wav.scp": "a.wav", "utt2lang": "de", "utt2spk": "s", "text": '"So" he said'}
    files = {name: f"u {value}" for name, value in tables.items()} | {"spk2gender": "s f"}
    [row] = manifest(write(tmp_path, files | {"a.wav": ""}))
    assert row.columns == {"text": '"So" he said', "gender": "f"}


def test_columns_reach_everything_and_editing_one_decodes_and_trains_nothing(project):
    own = {"transcript": LONG, "=age": "007", "group": "=1+1", "note": ""}

    def write_table(**changes):
        with (project.folder / "labels.csv").open("w", newline="", encoding="utf-8") as file:
            lines = [(f"clip{n}.wav", "ab"[n % 2], *(own | changes).values()) for n in range(12)]
            csv.writer(file).writerows([("file", "language", *own), *lines])

    tdnn = {"steps": 2, "batch_size": 2, "width": 8}
    project.with_corpus().configure(export=FORMATS, train=["tdnn"], models={"tdnn": tdnn}, shards=1)
    write_table()
    project.run("train", "export")
    write_table(note="edited")
    exports = {f"export_audio {kind}" for kind in FORMATS}
    assert jobs_in(project.run("train", "export")) == {
        "clip_table",
        "evaluate tdnn",
        "compare",
        *exports,
    }

    wanted = {"transcript": LONG, "=age": "007", "source_group": "=1+1", "note": "edited"}
    folder = project.output / "export"
    [shard] = folder.glob("webdataset/train-*")
    parquet = datasets.load_dataset(str(folder / "parquet"), cache_dir=project.folder / "cache")
    [cut, *_] = lhotse.CutSet.from_shar(in_dir=folder / "lhotse/train")
    row = WaveformDataset(project.output).row(0)
    for found in (
        read_csv(project.output / "clips.csv")[0],
        row.columns,
        parquet["train"].remove_columns("audio")[0],
        json.loads(next(iter(webdataset.WebDataset(str(shard), shardshuffle=False)))["json"]),
        cut.supervisions[0].custom,
        *(manifest(folder / kind)[0].columns for kind in FORMATS),
    ):
        assert wanted.items() <= found.items()
    assert row.transcript == cut.supervisions[0].text == LONG
    assert ",=" not in (project.output / "clips.csv").read_text()


def test_lhotse_in_and_lhotse_out_loses_nothing(project):
    custom = {"age": 31, "scores": [0.5], "extra": {"a": None, "b": [1, 2]}, "code": "007"}
    cuts = []
    for n in range(8):
        whole = lhotse.Recording.from_file(
            save(project.folder / f"c/{n}.wav", speech(n, 3))
        ).to_cut()
        said = lhotse.SupervisionSegment(f"s{n}", str(n), 1, 2, 0, "a b", "ab"[n % 2], f"p{n}", "f")
        said.custom, said.alignment = custom, {"word": [AlignmentItem("a", 1.5, 0.5)]}
        whole.supervisions, whole.custom = [said], {"snr": 3.5}
        cuts.append(whole)
    lhotse.CutSet(cuts).to_file(project.folder / "c/cuts.jsonl.gz")
    project.configure(corpus={"audio": "c"}, train=[], export=["lhotse", "parquet"]).run("export")
    [cut, *_] = lhotse.CutSet.from_shar(in_dir=project.output / "export/lhotse/train")
    [said] = cut.supervisions
    assert (said.text, said.gender, said.speaker, cut.snr) == ("a b", "f", f"p{cut.id[0]}", 3.5)
    assert custom.items() <= said.custom.items()
    assert said.alignment == {"word": [AlignmentItem("a", 0.5, 0.5)]}
    columns = manifest(project.output / "export/parquet")[0].columns
    assert (columns["age"], columns["code"], columns["scores"]) == (31, "007", "[0.5]")
