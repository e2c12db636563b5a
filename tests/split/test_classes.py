import numpy as np
import pytest
import yaml
from helpers import jobs_in, manifest, rows, save, speech, speechmill, write
from test_split import clip, corpus, counts

from speechmill.config.loading import load_config
from speechmill.config.settings import SplitSettings
from speechmill.corpus.manifest import read_manifest
from speechmill.runtime.errors import SpeechmillError
from speechmill.split.small_classes import divide_classes

CODES = ["de", "at", "no", "sv", "7"]


def chosen(folder, typed):
    """The label of each class that stays, by its folder."""
    write(folder, {f"{code}/{code}_{n}.wav": "" for code in CODES for n in range(2)})
    config = load_config({"corpus": {"audio": str(folder)}, "classes": yaml.safe_load(typed)})
    found = read_manifest(config.corpus, config.classes).recordings
    assert len(found) == 10
    return {row.file.split("/")[0]: row.label for row in found if not row.unused}


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("keep: [no, SV, 7]", {"no": "no", "sv": "sv", "7": "7"}),
        ("{keep: [de, at, sv], drop: at}", {"de": "de", "sv": "sv"}),
        ("{rename: {de: German, AT: German}, keep: german}", {"de": "German", "at": "German"}),
        ("{rename: {de: German, at: German}, drop: [at, no, sv, 7]}", {"de": "German"}),
        ("{rename: {no: Norsk, sv: no}, keep: [Norsk, sv], drop: }", {"no": "Norsk", "sv": "no"}),
    ],
)
def test_classes_as_people_name_them(tmp_path, typed, expected):
    assert chosen(tmp_path, typed) == expected


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("drop: [ger]", "classes.drop: the corpus has no class 'ger'; it has 7, at, de, no, sv"),
        ("rename: {fr: French}", "classes.rename: the corpus has no class 'fr'"),
        ("{keep: de, drop: de}", "leave no class"),
        ("rename: {de: ''}", "classes.rename"),
    ],
)
def test_a_mistaken_class_is_named(tmp_path, typed, message):
    with pytest.raises(SpeechmillError, match=message):
        chosen(tmp_path, typed)


def divided(clips, min_clips="auto", **options):
    split = divide_classes(clips, SplitSettings(**options), min_clips, seed=0)
    assert sum(map(len, (split.train, split.val, split.test, split.unused))) == len(clips)
    return split


@pytest.mark.parametrize("train", ["auto", "all", 20])
@pytest.mark.parametrize("size", [1, 2, 6])
def test_a_tiny_class_is_set_aside_and_changes_nothing_else(train, size):
    split = divided(corpus(a=50, b=60, tiny=size), train_per_class=train)
    without = divided(corpus(a=50, b=60), train_per_class=train)
    assert (split.set_aside, split.labels) == ({"tiny": size}, ["a", "b"])
    assert (split.train, split.val) == (without.train, without.val)


def test_a_small_class_of_one_speaker_is_set_aside_and_its_test_clips_stay():
    lone = [clip(f"c{n}", "c", speaker="ann") for n in range(15)] + [clip("t", "c", split="test")]
    split = divided(corpus(a=50, b=60) + lone, train_per_class="all")
    assert split.set_aside == {"c": 15} and counts(split.test) == {"c": 1}


def test_much_of_a_corpus_is_never_set_aside_unasked():
    lone = [clip(f"c{n}", "c", speaker="ann") for n in range(50)]
    with pytest.raises(SpeechmillError, match=r"too few speakers in c.*classes\.drop"):
        divided(corpus(a=50, b=60) + lone)
    with pytest.raises(SpeechmillError, match=r"b \(1\).*classes\.drop"):
        divided(corpus(a=50, b=1))


def test_min_clips_as_a_number():
    clips = corpus(a=50, b=60, c=30, d=3)
    assert divided(clips, 31).set_aside == {"c": 30, "d": 3}
    assert divided(clips, 1, train_per_class="all").labels == ["a", "b", "c", "d"]
    with pytest.raises(SpeechmillError, match=r"55 leaves under two classes.*b \(60\), a \(50\)"):
        divided(clips, 55)


def test_a_run_accounts_for_every_class_and_renaming_decodes_nothing(project):
    for label, size in {"de": 8, "sv": 8, "rare": 1, "noise": 2}.items():
        for n in range(size):
            save(
                project.folder / f"audio/{label}/{label}{n}.wav", speech(100 * ord(label[0]) + n, 1)
            )
    assert (
        "set aside too few clips or speakers in rare (1)"
        in speechmill("init", "audio", cwd=project.folder).stdout
    )
    project.configure(corpus={"audio": "audio"}, train=["tdnn"], classes={"drop": ["noise"]})
    printed = project.run("prepare")
    assert "SET ASIDE  too few clips or speakers in rare (1)" in printed
    assert "19 = 16 used + 3 unused + 0 rejected" in printed
    assert {row["label"]: row["reason"] for row in rows(project.output / "splits/unused.csv")} == {
        "noise": "its class is in classes.drop",
        "rare": "its class is too small to split",
    }
    jobs = jobs_in(project.configure(classes={"rename": {"de": "German"}}).run("prepare"))
    assert not any(job.startswith("waveforms") for job in jobs)
    assert (project.output / "splits/labels.txt").read_text() == "German\nsv\n"


def test_labels_that_look_the_same_are_one_class(tmp_path):
    spellings = ["de", "de", "\uff44\uff45", "\uff24\uff25", "de\u200b", "\u200ede"]
    table = "".join(f"{at}.wav,{label}\n" for at, label in enumerate(spellings))
    write(tmp_path, {f"{at}.wav": "" for at in range(6)} | {"t.csv": f"file,language\n{table}"})
    assert {row.label for row in manifest(tmp_path, labels=tmp_path / "t.csv")} == {"de"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.csv", "file,language\n"),
        ("export.csv", ""),
        ("export.tsv", "Datei\tSprache\r\n\t\r\n"),
        ("lists/all.csv", "Our corpus\nfile;language;speaker\n;;\n".encode("utf-16")),
        ("labels.json", "[]"),
        ("labels.txt", "\n"),
        ("table.csv", "file,language\nother.wav,de\nnames.wav,en\n"),
    ],
)
def test_a_label_table_that_gives_nothing_is_not_passed_over(tmp_path, name, content):
    write(tmp_path, {"ann/a.wav": "", "bob/b.wav": "", name: content})
    with pytest.raises(SpeechmillError, match=f"{name} .*`layout: folders`"):
        manifest(tmp_path)
    assert len(manifest(tmp_path, layout="folders")) == 2


@pytest.mark.parametrize("name", ["labels.csv", "metadata.csv"])
def test_an_empty_label_column_does_not_hand_over_to_the_folders(tmp_path, name):
    table = "file_name,language\nann/a.wav,\nbob/b.wav,\n"
    write(tmp_path, {"ann/a.wav": "", "bob/b.wav": "", name: table})
    named = {"labels": tmp_path / name} if name == "labels.csv" else {}
    with pytest.raises(SpeechmillError, match=f"{name}: the column language is empty"):
        manifest(tmp_path, **named)
    found = manifest(tmp_path, ignore_columns=["language"], **named)
    assert [row.label for row in found] == ["ann", "bob"]


def test_init_and_run_set_aside_the_same_classes_with_the_same_counts(project):
    """Lengths and counts of files both mislead here. There is no test set to speak of."""
    for number in range(80):
        save(project.folder / f"c/{'ab'[number % 2]}/{number}.wav", speech(number, 1))
    for number in range(2):
        mostly_silent = np.pad(speech(100 + number, 1), (0, 16_000 * 90))
        save(project.folder / f"c/sparse/{number}.wav", mostly_silent)
    for number in range(12):
        save(project.folder / f"c/broken/{number}.wav", speech(200 + number, 1) * (number < 4))
    told = speechmill("init", "c", cwd=project.folder).stdout
    done = speechmill("run", "prepare", cwd=project.folder).stderr
    notice = "too few clips or speakers in broken (4), sparse (2);"
    assert notice in told and notice in done and "NOT SCORED" not in done
