"""Each change reruns exactly the jobs that it should, as the dry run predicts."""

import random
import shutil

import pytest
from helpers import LABELS, REPOSITORY, Project, jobs_in, save, speech

from benchmarks.kills import prepared_bytes

KINDS, SHARDS = ("plain", "augmented"), ("000", "001")
LISTS = {"rejected", "audit", "split"}
TRAINING = {"train_model main", "train_model augmented"}
MODELS = ["prepare", "results/models/main/model.pt", "results/models/augmented/model.pt"]


@pytest.fixture
def project(finished, tmp_path):
    return finished.copy_to(tmp_path / "copy")


def reruns(project, targets=MODELS):
    predicted = jobs_in(project.run(*targets, "-n"))
    assert jobs_in(project.run(*targets)) == predicted
    return predicted


def pictures(kinds=KINDS, shards=SHARDS, rules=("spectrograms", "pack")):
    return {f"{rule} {kind} {shard}" for rule in rules for kind in kinds for shard in shards}


def one_shard(shard):
    return {
        f"convert {shard}",
        f"waveforms 16000 {shard}",
        *pictures(shards=[shard]),
        *LISTS,
        *TRAINING,
    }


def test_nothing_for_changes_that_change_nothing(project):
    (project.folder / "audio/clip0.wav").touch()
    shutil.copytree(project.folder / "audio", project.folder / "moved", copy_function=shutil.copy)
    project.configure(corpus={"audio": "moved"}, compute={"checkpoint_minutes": 3})
    table = [
        "file;language",
        *(f"{file};{label}" for file, label in reversed(project.labels().items())),
    ]
    (project.folder / "labels.csv").write_text("\r\n".join(table), encoding="utf-8-sig")
    with (project.folder / "config.yaml").open("a") as config:
        config.write("# a comment\n")
    assert reruns(project, ["all", "export"]) == set()


def test_nothing_after_a_dry_run_with_other_settings(project):
    assert jobs_in(project.run("-n", "--config", "seed=5"))
    assert reruns(project, ["all"]) == set()


@pytest.mark.parametrize("change", ["edit", "add", "remove"])
def test_one_clip(project, change):
    labels = project.labels()
    if change == "remove":
        shard = project.shard_of("clip3")
        (project.folder / "audio/clip3.wav").unlink()
        del labels["clip3.wav"]
    else:
        name = "clip3" if change == "edit" else "new"
        save(project.folder / f"audio/{name}.wav", speech(77))
        labels.setdefault(f"{name}.wav", LABELS[0])
    project.write_labels(labels)
    ran = reruns(project)
    assert ran == one_shard(shard if change == "remove" else project.shard_of(name))


def test_one_label(project):
    project.write_labels(project.labels() | {"clip0.wav": LABELS[1]})
    assert reruns(project) == LISTS | TRAINING


def test_the_splits_sizes(project):
    assert reruns(project.configure(split={"val_per_class": 2})) == {"split", *TRAINING}


def test_an_augmentation_setting_even_without_snakemakes_metadata(project):
    shutil.rmtree(project.folder / ".snakemake")
    assert reruns(project.configure(augment={"warp": 0.05})) == {
        *pictures(["augmented"]),
        "train_model augmented",
    }


def test_one_learning_rate(project):
    project.configure(models={"tdnn": {"learning_rate": 0.01}})
    own = {f"{rule} tdnn" for rule in ("train_model", "curves", "predict_clips", "evaluate")}
    assert reruns(project, ["all"]) == own | {"ensemble", "evaluate ensemble", "write_report"}


def test_the_code_of_one_stage(project):
    copy = project.folder / "workflow"
    for name in ("src", "rules", "workflow_scripts", "envs", "profiles"):
        shutil.copytree(REPOSITORY / name, copy / name, copy_function=shutil.copy)
    shutil.copy(REPOSITORY / "config.yaml", copy)
    project.snakefile = shutil.copy(REPOSITORY / "Snakefile", copy)
    assert reruns(project, ["all"]) == set()
    module = copy / "src/speechmill/store/datum.py"
    module.write_text(module.read_text().replace("encoded=True", "encoded=True, label=7"))
    assert reruns(project) == pictures(rules=["pack"]) | TRAINING
    store = "lmdb/plain/000/data.mdb"
    assert (project.output / store).read_bytes().count(b"\x28\x07\x38\x01") > 0


def test_one_output_deleted(project):
    before = prepared_bytes(project.output)
    shard = project.shard_of("clip0")
    (project.output / f"png/augmented/{shard}/clip0.1.png").unlink()
    assert reruns(project) == {*pictures(["augmented"], [shard]), "train_model augmented"}
    shutil.rmtree(project.output / "lmdb/plain/001")
    assert reruns(project, ["prepare"]) == {"pack plain 001"}
    (project.output / "splits/val.csv").unlink()
    assert reruns(project, ["prepare"]) == {"split"}
    after = prepared_bytes(project.output)
    assert [name for name in before if before[name] != after[name] and "models" not in name] == []


def test_any_sequence_of_changes_ends_where_a_fresh_run_does(tmp_path):
    project, rng = Project(tmp_path).with_corpus(), random.Random(3)
    project.configure(audio={"clip_seconds": 1}, shards=3, augment={"copies": 3}).run("prepare")

    def change_clip(add):
        labels = project.labels()
        file = f"new{rng.random()}.wav" if add else rng.choice(list(labels))
        save(tmp_path / "audio" / file, speech(rng.randrange(100, 10**6), rng.choice([1, 1.2])))
        project.write_labels(labels | {file: rng.choice(LABELS)})

    def remove_clip():
        labels = project.labels()
        (tmp_path / "audio" / (file := rng.choice(list(labels)))).unlink()
        project.write_labels({other: label for other, label in labels.items() if other != file})

    changes = [
        *[lambda: change_clip(True), lambda: change_clip(False), remove_clip] * 2,
        lambda: rng.choice(sorted(project.output.glob("wav/*/*.wav"))).unlink(),
        lambda: project.configure(augment={"copies": 1}),
        lambda: project.configure(shards=2),
        lambda: project.configure(split={"train_per_class": 2}),
    ]
    rng.shuffle(changes)
    for first, second in zip(changes[::2], changes[1::2], strict=True):
        first()
        second()
        project.run("prepare")
    patched = prepared_bytes(project.output)
    shutil.rmtree(project.output)
    project.run("prepare")
    assert patched == prepared_bytes(project.output)


def test_the_shard_count_is_kept_as_the_corpus_grows(tmp_path):
    project = Project(tmp_path).with_corpus(3).configure(shards="auto", train=["tdnn"])
    project.run("prepare")
    project.with_corpus(20).configure(shards="auto")
    assert jobs_in(project.run("prepare", "-n")) == {"waveforms 16000 000", *LISTS}
    shutil.rmtree(project.output)
    assert "waveforms 16000 001" in jobs_in(project.run("prepare", "-n"))
