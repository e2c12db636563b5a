"""Splits and speakers are recognised however they are spelt, or else asked about."""

import os
import re
from itertools import product

import pytest
import yaml
from helpers import init, manifest, write
from hypothesis import given
from hypothesis import strategies as st

from speechmill.config.loading import load_config
from speechmill.corpus.manifest import read_manifest
from speechmill.corpus.sides import split_named
from speechmill.runtime.errors import Question

CLASSES = ("de", "en")
ROWS = [(f"{c}{s}_{n}.wav", c, f"{c}{s}") for c in CLASSES for s in range(4) for n in range(3)]


def tree(root, *files):
    """`{c}` stands for each class."""
    return write(root, {file.format(c=c): "" for file in files for c in CLASSES})


def table(root, heading, cell, **corpus):
    """A label table with one more column, whose cells are `cell(row number, speaker)`."""
    lines = [f"{file},{label},{cell(n, who)}" for n, (file, label, who) in enumerate(ROWS)]
    write(root, {file: "" for file, _, _ in ROWS})
    write(root, {"labels.csv": "\n".join([f"file,language,{heading}", *lines])})
    return manifest(root, labels=root / "labels.csv", **corpus)


def by_file(recordings, field):
    return {row.file: getattr(row, field) for row in recordings}


@pytest.mark.parametrize(
    ("side", "names"),
    [
        ("train", "train Training trainingData train_set train-clean-100 de_train train_no_dev"),
        ("val", "dev VALID validation_set devset train_dev no_dev trainval dev93 Devel"),
        ("test", "test test_ood testset eval92 Evaluation held-out holdout devtest myTestFiles"),
        ("", "lre07 latest Devon Valerie validated contest Protestant restraint extra"),
    ],
)
def test_a_split_is_known_by_the_words_in_a_name(side, names):
    assert {name: split_named(name) for name in names.split()} == dict.fromkeys(names.split(), side)


@pytest.mark.parametrize(
    "layout",
    [
        {"train_set/{c}/a.wav": "train", "test_set/{c}/b.wav": "test"},
        {"train/{c}/a.wav": "train", "Validation/{c}/b.wav": "val", "test_ood/{c}/c.wav": "test"},
        {"{c}/training/a.wav": "train", "{c}/dev/b.wav": "val", "{c}/eval2/c.wav": "test"},
        {"{c}/a.wav": "", "dev/{c}/b.wav": "val", "held_out/{c}/c.wav": "test"},
        {"{c}/a.wav": "", "{c}/dev/b.wav": "val"},
        {"trainval/{c}/a.wav": "train", "test/{c}/b.wav": "test"},
        {"{c}/a.wav": "", "train_dev/{c}/b.wav": "val", "test/{c}/c.wav": "test"},
        {"{c}_train/a.wav": "train", "{c}_test/wav/b.wav": "test"},
        {"training_data/train/{c}/a.wav": "train", "training_data/test/{c}/b.wav": "test"},
        {"audio/{c}/train_1.wav": "train", "audio/{c}/test_1.wav": "test"},
    ],
)
@pytest.mark.parametrize("route", ["folders", "table", "audiofolder"])
def test_folders_give_their_splits_by_every_route(tmp_path, layout, route):
    wanted = {file.format(c=c): (c, side) for file, side in layout.items() for c in CLASSES}
    lines = "".join(f"{file},{label}\n" for file, (label, _) in wanted.items())
    name = {"table": "labels.csv", "audiofolder": "metadata.csv"}.get(route)
    write(tree(tmp_path, *layout), {name: "file_name,label\n" + lines} if name else {})
    found = manifest(tmp_path, labels=tmp_path / name if route == "table" else None)
    assert {row.file: (row.label, row.split) for row in found} == wanted
    assert not any(row.speaker for row in found)


@pytest.mark.parametrize(
    ("files", "name"),
    [
        (["train/{c}/a.wav", "test/{c}/b.wav", "lre07/{c}/c.wav"], "lre07"),
        (["{c}/train/a.wav", "{c}/extra/c.wav"], "extra"),
        (["main/{c}/a.wav", "test/{c}/b.wav"], "main"),
    ],
)
def test_a_folder_that_fits_no_split_is_asked_about(tmp_path, files, name):
    with pytest.raises(Question, match=rf"{name}.*corpus\.splits"):
        manifest(tree(tmp_path, *files))
    answers = {name: "train"}
    assert {r.split for r in manifest(tmp_path, splits=answers) if name in r.file} == {"train"}


def test_a_folder_can_be_left_out_or_be_a_class_with_a_splits_name(tmp_path):
    tree(tmp_path, "{c}/a.wav", "dev/b.wav")
    with pytest.raises(Question, match="dev has no folders of classes"):
        manifest(tmp_path)
    assert by_file(manifest(tmp_path, splits={"dev": "none"}), "label")["dev/b.wav"] == "dev"
    assert (
        "corpus.splits"
        in by_file(manifest(tmp_path, splits={"dev": "unused"}), "unused")["dev/b.wav"]
    )


@pytest.mark.parametrize("top", ["", "train/"])
@pytest.mark.parametrize("name", ["Dev", "val", "Dev Patel"])
def test_a_speaker_called_dev_is_no_split(tmp_path, top, name):
    tree(tmp_path, top + "{c}/ann/a.wav", f"{top}de/{name}/b.wav")
    [row] = [row for row in manifest(tmp_path) if row.file.endswith("b.wav")]
    assert (row.label, row.speaker, row.split) == ("de", name, top[:-1])


@pytest.mark.parametrize("path", ["de/bob/", "de/wav/bob/", "de/bob/day1/", "de/de/bob/"])
def test_a_lone_folder_is_a_speaker(tmp_path, path):
    assert manifest(tree(tmp_path, f"{path}a.wav", "en/b.wav"))[0].speaker == "bob"


@pytest.mark.parametrize("heading", ["participant_id", "spk_name", "Speaker No.", "TalkerCode"])
@pytest.mark.parametrize("merged", [False, True])
def test_speakers_are_read_under_many_headings_and_from_merged_cells(tmp_path, heading, merged):
    found = table(tmp_path, heading, lambda n, who: "" if merged and n % 3 else who)
    assert [row.speaker for row in found] == [who for _, _, who in ROWS]


def test_blanks_among_repeated_speakers_stay_unknown(tmp_path):
    found = table(tmp_path, "speaker", lambda n, who: who if n % 3 < 2 else "")
    assert [row.speaker for row in found][:3] == ["de0", "de0", ""]


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("who", lambda n, who: who),
        ("pid", lambda n, who: n // 3),
        ("Name", lambda n, who: "" if n % 3 else who),
        ("by", lambda n, who: ["Ann", "Bo", "Cy", "Di"][n % 4]),
        ("user", lambda n, who: n % 2),
    ],
)
def test_a_column_that_may_be_speakers_is_asked_about(tmp_path, heading, cell):
    with pytest.raises(Question, match=rf"{heading}.*corpus\.speaker_column.*corpus\.ignore_col"):
        table(tmp_path, heading, cell)
    assert all(row.speaker for row in table(tmp_path, heading, cell, speaker_column=heading))
    assert not any(row.speaker for row in table(tmp_path, heading, cell, ignore_columns=heading))


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("gender", lambda n, who: "mf"[n // 3 % 2]),
        ("speaker_age", lambda n, who: 20 + n // 3),
        ("secs", lambda n, who: n // 3 / 2),
        ("text", lambda n, who: ["a test", "the train", "good day"][n % 3]),
        ("row", lambda n, who: n),
        ("source", lambda n, who: "radio"),
        ("iso", lambda n, who: who[:2].upper()),
    ],
)
def test_ordinary_columns_raise_no_question(tmp_path, heading, cell):
    assert {(row.speaker, row.split) for row in table(tmp_path, heading, cell)} == {("", "")}


@pytest.mark.parametrize("heading", ["fold", "usage", "Teil", "split"])
@pytest.mark.parametrize("values", [("train", "test"), ("TRN", "eval_ood"), ("", "Test")])
def test_a_column_of_split_names_is_the_split(tmp_path, heading, values):
    found = table(tmp_path, heading, lambda n, who: values[who[-1] == "3"])
    assert [row.split == "test" for row in found] == [who[-1] == "3" for _, _, who in ROWS]


@pytest.mark.parametrize(
    ("heading", "values"),
    [("fold", ("1", "2")), ("is_test", ("no", "yes")), ("x", ("train", "ood"))],
)
def test_a_column_that_may_be_the_split_is_asked_about(tmp_path, heading, values):
    def cell(n, who):
        return values[who[-1] == "3"]

    with pytest.raises(Question, match=rf"{heading}.*corpus\.split_column.*corpus\.ignore_columns"):
        table(tmp_path, heading, cell)
    answer = {"split_column": heading, "splits": dict(zip(values, ("train", "test"), strict=True))}
    assert [row.split for row in table(tmp_path, heading, cell, **answer)].count("test") == 6
    assert not any(row.split for row in table(tmp_path, heading, cell, ignore_columns=[heading]))


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        ({"list": "file,speaker\nx/a.wav,de0", "answers": "file,language\nx/a.wav,de"}, {}),
        ({"list": "x/a.wav", "answers": "file,language,spk\nx/a.wav,de,DE0"}, {}),
        ({"list": "x/a.wav,de0", "answers": "x/a.wav,de"}, {}),
        ({"answers": "file,language,voice\nx/a.wav,de,de0"}, {}),
        ({"list": "file,who\nx/a.wav,de0"}, {"speaker_column": "who"}),
        ({"answers": "a.wav,de", "t/de/de0/a.wav": ""}, {}),
        ({"list": "a.wav", "t/de0/a.wav": ""}, {}),
    ],
)
def test_a_test_speaker_survives_every_route(tmp_path, files, settings):
    write(tmp_path, files if any("/" in name for name in files) else files | {"t/x/a.wav": ""})
    tables = {f"test_{name}": tmp_path / name for name in ("list", "answers") if name in files}
    heading = settings.get("speaker_column", "speaker")
    found = table(
        tmp_path, heading, lambda n, who: who, test_audio=tmp_path / "t", **tables, **settings
    )
    assert [row.speaker for row in found if row.split == "test"] == ["de0"]


def test_a_table_leaves_speakers_to_its_folders(tmp_path):
    files = ["de/ann/a.wav", "de/bo/b.wav", "en/abcdefghijk__1.wav"]
    write(tree(tmp_path, *files), {"l.csv": "".join(f"{file},{file[:2]}\n" for file in files)})
    found = manifest(tmp_path, labels=tmp_path / "l.csv")
    assert [row.speaker for row in found] == ["ann", "bo", "abcdefghijk"]


@pytest.mark.parametrize(
    "side_file",
    [
        {"clips.jsonl": '{"file_name": "de/one.wav", "speaker": "x"}'},
        {"de/clips.parquet": "PAR1"},
        {"info.xlsx": "PK"},
        {"about.csv": "file,speaker\nde/one.wav,x"},
        {"testing_list.txt": "de/one.wav"},
        {"de/one.json": '{"speaker_id": 3}'},
    ],
)
def test_metadata_that_is_not_read_is_asked_about(tmp_path, side_file):
    write(tree(tmp_path, "{c}/one.wav"), {"README.txt": "see de/one.wav", "de/one.txt": "a test"})
    write(tmp_path, {"transcripts.tsv": "path\ttext\nde/one.wav\thello", "LICENSE": "MIT"})
    assert len(manifest(tmp_path)) == 2
    with pytest.raises(Question, match=rf"{next(iter(side_file))}.*layout: folders"):
        manifest(write(tmp_path, side_file))
    assert len(manifest(tmp_path, layout="folders")) == 2


def kaldi(root, **folders):
    for name, ids in folders.items():
        scp = "".join(f"{id} ../../wav/{id}.wav\n" for id in ids)
        write(root, {f"wav/{id}.wav": "" for id in ids} | {f"data/{name}/wav.scp": scp})
        write(root, {f"data/{name}/utt2lang": "".join(f"{id} de\n" for id in ids)})
    return root


def test_kaldi_folders_are_splits_or_are_asked_about(tmp_path):
    kaldi(tmp_path, train="ab", train_dev="b", lre07="c", spare="d", **{"train/split2/1": "a"})
    (tmp_path / "data/spare/utt2lang").unlink()
    with pytest.raises(Question, match=r"data/lre07.*corpus\.splits"):
        manifest(tmp_path)
    found = manifest(tmp_path, splits={"lre07": "test"})
    assert {row.file: row.split or row.unused for row in found} == {
        "wav/a.wav": "train",
        "wav/b.wav": "val",
        "wav/c.wav": "test",
        "wav/d.wav": "its Kaldi folder has no utt2lang",
    }


def test_a_bad_kaldi_segment_is_rejected_alone(tmp_path):
    segments = "u a 0 1 1\nv a 0 1 A\nw a 2 2\nx a 3\ny a 3 1"
    write(kaldi(tmp_path, all="a"), {"data/all/segments": segments, "data/all/spk2utt": "s u v"})
    found = [(r.channel, r.speaker, r.rejected.partition(":")[0]) for r in manifest(tmp_path)]
    assert found == [
        (1, "s", ""),
        (0, "s", ""),
        *((None, "", why) for why in ("empty", "bad segment", "empty")),
    ]


SPELLINGS = [
    "de/a.wav",
    "./de//a.wav",
    "en/../de/a.wav",
    "link/a.wav",
    "alias.wav",
    "{}/de/a.wav",
    "DE\\A.WAV",
]


@given(st.lists(st.sampled_from(SPELLINGS), min_size=2, max_size=2))
def test_one_file_is_one_file_however_it_is_spelt(tmp_path_factory, spellings):
    root = tree(tmp_path_factory.mktemp("spelt"), "{c}/a.wav")
    (root / "link").symlink_to("de")
    (root / "alias.wav").symlink_to("de/a.wav")
    first, second = (spelling.format(root) for spelling in spellings)
    write(root, {"l.csv": f"file,label,set\nen/a.wav,en,train\n{first},de,train\n{second},de,test"})
    found = manifest(root, labels=root / "l.csv")
    assert [(row.label, row.split) for row in found] == [("en", "train"), ("de", "test")]


@pytest.mark.parametrize("prefix", ["", "{}/", "C:/corpus/", "old/"])
def test_a_missing_file_is_not_read_from_a_namesake(tmp_path, prefix):
    top = prefix.format(tree(tmp_path, "{c}/a.wav", "001.wav"))
    write(tmp_path, {"l.csv": f"{top}de/a.wav,de\n{top}de/001.wav,de\n"})
    present, missing, *_ = manifest(tmp_path, labels=tmp_path / "l.csv")
    assert present.file == "de/a.wav" and missing.rejected.startswith("missing")


@pytest.mark.parametrize(
    "links",
    [{"de/up": ".."}, {"de/out": "../.."}, {"de/me": "me"}, {"de/x": "../en", "en/y": "../de"}],
)
def test_a_symlink_loop_stops_nothing(tmp_path, links):
    root = tree(write(tmp_path, {"beside/other.wav": ""}) / "c", "{c}/a.wav")
    for link, target in links.items():
        os.symlink(target, root / link)
    assert [(r.file, r.rejected) for r in manifest(root)] == [("de/a.wav", ""), ("en/a.wav", "")]


@pytest.mark.parametrize(
    "names",
    [
        ("train.csv", "dev.csv", "test.csv"),
        ("lists/labels_train.tsv", "lists/valid.txt", "lists/eval.csv"),
    ],
)
def test_init_takes_each_table_for_its_split_and_writes_its_choices(tmp_path, monkeypatch, names):
    for name, count in zip(names, (12, 4, 20), strict=True):
        files = [f"wavs/{count}-{n}.wav" for n in range(count)]
        lines = (f"{file},{CLASSES[n % 2]},{count}{n},1.5\n" for n, file in enumerate(files))
        write(tree(tmp_path / "c", *files), {name: "path,lang,spk,secs\n" + "".join(lines)})
    done, config = init(tmp_path)
    assert "path: file, lang: label, spk: speaker, secs: kept" in done.stdout
    corpus = config["corpus"]
    assert (corpus["speaker_column"], corpus["ignore_columns"]) == ("spk", ["secs"])
    assert sorted(corpus["splits"].values()) == ["test", "train", "val"]
    monkeypatch.chdir(tmp_path)
    sides = [row.split for row in manifest(**corpus)]
    assert list(map(sides.count, ("train", "val", "test"))) == [12, 4, 20]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["train/{c}/a.wav", "other/{c}/b.wav"], "corpus.splits"),
        (["{c}/ann/a.wav", "{c}/ann/b.wav"], "split.separate"),
        (["only/a.wav", "only/b.wav"], "only the class"),
        (["test/{c}/a.wav"], "held out"),
        (["clean/a.wav", "noisy/b.wav"], "unpaired"),
    ],
)
def test_init_never_advises_a_run_that_cannot_work(tmp_path, files, message):
    tree(tmp_path / "c", *files)
    done, _ = init(tmp_path)
    assert done.returncode == 1 and message in done.stderr and "speechmill run" not in done.stdout


def sides_of(recordings):
    return {row.file.rpartition("/")[2]: row.split for row in recordings if not row.unused}


@pytest.mark.parametrize("route", ["kaldi", "absolute paths"])
def test_folders_give_their_splits_wherever_they_lie(tmp_path, route):
    files = [
        tmp_path / f"far/{side}/{c}/{side}{c}.wav" for side in ("train", "test") for c in CLASSES
    ]
    write(tmp_path, {str(file): "" for file in files} | {"c/keep": ""})
    lines = {
        "l.csv": "{0},{0.parent.name}",
        "c/wav.scp": "{0.stem} {0}",
        "c/utt2lang": "{0.stem} x",
    }
    write(tmp_path, {name: "\n".join(map(line.format, files)) for name, line in lines.items()})
    found = manifest(tmp_path / "c", labels=tmp_path / "l.csv" if route != "kaldi" else None)
    assert [row.split for row in found] == ["train", "train", "test", "test"]


@pytest.mark.parametrize(
    "tables",
    [
        {"testing_list.txt": "{c}/{c}0.wav"},
        {"lists/train.txt": "{c}/{c}1.wav\n{c}/{c}2.wav", "lists/test.txt": "{c}0"},
        {
            "labels.csv": "{c}0.wav,{c}\n{c}1.wav,{c}\n{c}2.wav,{c}",
            "meta/splits/test.txt": "{c}0.wav",
        },
        {
            "all.csv": "{c}0.wav,{c}\n{c}1.wav,{c}\n{c}2.wav,{c}",
            "splits.csv": "file,set\n{c}0.wav,test",
        },
    ],
)
def test_lists_beside_the_labels_are_asked_about_and_can_be_read(tmp_path, monkeypatch, tables):
    root = tree(tmp_path / "c", "{c}/{c}0.wav", "{c}/{c}1.wav", "{c}/{c}2.wav")
    write(
        root, {name: "\n".join(text.format(c=c) for c in CLASSES) for name, text in tables.items()}
    )
    labels = next((root / name for name in ("labels.csv", "all.csv") if name in tables), None)
    with pytest.raises(Question, match="is not read"):
        manifest(root, labels=labels)
    done, config = init(tmp_path)
    monkeypatch.chdir(tmp_path)
    found = manifest(**config["corpus"])
    assert done.returncode == 0 and all(row.label == row.file[:2] for row in found)
    assert [name for name, side in sides_of(found).items() if side == "test"] == [
        "de0.wav",
        "en0.wav",
    ]
    assert len(sides_of(found)) == 6


@pytest.mark.parametrize("table", ["{}.csv", "{}/labels.csv"])
def test_bare_names_are_looked_for_in_their_own_splits_folder(tmp_path, table):
    tree(tmp_path, "train/{c}.wav", "test/{c}.wav")
    tables = [table.format(side) for side in ("train", "test")]
    write(tmp_path, dict.fromkeys(tables, "de.wav,de\nen.wav,en"))
    found = manifest(tmp_path, labels=[tmp_path / name for name in tables])
    assert [row.split for row in found] == [row.file.partition("/")[0] for row in found]
    assert len(found) == 4


def test_abbreviated_splits_are_asked_about(tmp_path):
    assert len(manifest(tree(tmp_path / "languages", "tr/a.wav", "et/b.wav"))) == 2
    with pytest.raises(Question, match=r"et05.*corpus\.splits"):
        manifest(kaldi(tmp_path / "k", tr05="a", dt05="b", et05="c"))
    with pytest.raises(Question, match=r"cv, tr, tt.*corpus\.splits"):
        manifest(tree(tmp_path / "f", "tr/{c}/a.wav", "cv/{c}/b.wav", "tt/{c}/c.wav"))
    with pytest.raises(Question, match=r"phase.*corpus\.split_column"):
        table(tmp_path / "t", "phase", lambda n, who: ("tr", "te")[n % 2])


@pytest.mark.parametrize(
    ("cells", "tests"),
    [(["train", "", "", "test", "", ""] * 4, 12), (["test", "test"] + [""] * 22, 2)],
)
def test_a_split_column_is_filled_only_if_its_cells_were_merged(tmp_path, cells, tests):
    assert [row.split for row in table(tmp_path, "split", lambda n, who: cells[n])].count(
        "test"
    ) == tests


def test_yes_and_no_can_be_answered_without_quotes(tmp_path):
    write(tree(tmp_path, "{c}.wav"), {"l.csv": "file,label,is_test\nde.wav,de,no\nen.wav,en,Yes"})
    corpus = yaml.safe_load("{split_column: is_test, splits: {yes: test, no: train}}")
    paths = {"audio": str(tmp_path), "labels": str(tmp_path / "l.csv")}
    found = read_manifest(load_config({"corpus": corpus | paths}).corpus).recordings
    assert sides_of(found) == {"de.wav": "train", "en.wav": "test"}


@pytest.mark.parametrize(
    "path", ["{c}/{who}", "wavs/{who}", "{c}/female/{who}", "x/{c}/{c}_wavs/{who}"]
)
def test_a_tables_speakers_are_found_whatever_the_folders_above_are_called(tmp_path, path):
    files = {f"{path.format(c=c, who=who)}/{file}": c for file, c, who in ROWS}
    write(tree(tmp_path, *files), {"l.csv": "\n".join(f"{f},Tongue {c}" for f, c in files.items())})
    found = manifest(tmp_path, labels=tmp_path / "l.csv")
    assert [row.speaker for row in found] == [who for _, _, who in ROWS]


def test_one_languages_own_dev_folder_is_held_out(tmp_path):
    assert sides_of(manifest(tree(tmp_path, "{c}/a.wav", "de/dev/b.wav")))["b.wav"] == "val"


def test_a_test_folder_needs_no_metadata(tmp_path):
    tree(tmp_path, "train/{c}.wav", "test/x.wav")
    write(tmp_path, {"train/metadata.csv": "file_name,label\nde.wav,de\nen.wav,en"})
    assert sides_of(manifest(tmp_path)) == {"de.wav": "train", "en.wav": "train", "x.wav": "test"}


@pytest.mark.parametrize("place", ["audio/train", "clips"])
def test_an_ordinary_table_is_not_taken_for_fleurs_or_common_voice(tmp_path, place):
    files = {f"{place}/{file}": f"{c}\t{who}" for file, c, who in ROWS}
    lines = "".join(f"{file}\t{rest}\n" for file, rest in files.items())
    write(tree(tmp_path / "c", *files), {"train.tsv": "path\tlanguage\tspeaker\n" + lines})
    assert "2 classes (layout: table)" in init(tmp_path)[0].stdout


@pytest.mark.parametrize(
    ("files", "section"),
    [
        ("{train,test_clean,test_noisy}/{de,en}/{1,2,3}.wav", "corpus"),
        ("{CleanSpeech,NoisySpeech,Noise}_training/{a,b,c}_1.wav", "enhancement"),
        ("{clean,noise}_{train,test}/{a,b,c}{}.wav", "enhancement"),
        ("{ann,bob,cy}/{clean,noisy}/{}.wav", "enhancement"),
        ("{.,test}/{clean,noisy}/{1,2,3}.wav", "enhancement"),
    ],
)
def test_init_tells_the_two_kinds_of_corpus_apart(tmp_path, files, section):
    parts = [part.split(",") for part in re.split("[{}]", files.replace("{}", "0"))]
    tree(tmp_path / "c", *map("".join, product(*parts)))
    done, config = init(tmp_path)
    assert section in config and done.returncode == 0, done.stderr
    assert ("test" in files) == bool(re.search(r"[1-9] (test|of them for)", done.stdout))
