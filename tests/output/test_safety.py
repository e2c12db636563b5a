"""Nothing that speechmill did not make is deleted or replaced."""

import os
import random
import shutil

import pytest
from helpers import Project, save, speech, write

pytestmark = pytest.mark.slow

# Places that speechmill writes at or beside, with `output: .`
SPOTS = """wav/000 wav/001 wav/002 wav/103 wav/ann png/plain/000 png/augmented/007 lmdb/plain/000
lmdb/plain/005 splits export/plain_train_lmdb models/main models/main/checkpoints/old logs
logs/convert enhancement/enhanced/000 predictions""".split()
NAMES = "take.wav clip0.wav train.csv data.mdb split.log 000.log model.pt latest.pt".split()


def contents(paths):
    return {path: path.read_bytes() for path in paths}


@pytest.mark.parametrize("seed", range(2))
def test_no_file_that_speechmill_did_not_make_ever_changes(tmp_path, seed):
    rng = random.Random(seed)
    project = Project(tmp_path).with_corpus(3).configure(output=".", audio={"clip_seconds": 1})
    mine = contents(path for path in tmp_path.rglob("*.wav"))
    finished = 0
    for step in range(5):
        for _ in range(3):
            path = tmp_path / rng.choice(SPOTS) / rng.choice(NAMES)
            if not path.exists():
                mine |= contents([save(path, speech(rng.randrange(10**6), 1))])
                if path.suffix == ".wav" and rng.random() < 0.5:
                    project.write_labels(project.labels() | {str(path): "Low tongue"})
        project.configure(shards=rng.randint(1, 3), augment={"copies": rng.randint(0, 1)})
        flags = (
            rng.choice([[], ["--forceall"], ["--delete-all-output"], ["export"]]) if step else []
        )
        while True:
            run = (
                project.start("prepare", *flags) if flags != ["export"] else project.start("export")
            )
            printed = run.communicate()[0]
            assert contents(mine) == mine and "Traceback" not in printed
            if not run.returncode:
                finished += 1
                break
            # The one line names the file, and moving it away is enough.
            named = tmp_path / printed.splitlines()[-1].split()[1]
            assert "did not make it" in printed and named in mine, printed
            mine[named.rename(tmp_path / f"moved{len(mine)}{rng.random()}")] = mine.pop(named)
            project.write_labels({f: c for f, c in project.labels().items() if f != str(named)})
    assert finished == 5


def test_recordings_beside_the_shards_are_used_and_left_alone(project):
    files = {f"u{n}": f"wav/{103 + n % 2}/{n}.wav" for n in range(8)}
    before = contents(save(project.folder / f, speech(n, 1)) for n, f in enumerate(files.values()))
    tables = {
        "data/wav.scp": "".join(f"{name} {file}\n" for name, file in files.items()),
        "data/utt2lang": "".join(f"{name} {file[4:7]}\n" for name, file in files.items()),
    }
    write(project.folder, tables)
    project.configure(output=".", corpus={"audio": "data"}, augment={"copies": 0})
    assert "8 used" in project.run("prepare") and contents(before) == before


@pytest.mark.parametrize("route", ["list", "link", "table"])
def test_an_output_that_is_used_as_an_input_is_not_replaced(finished, tmp_path, route):
    project = finished.copy_to(tmp_path / "copy")
    wav = next(project.output.glob("wav/*/clip0.wav"))
    if route == "table":
        project.configure(corpus={"labels": "results/splits/train.csv"}, split={"order": "listed"})
    else:
        os.symlink(wav, project.folder / "audio/linked.wav")
        project.write_labels(
            project.labels() | {str(wav) if route == "list" else "linked.wav": "x"}
        )
    line = project.configure(audio={"clip_seconds": 3}).refusal("prepare")
    assert "is both an input and an output" in line and wav.exists()


def test_an_edited_output_is_kept_when_it_is_made_again(finished, tmp_path):
    project = finished.copy_to(tmp_path / "copy")
    table = project.output / "rejected.csv"
    made = table.read_text()
    table.write_text(made + "my own note\n")
    assert "the changed file is now results/.state/edited/rejected.csv" in project.run("prepare")
    assert table.read_text() == made
    assert (project.output / ".state/edited/rejected.csv").read_text().endswith("my own note\n")


def test_a_file_put_where_a_failed_run_meant_to_write_is_kept(project):
    project.with_corpus(2).configure(train=["tdnn"], split={"train_per_class": 9}).refusal("report")
    write(project.output, {"report.html": "mine", "out_of_date.txt": "also mine"})
    project.configure(split={"train_per_class": 1}).run("report")
    assert (project.output / ".state/edited/report.html").read_text() == "mine"
    assert (project.output / "out_of_date.txt").read_text() == "also mine"


def test_an_earlier_output_inside_the_corpus_is_not_read_as_a_class(finished, tmp_path):
    project = Project(tmp_path).configure(corpus={"audio": "c"}, train=["tdnn"])
    for number in range(4):
        save(tmp_path / f"c/{'ab'[number % 2]}/{number}.wav", speech(number))
    shutil.copytree(finished.output, tmp_path / "c/old results")
    assert "4 = 4 used" in project.run("prepare")
