"""Damage is repaired by the next run, or named in one line."""

import os
import shutil
import subprocess
import sys

import psutil
import pytest
import torch
from helpers import jobs_in, rows, save, speech

from benchmarks.kills import prepared_bytes
from speechmill.networks.file import load_model
from speechmill.runtime.errors import DamagedFile, SpeechmillError
from speechmill.store.database import close_stores, read_record, write_store
from speechmill.training.batches import load
from speechmill.training.hardware import Hardware


@pytest.fixture
def project(finished, tmp_path):
    return finished.copy_to(tmp_path / "copy")


def spoil(path, how, *, unseen=False):
    """With `unseen`, the time is put back, as if the disk had done it."""
    status, data = path.stat(), path.read_bytes()
    half = len(data) // 2
    changed = {"empty": b"", "cut": data[:half], "zeros": data[:half].ljust(len(data), b"\0")}
    path.write_bytes(changed[how])
    if unseen:
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def prepared(project):
    return {
        name: sum for name, sum in prepared_bytes(project.output).items() if "out_of" not in name
    }


@pytest.mark.parametrize(
    ("patterns", "how"),
    [
        ([".state/**/*.*"], "empty"),
        ([".state/*.json*", ".state/decoded/*/000.csv", ".state/listings/*"], "cut"),
        (["wav/000/*.wav", "png/plain/001/*.png", "splits/summary.json"], "empty"),
        (["wav/001/*.wav", "lmdb/waveform16000/000/data.mdb", "lmdb/pairs/000/format.json"], "cut"),
        (["wav/*/clip0.wav"], "zeros"),
        (["lmdb/plain/000/data.mdb", "clips.csv", "png/augmented/000/.contents.json"], "zeros"),
    ],
)
def test_the_next_run_repairs_it(project, patterns, how):
    before = prepared(project)
    for pattern in patterns:
        paths = [path for path in project.output.glob(pattern) if path.is_file()]
        assert paths
        for path in paths:
            spoil(path, how)
    assert "Traceback" not in project.run("prepare")
    assert prepared(project) == before
    assert jobs_in(project.run("prepare", "-n")) == set()


@pytest.mark.parametrize(
    ("pattern", "target"),
    [
        ("wav/*/clip0.wav", "spectrograms"),
        ("png/plain/*/clip0.png", "pack"),
        ("lmdb/waveform16000/000/data.mdb", "train_model"),
    ],
)
def test_damage_that_leaves_no_trace_is_named_when_read_and_then_repaired(project, pattern, target):
    before = prepared(project)
    spoil(path := next(project.output.glob(pattern)), "zeros", unseen=True)
    wanted = ["prepare", "results/models/tdnn/model.pt"]
    line = project.refusal(*wanted, "--forcerun", target)
    assert f"{path.relative_to(project.folder)} is damaged" in line and "next run" in line
    project.run(*wanted)
    assert prepared(project)[name := str(path.relative_to(project.output))] == before[name]


@pytest.mark.parametrize("how", ["empty", "cut", "zeros"])
@pytest.mark.parametrize("workers", [0, 1])
def test_a_damaged_store_is_one_line_also_from_a_loaders_worker(tmp_path, how, workers):
    write_store(tmp_path / "s", ((str(n), os.urandom(20_000)) for n in range(20)))
    spoil(tmp_path / "s/data.mdb", how)
    close_stores()
    batches = load(
        lambda n: {"size": len(read_record(tmp_path / "s", str(n)))},
        [[(n,) for n in range(20)]],
        Hardware(torch.device("cpu"), False),
        workers=workers,
    )
    with pytest.raises(DamagedFile, match=r"^\S+data.mdb is damaged: [^\n]+$"):
        next(batches)


@pytest.mark.parametrize("how", ["deleted", "cut"])
def test_a_damaged_journal_costs_nothing_and_leaves_a_users_file_alone(project, how):
    shutil.rmtree(project.output)
    project.configure(train=["tdnn"]).run("prepare")
    journal = project.output / ".state/records.jsonl"
    journal.unlink() if how == "deleted" else spoil(journal, "cut")
    (mine := project.output / "report.html").write_text("mine")
    assert "report.html is in the way" in project.refusal("report") and mine.read_text() == "mine"
    assert jobs_in(project.run("prepare")) == set()
    (project.output / ".state/records-copy").unlink()
    assert jobs_in(project.run("prepare")) == set()


def test_touch_does_not_pass_damage_as_good(project):
    spoil(project.output / "lmdb/plain/000/data.mdb", "cut")
    assert "cannot vouch for results/lmdb/plain/000/data.mdb" in project.refusal("--touch")


def test_zeroed_weights_are_noticed(finished, tmp_path):
    data = bytearray((finished.output / "models/main/model.pt").read_bytes())
    data[len(data) // 2 : len(data) // 2 + 99] = bytes(99)
    (tmp_path / "model.pt").write_bytes(data)
    with pytest.raises(SpeechmillError, match="is not a whole speechmill model"):
        load_model(tmp_path / "model.pt")


@pytest.mark.parametrize("trouble", ["away", "edited"])
def test_a_file_that_could_not_be_read_is_tried_again(project, trouble):
    shutil.rmtree(project.output)
    source = project.folder / "audio/clip0.wav"
    original = source.read_bytes()
    run = project.configure(train=["main"], shards=1, max_rejected=0.5).start("prepare")
    assert any("this run needs about" in line for line in run.stdout)
    snakemake = psutil.Process(run.pid)
    snakemake.suspend()
    source.unlink() if trouble == "away" else save(source, speech(99))
    snakemake.resume()
    assert "Error" not in run.stdout.read() and run.wait() == 0
    assert "clip0.wav" in [row["file"] for row in rows(project.output / "rejected.csv")]
    source.write_bytes(original)
    project.run("prepare", "--until", "convert")
    project.run("prepare")
    assert [row["file"] for row in rows(project.output / "rejected.csv")] == ["broken.wav"]
    assert (project.output / "png/plain/000/clip0.png").exists()


def test_a_thousand_stores_are_read_with_few_open_files(tmp_path):
    write_store(tmp_path / "first", [("key", b"value")])
    for number in range(1000):
        shutil.copytree(tmp_path / "first", tmp_path / str(number), copy_function=shutil.copyfile)
    script = """if True:
        import resource, pathlib
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        from speechmill.store.database import read_record
        print({read_record(pathlib.Path(str(n % 1000)), "key") for n in range(2000)})
    """
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"{b'value'}\n"
