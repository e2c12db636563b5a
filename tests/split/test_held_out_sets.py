"""A test set that is drawn from the corpus, sets that grow with their class, and frozen splits."""

import json
import random
import shutil
from collections import Counter

import pytest
from helpers import init, manifest, rows, save, write
from hypothesis import given
from hypothesis import strategies as st
from voices import talk

from speechmill.config.settings import SplitSettings
from speechmill.corpus.clips import Clip
from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.files import write_rows
from speechmill.split.small_classes import divide_classes


def clip(name, label, speaker="", side=""):
    facts = {"file_hash": name, "sound_hash": name, "given_split": side}
    return Clip(name, name, label=label, speaker=speaker, **facts)


def corpus(**sizes):
    return [clip(f"{label}{n}", label) for label, size in sizes.items() for n in range(size)]


def split_of(clips, **options):
    return divide_classes(clips, SplitSettings(**options), "auto", seed=0)


def counts(split):
    sides = (split.train, split.val, split.test)
    return [[Counter(c.label for c in side)[label] for label in split.labels] for side in sides]


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({}, [[16, 16, 16], [4, 4, 4], [0, 0, 0]]),
        ({"test_per_class": 5}, [[12, 12, 12], [3, 3, 3], [5, 5, 5]]),
        ({"test_per_class": "auto"}, [[14, 14, 14], [3, 3, 3], [3, 3, 3]]),
        ({"train_per_class": "all"}, [[16, 54, 90], [4, 6, 10], [0, 0, 0]]),
        (
            {"train_per_class": "all", "test_per_class": "auto"},
            [[14, 46, 77], [3, 5, 8], [3, 9, 15]],
        ),
        ({"train_per_class": "all", "val_per_class": 0}, [[20, 60, 100], [0, 0, 0], [0, 0, 0]]),
    ],
)
def test_the_sizes_of_the_sides(options, wanted):
    assert counts(split_of(corpus(a=20, b=60, c=100), **options)) == wanted


def test_a_corpus_with_a_labelled_test_set_gets_no_other():
    for label, drawn in (("a", 0), ("", 4)):
        clips = [*corpus(a=20, b=20), clip("own", label, side="test")]
        assert len(split_of(clips, test_per_class=2).test) == 1 + drawn


def test_a_class_of_two_speakers_goes_without_a_test_set_unless_a_number_is_set():
    clips = corpus(a=40) + [clip(f"b{n}", "b", f"s{n % 2}") for n in range(40)]
    split = split_of(clips, train_per_class="all", test_per_class="auto")
    assert split.untested == ["b"] and not split.set_aside and counts(split)[2] == [6, 0]
    with pytest.raises(SpeechmillError, match="too few speakers in b"):
        split_of(clips, train_per_class="all", test_per_class=6)


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from(["all", "auto"]))
def test_no_speaker_lies_on_two_of_three_sides(seed, polyglots, train):
    rng, clips = random.Random(seed), []
    for label in "abc":
        for number in range(rng.randint(10, 20)):
            speaker = str(number) if polyglots and number < 6 else f"{label}{number}"
            clips += [
                clip(f"{label}{number}.{n}", label, speaker) for n in range(rng.randint(1, 4))
            ]
    split = split_of(clips, train_per_class=train, test_per_class="auto")
    sides = [{c.speaker for c in side} for side in (split.train, split.val, split.test)]
    assert all(sides) and sum(map(len, sides)) == len(set().union(*sides))
    assert len(split.train + split.val + split.test + split.unused) == len(clips)


@pytest.mark.parametrize(("folders", "wanted"), [(["train"], "auto"), (["train", "test"], None)])
def test_init_asks_for_a_test_set_where_there_is_none(tmp_path, folders, wanted):
    for number in range(12):
        path = f"c/{folders[number % len(folders)]}/{'ab'[number // 6]}/{number}.wav"
        save(tmp_path / path, talk(number, seconds=1))
    assert init(tmp_path)[1]["split"].get("test_per_class") == wanted


def test_a_frozen_table_with_a_wrong_side_or_a_namesake_says_so(tmp_path):
    write(tmp_path, {"c/a.wav": ""})
    first = Clip("a", "a.wav", 0, 1, "de", split="train", file_hash="1")
    for second, message in [
        (first._replace(clip="b", split="dev"), "line 3: the split should be"),
        (first._replace(clip="b", split="test", given_split="test", file_hash="2"), "test_audio"),
    ]:
        write_rows(tmp_path / "frozen.csv", Clip, [first, second])
        with pytest.raises(SpeechmillError, match=message):
            manifest(tmp_path / "c", labels=tmp_path / "frozen.csv")


def test_a_frozen_test_set_keeps_its_folder_its_names_and_its_speakers(tmp_path):
    write(tmp_path, {"c/1.wav": "", "t/1.wav": ""})
    first = Clip("1", "1.wav", 0, 1, "de", "ann", split="train", file_hash="1")
    second = Clip("1~0123456789ab", "1.wav", 0, 1, "en", "bob", split="test", given_split="test")
    write_rows(tmp_path / "frozen.csv", Clip, [first, second._replace(file_hash="2")])
    found = manifest(tmp_path / "c", labels=tmp_path / "frozen.csv", test_audio=tmp_path / "t")
    assert {(row.root, row.name, row.speaker, row.split) for row in found} == {
        ("audio", "1", "ann", "train"),
        ("test_audio", "1~0123456789ab", "bob", "test"),
    }


def test_clips_csv_as_the_labels_repeats_the_split_whatever_else_changes(project):
    for number in range(24):
        samples = talk(number, number // 2, seconds=7 if number < 3 else 1.5, rate=22_050)
        save(project.folder / f"audio/{'ab'[number // 12]}/{number}.wav", samples, 22_050)
    corpus = {"audio": "audio", "pattern": "{label}/{number}"}
    project.configure(corpus=corpus, train=["tdnn"], audio={"clip_seconds": 3}, shards=1)
    project.configure(split={"test_per_class": 2}).run("prepare")

    def outcome():
        kept = "clip file start seconds label split sound_hash number".split()
        clips = [row for row in rows(project.output / "clips.csv") if row["split"] != "unused"]
        summary = json.loads((project.output / "splits/summary.json").read_text())
        return [[row[name] for name in kept] for row in clips], summary["hashes"]

    before = outcome()
    assert any("@" in row[0] for row in before[0]) and len(set(before[1].values())) == 3
    shutil.copy(project.output / "clips.csv", project.folder / "frozen.csv")
    save(project.folder / "audio/a/new.wav", talk(99, seconds=1.5))
    project.configure(corpus={"labels": "frozen.csv"}, seed=5, split={"val_per_class": 7})
    assert "1: not in any list" in project.run("prepare")
    assert outcome() == before


def test_with_no_held_out_set_clips_are_exported_and_training_is_refused(project):
    project.with_corpus(3).configure(split={"val_per_class": 0}, export=["webdataset"], shards=1)
    assert "6 train, 0 val, 0 test" in project.run("export", "report")
    assert "split.val_per_class is 0" in project.refusal()
