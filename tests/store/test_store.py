import json
import shutil
import subprocess

import lmdb
import numpy as np
import pytest
from google.protobuf import descriptor_pb2, message_factory, text_format
from helpers import LABELS, needs, rows
from PIL import Image
from torch.utils.data import DataLoader

from speechmill.runtime.errors import SpeechmillError
from speechmill.store.database import close_stores, read_record, write_store
from speechmill.training.datasets import SpectrogramDataset

SCHEMA = """
name: "caffe.proto" package: "caffe"
message_type { name: "Datum"
  field { name: "channels" number: 1 type: TYPE_INT32 label: LABEL_OPTIONAL }
  field { name: "height" number: 2 type: TYPE_INT32 label: LABEL_OPTIONAL }
  field { name: "width" number: 3 type: TYPE_INT32 label: LABEL_OPTIONAL }
  field { name: "data" number: 4 type: TYPE_BYTES label: LABEL_OPTIONAL }
  field { name: "label" number: 5 type: TYPE_INT32 label: LABEL_OPTIONAL }
  field { name: "float_data" number: 6 type: TYPE_FLOAT label: LABEL_REPEATED }
  field { name: "encoded" number: 7 type: TYPE_BOOL label: LABEL_OPTIONAL }
}"""
Datum = message_factory.GetMessages(
    [text_format.Parse(SCHEMA, descriptor_pb2.FileDescriptorProto())]
)["caffe.Datum"]


def records(store):
    close_stores()
    with lmdb.open(str(store), readonly=True, lock=False) as env, env.begin() as transaction:
        return [(key.decode(), Datum.FromString(value)) for key, value in transaction.cursor()]


def test_a_shard_holds_each_of_its_pngs(finished):
    stores = [*finished.output.glob("lmdb/plain/*"), *finished.output.glob("lmdb/augmented/*")]
    assert len(stores) == 4
    for store in stores:
        pngs = finished.output / "png" / store.parent.name / store.name
        found = dict(records(store))
        assert found.keys() == {path.name for path in pngs.glob("*.png")}
        for name, datum in found.items():
            assert datum.encoded and datum.data == (pngs / name).read_bytes()
            assert (datum.channels, (datum.width, datum.height)) == (
                1,
                Image.open(pngs / name).size,
            )


@pytest.mark.parametrize("kind", ["plain", "augmented"])
@pytest.mark.parametrize("part", ["train", "val"])
def test_exports_are_raw_labelled_and_shuffled(finished, kind, part):
    output = finished.output
    truth = {row["clip"]: row["label"] for row in rows(output / f"splits/{part}.csv")}
    lines = (output / f"export/{kind}_{part}.txt").read_text().splitlines()
    assert len(lines) == len(truth) * (1 if kind == "plain" else 2)
    assert part == "val" or lines != sorted(lines)
    exported = records(output / f"export/{kind}_{part}_lmdb")
    for number, (line, (key, datum)) in enumerate(zip(lines, exported, strict=True)):
        path, label = line.rsplit(" ", 1)
        image = Image.open(output / "png" / kind / path)
        assert key == f"{number:08d}_{path}" and datum.label == int(label)
        assert sorted(LABELS)[datum.label] == truth[path.split("/")[1].split(".")[0]]
        assert (datum.channels, datum.height, datum.width, datum.encoded) == (
            1,
            256,
            image.width,
            False,
        )
        assert datum.data == image.tobytes()


@needs("mdb_stat")
def test_mdb_stat_opens_every_store(finished, tmp_path):
    stores = list(finished.output.rglob("data.mdb"))
    assert len(stores) == 13 and finished.output / "lmdb/noises/000/data.mdb" in stores
    for store in stores:
        shutil.copy(store, tmp_path)  # mdb_stat leaves a lock file
        assert b"Entries:" in subprocess.check_output(["mdb_stat", tmp_path])


@pytest.mark.parametrize("start", ["fork", "forkserver"])
def test_the_dataset_works_in_workers_while_the_parent_reads_too(finished, start):
    dataset = SpectrogramDataset(finished.output, "train", "augmented")
    first = rows(finished.output / "splits/train.csv")[0]
    png = finished.output / f"png/augmented/{first['shard']}/{first['clip']}.1.png"
    assert np.array_equal(dataset[1][0][0], Image.open(png))
    assert dataset.labels[dataset[1][1]] == first["label"]
    loaded = list(
        DataLoader(dataset, batch_size=None, num_workers=2, multiprocessing_context=start)
    )
    assert len(loaded) == 20
    assert all(a.equal(b) and x == y for (a, x), (b, y) in zip(loaded, dataset, strict=True))


def test_a_store_grows_with_its_data_and_refuses_a_later_format(tmp_path):
    write_store(store := tmp_path / "store", ((f"{-n}", bytes([n]) * 900_000) for n in range(60)))
    assert read_record(store, "-59") == bytes([59]) * 900_000
    close_stores()
    (store / "format.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(SpeechmillError, match="format 2; upgrade"):
        read_record(store, "0")
