"""Each change reruns exactly the jobs that it should, as the dry run predicts."""

import random
import re
import shutil

import psutil
import pytest
from helpers import LABELS, REPOSITORY, Project, jobs_in, rows, save, speech, wait_for

from benchmarks.kills import prepared_bytes
from speechmill.runtime.errors import SpeechmillError
from speechmill.training.datasets import SpectrogramDataset

pytestmark = pytest.mark.slow

KINDS, SHARDS = ("plain", "augmented"), ("000", "001")
SPLIT = {"split", "clip_table", "audit"}
LISTS = {"screen", "rejected", *SPLIT}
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


def edit(path, old, new):
    text, count = re.subn(old, new, path.read_text())
    assert count == 1
    path.write_text(text)


def trained_in(printed):
    return set(re.findall(r"^(\w+): step \d", printed, re.MULTILINE))


def one_shard(shard):
    decoding = {f"convert {shard}", f"waveforms 16000 {shard}", "copies"}
    return decoding | pictures(shards=[shard]) | LISTS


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
    ran = reruns(project, ["prepare"])
    assert ran == one_shard(shard if change == "remove" else project.shard_of(name))
    assert jobs_in(project.run(*MODELS, "-n")) == TRAINING


def test_one_label(project):
    project.write_labels(project.labels() | {"clip0.wav": LABELS[1]})
    assert reruns(project) == LISTS | TRAINING


def test_the_splits_sizes(project):
    project.configure(split={"val_per_class": 2})
    assert jobs_in(project.run(*MODELS, "-n")) == SPLIT | TRAINING


def test_an_augmentation_setting_even_without_snakemakes_metadata(project):
    shutil.rmtree(project.folder / ".snakemake")
    assert reruns(project.configure(augment={"warp": 0.05})) == {
        *pictures(["augmented"]),
        "train_model augmented",
    }


def test_one_learning_rate(project):
    project.configure(models={"tdnn": {"learning_rate": 0.01}})
    own = {f"{rule} tdnn" for rule in ("train_model", "curves", "predict_clips", "evaluate")}
    assert reruns(project, ["all"]) == own | {
        "ensemble",
        "evaluate ensemble",
        "compare",
        "write_report",
    }


def test_an_upgrade_reruns_the_stages_whose_version_it_raises(project):
    copy = project.folder / "workflow"
    for name in ("src", "rules", "workflow_scripts", "envs", "profiles"):
        shutil.copytree(REPOSITORY / name, copy / name, copy_function=shutil.copy)
    shutil.copy(REPOSITORY / "config.yaml", copy)
    project.snakefile = shutil.copy(REPOSITORY / "Snakefile", copy)
    assert reruns(project, ["all"]) == set()
    for module in copy.glob("src/**/*.py"):
        module.write_text(module.read_text() + "# a comment\n")
    edit(copy / "src/speechmill/config/models/whisper.py", "version = 2", "version = 3")
    assert reruns(project, ["all"]) == set()
    edit(copy / "src/speechmill/store/datum.py", "encoded=True", "encoded=True, label=7")
    edit(copy / "rules/pictures.smk", r'(script\("pack"\),\s+version=)\d+', r"\g<1>99")
    assert reruns(project) == pictures(rules=["pack"]) | TRAINING
    store = "lmdb/plain/000/data.mdb"
    assert (project.output / store).read_bytes().count(b"\x28\x07\x38\x01") > 0
    edit(copy / "src/speechmill/config/models/tdnn.py", "version = 2", "version = 3")
    model = "results/models/tdnn/model.pt"
    assert trained_in(project.run(model)) == {"tdnn"}


def test_one_output_deleted(project):
    before = prepared_bytes(project.output)
    shard = project.shard_of("clip0")
    (project.output / f"png/augmented/{shard}/clip0.1.png").unlink()
    assert reruns(project) == {*pictures(["augmented"], [shard]), "train_model augmented"}
    shutil.rmtree(project.output / "lmdb/plain/001")
    assert reruns(project, ["prepare"]) == {"pack plain 001"}
    (project.output / "splits/val.csv").unlink()
    assert reruns(project, ["prepare"]) == SPLIT
    after = prepared_bytes(project.output)
    assert [name for name in before if "models" not in name and before[name] != after[name]] == []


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
    assert jobs_in(project.run("prepare", "-n")) == {"waveforms 16000 000", "copies", *LISTS}
    shutil.rmtree(project.output)
    assert "waveforms 16000 001" in jobs_in(project.run("prepare", "-n"))


def test_an_old_folder_that_is_put_back_is_rebuilt(project):
    project.output.rename(project.folder / "aside")
    project.write_labels(project.labels() | {"clip0.wav": LABELS[1]})
    project.configure(seed=1).run("prepare")
    fresh = prepared_bytes(project.output)
    shutil.rmtree(project.output)
    (project.folder / "aside").rename(project.output)
    assert reruns(project, ["prepare"]) >= LISTS | pictures(["augmented"])
    assert fresh.items() <= prepared_bytes(project.output).items()


def test_two_working_folders_each_get_their_own_result(tmp_path):
    first = Project(tmp_path / "first").with_corpus().configure(train=["tdnn"])
    second = first.configure(output=str(tmp_path / "out")).copy_to(tmp_path / "second")
    second.configure(seed=1)
    splits = []
    for project in (first, second, first, second):
        assert "split" in jobs_in(project.run("prepare"))
        splits.append(rows(tmp_path / "out/splits/val.csv"))
    assert splits[0] == splits[2] != splits[1] == splits[3]
    assert reruns(first.configure(seed=1), ["prepare"]) == set()


def test_while_a_run_is_alive_a_dry_run_is_harmless_and_a_second_run_is_refused(project):
    other = ["--config", "augment={warp: 0.05}"]
    run = project.configure(augment={"warp": 0.02}).start("prepare")
    job = psutil.Process(wait_for(lambda: project.process_of("spectrograms")))
    job.suspend()
    try:
        assert "spectrograms augmented 000" in jobs_in(project.run("prepare", "-n", *other))
        elsewhere = project.folder / "elsewhere"
        elsewhere.mkdir()
        (second := Project(elsewhere)).configure(
            output="../results", corpus={"audio": "../audio", "labels": "../labels.csv"}
        )
        for rival in (project, second):
            assert f"another run (process {run.pid} on" in rival.refusal("prepare")
    finally:
        job.resume()
    assert "Error" not in run.communicate()[0] and run.returncode == 0
    shutil.rmtree(project.folder / ".snakemake")
    assert jobs_in(project.run("prepare", *other)) == pictures(["augmented"])


def test_test_clips_and_test_pairs_retrain_nothing(project):
    before = {path: path.read_bytes() for path in project.output.glob("models/*/model.pt")}
    save(project.folder / "tests/clip1.wav", speech(60))
    save(project.folder / "clean/c_9.wav", speech(61, 1.2))
    printed = project.run("all")
    assert trained_in(printed) == set() and printed.count("already trained") == 4
    assert {path: path.read_bytes() for path in before} == before
    assert "clip1.wav" in (project.output / "predictions/ensemble/test.csv").read_text()


def test_a_finished_model_returns_after_a_mistake_unless_it_is_forced(project):
    model = "results/models/tdnn/model.pt"
    finished = (project.folder / model).read_bytes()
    assert trained_in(project.run(model, "--config", "models={tdnn: {steps: 2}}")) == {"tdnn"}
    assert trained_in(project.run(model)) == set()
    assert (project.folder / model).read_bytes() == finished
    project.run(model, "--forceall", "--until", "waveforms")
    assert trained_in(project.run(model)) == set()
    assert trained_in(project.run(model, "--forcerun", "train_model")) == {"tdnn"}
    assert len(list(project.output.glob("models/tdnn/checkpoints/*/latest.pt"))) == 2


def test_a_model_is_trained_afresh_after_all_output_was_deleted(project):
    model = "results/models/tdnn/model.pt"
    project.run(model, "--delete-all-output", "-n")
    assert not list(project.output.glob("models/*/checkpoints/.afresh"))
    project.run(model, "--delete-all-output")
    assert trained_in(project.run(model)) == {"tdnn"}


def test_rerun_triggers_mtime_passes_over_settings_but_not_over_changed_audio(project):
    only_times = ["prepare", "-n", "--rerun-triggers", "mtime"]
    project.configure(augment={"copies": 1})
    assert jobs_in(project.run(*only_times)) == set()
    save(project.folder / "audio/clip0.wav", speech(77))
    assert jobs_in(project.run(*only_times)) == one_shard(project.shard_of("clip0"))


def test_a_copy_without_times_decodes_and_draws_nothing(finished, tmp_path):
    shutil.copytree(finished.folder, tmp_path / "copy", copy_function=shutil.copy)
    rules = {job.split()[0] for job in jobs_in(Project(tmp_path / "copy").run("prepare", "-n"))}
    assert "pack" in rules and not rules & {"convert", "spectrograms"}


def test_snakemakes_summary_agrees(tmp_path):
    project = Project(tmp_path).with_corpus(2).configure(train=["tdnn"])
    project.run("prepare")
    assert "\tok\t" in (summary := project.run("prepare", "--summary")) and "changed" not in summary


def test_the_report_trains_nothing_and_says_what_is_out_of_date(project):
    assert reruns(project, ["report"]) == set()
    project.configure(models={"tdnn": {"learning_rate": 0.01}})
    assert reruns(project, ["report"]) == {"write_report"}
    assert "The results of tdnn, ensemble were made" in (project.output / "report.html").read_text()
    project.write_labels(project.labels() | {"clip0.wav": LABELS[1]})
    assert reruns(project, ["report"]) == LISTS | {"write_report"}
    page = (project.output / "report.html").read_text()
    assert "The results of main, augmented, tdnn, ensemble were made" in page
    assert 'id="models"' not in page and "<th>enhanced" in page


def test_what_a_removed_class_leaves_behind_is_not_taken_for_current(project):
    project.write_labels(
        {
            file: "Other" if file == "clip0.wav" else label
            for file, label in project.labels().items()
            if label == LABELS[0]
        }
        | {"clip2.wav": "Other"}
    )
    printed = project.configure(train=["tdnn"], max_rejected=0.5).run("prepare")
    listed = (project.output / "out_of_date.txt").read_text().split()
    stale = {"export/plain_train_lmdb", "png/plain/000", "predictions/main/test.csv", "report.html"}
    assert stale <= set(listed) and "out of date, as listed in" in printed
    assert not [name for name in listed if name.startswith(("splits", "lmdb/wave", "enhancement"))]
    with pytest.raises(SpeechmillError, match=r"lmdb/plain/000/data\.mdb is out of date"):
        SpectrogramDataset(project.output)
    project.configure(train=["main"]).run("prepare")
    assert SpectrogramDataset(project.output).labels == [LABELS[0], "Other"]


def test_any_file_target_accounts_for_the_inputs(tmp_path):
    project = Project(tmp_path).with_corpus().configure(train=["tdnn"])
    (tmp_path / "audio/clip0.wav").write_text("no")
    project.run("results/splits/train.csv")
    assert [row["file"] for row in rows(project.output / "rejected.csv")] == ["clip0.wav"]
