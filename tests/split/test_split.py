import random
from collections import Counter

import pytest
from helpers import SHARED, manifest, needs_shared
from hypothesis import given, settings
from hypothesis import strategies as st

from speechmill.config.settings import SplitSettings
from speechmill.corpus.clips import Clip
from speechmill.corpus.recording import Recording
from speechmill.prepare.screen import screen
from speechmill.runtime.errors import SpeechmillError
from speechmill.split.divide import divide


def clip(name, label, speaker="", split="", file=None, sound=None):
    hashes = {"file_hash": file or name, "sound_hash": sound or name}
    return Clip(name, file or name, label=label, speaker=speaker, given_split=split, **hashes)


def corpus(**sizes):
    return [clip(f"{label}{n}", label) for label, size in sizes.items() for n in range(size)]


def split_of(clips, seed=0, **options):
    labels = sorted({c.label for c in clips if c.given_split != "test"})
    return divide(clips, labels, SplitSettings(**options), seed=seed)


def counts(clips):
    return Counter(c.label for c in clips)


def names(clips):
    return {c.clip for c in clips}


def assert_sound(split, clips):
    parts = [split.train, split.val, split.test]
    placed = [c.clip for part in parts for c in part] + [c.clip for c in split.unused]
    assert sorted(placed) == sorted(names(clips))
    for tie in (lambda c: c.speaker, lambda c: c.file, lambda c: c.sound_hash):
        sides = [set(map(tie, part)) - {""} for part in parts]
        assert sum(map(len, sides)) == len(set().union(*sides))
    for part in (split.train, split.val):
        assert (
            len(set(counts(part).values())) == 1
            and counts(part).keys() == counts(split.train).keys()
        )


def test_auto_divides_the_smallest_class_306_to_70():
    split = split_of(corpus(a=376, b=500))
    assert (counts(split.train), counts(split.val)) == ({"a": 306, "b": 306}, {"a": 70, "b": 70})
    assert len(split.unused) == 124


def test_listed_reproduces_the_recipe():
    clips = corpus(a=376, b=380)
    split = split_of(clips, train_per_class=306, val_per_class=70, order="listed")
    assert names(split.train) == names(clips[:306] + clips[376:682])
    assert names(split.val) == names(clips[306:376] + clips[682:752])


def test_all_keeps_every_clip():
    split = split_of(corpus(a=20, b=400), train_per_class="all")
    assert (counts(split.train), split.unused) == ({"a": 16, "b": 360}, [])


def test_the_seed_changes_the_split():
    assert names(split_of(corpus(a=50)).val) != names(split_of(corpus(a=50), seed=1).val)


@pytest.mark.parametrize(
    ("clips", "options", "message"),
    [
        (corpus(big=500, tiny=10), {}, r"490 of 510 clips unused.*tiny \(10 clips\).*: all"),
        (corpus(a=9, b=1), {}, r"too few usable clips.* b \(1\)"),
        (corpus(a=9, b=5), {"train_per_class": 5, "val_per_class": 2}, r" b \(5\)"),
        ([clip(f"{x}{n}", x, x) for x in "ab" for n in range(9)], {}, "split.separate: recordings"),
        ([clip(f"a{n}", "a", file="long") for n in range(9)], {}, "split.separate: clips"),
    ],
)
def test_an_impossible_split_says_what_to_set(clips, options, message):
    with pytest.raises(SpeechmillError, match=message):
        split_of(clips, **options)


def test_one_speaker_a_language_can_be_allowed():
    clips = [clip(f"{x}{n}", x, x) for x in "ab" for n in range(10)]
    assert counts(split_of(clips, separate="recordings").val) == {"a": 2, "b": 2}


def test_whole_speakers_are_fitted_exactly():
    sizes = [7, 5, 5, 4, 9, 9]
    clips = [clip(f"{s}-{n}", "a", f"s{s}") for s, size in enumerate(sizes) for n in range(size)]
    for seed in range(10):
        assert split_of(clips, seed, train_per_class=29, val_per_class=10).unused == []


def test_a_corpus_keeps_its_own_splits_but_not_its_leaks():
    clips = [
        clip(f"{side}{n}", "a", f"{side}{n}", side)
        for side in ("train", "val", "test")
        for n in range(4)
    ]
    leaks = [
        clip("x", "a", "val0", "train"),
        clip("y", "a", "test0", "val"),
        clip("z", "a", sound="test1"),
    ]
    split = split_of(clips + leaks)
    assert [names(split.train), names(split.val), names(split.test)] == [
        names(clips[n : n + 4]) for n in (0, 4, 8)
    ]
    assert names(c for c in split.unused) == names(leaks)


def test_a_test_clip_is_kept_whatever_its_label():
    assert names(split_of([*corpus(a=5), clip("t", "other", split="test")]).test) == {"t"}


def test_the_same_audio_under_two_labels_is_rejected():
    rows = [Recording(name, label, name=name) for name, label in ("xa", "yb", "zb")]
    report = [
        Clip(name, name, recording=name, sound_hash=sound) for name, sound in ("x1", "y1", "z2")
    ]
    screened = screen(rows, [report])
    assert [row.split for row in screened] == ["rejected", "rejected", ""]
    assert screened[0].reason == "the same audio is labelled b in y"


def own_splits(train, val, speakers=10):
    """A class's own training clips, dealt among some speakers, and its own validation clips."""
    return [
        clip(f"{label}{side}{n}", label, f"{label}{side}{n % speakers}", side)
        for side, sizes in (("train", train), ("val", val))
        for label, size in sizes.items()
        for n in range(size)
    ]


@pytest.mark.parametrize(
    ("train", "val", "options", "each", "topped_up"),
    [
        ({"a": 30, "b": 30}, {"a": 1, "b": 10}, {}, 6, ["a"]),
        ({"a": 900, "b": 900}, {"a": 4, "b": 0}, {}, 70, ["a", "b"]),
        ({"a": 900, "b": 900}, {"a": 50, "b": 0}, {}, 50, ["b"]),
        ({"a": 80, "b": 80}, {"a": 10, "b": 10}, {}, 10, []),
        ({"a": 80, "b": 80}, {"a": 10, "b": 30}, {"val_per_class": 20}, 20, ["a"]),
    ],
)
def test_own_validation_that_is_too_small_is_topped_up(train, val, options, each, topped_up):
    split = split_of(clips := own_splits(train, val), **options)
    assert_sound(split, clips)
    assert (counts(split.val), split.topped_up) == ({"a": each, "b": each}, topped_up)
    own = {c.clip for c in clips if c.given_split == "val"}
    assert not own & names(split.train) and {n for n in own if n[0] == "a"} <= names(split.val)


def test_validation_that_cannot_be_topped_up_is_refused():
    with pytest.raises(SpeechmillError, match=r"too few speakers in a.*val_per_class"):
        split_of(own_splits({"a": 100}, {"a": 1}, speakers=1))


@settings(max_examples=200)
@given(st.integers(0, 10**6), st.integers(1, 5), st.booleans(), st.booleans())
def test_random_corpora_never_leak_and_ignore_row_order(seed, classes, polyglots, own_test):
    rng = random.Random(seed)
    clips = []
    for label in "abcde"[:classes]:
        for number in range(rng.randint(12, 20)):
            speaker = f"{number if polyglots and number < 4 else label + str(number)}"
            side = "test" if own_test and number == 0 else ""
            for take in range(rng.randint(1, 4)):
                name = f"{label}{number}.{take}"
                twin = rng.choice(clips) if clips and rng.random() < 0.05 else None
                sound = twin.sound_hash if twin and twin.label == label else None
                known = speaker if rng.random() < 0.9 else ""
                clips.append(
                    clip(name, label, known, side, f"{label}{number}.{take // 2}.wav", sound)
                )
    split = split_of(clips)
    assert_sound(split, clips)
    rng.shuffle(clips)
    assert split_of(clips) == split


@needs_shared
def test_real_speakers_stay_on_one_side():
    languages = SHARED / "data/languages"
    rows = manifest(languages / "trainingdata", labels=languages / "withSpeakers.csv")
    clips = [clip(row.name, row.label, row.speaker) for row in rows]
    assert_sound(split := split_of(clips), clips)
    assert (len(split.train), len(split.val)) == (12 * 35, 12 * 8)
