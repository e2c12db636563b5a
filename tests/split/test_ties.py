"""Copies and sources that no table names stay on one side of the split."""

import json
from collections import Counter, defaultdict
from functools import cache

import numpy as np
import pytest
from helpers import SHARED, ffmpeg, needs, needs_shared, rows, save
from voices import RATE, talk

from speechmill.audio.decode import AudioFile
from speechmill.audio.timbre import SIZE, timbre_of
from speechmill.config.settings import SplitSettings
from speechmill.corpus.clips import Clip, Copy
from speechmill.corpus.recording import Recording
from speechmill.prepare.screen import screen
from speechmill.prepare.traits import Timbres, traits_of, write_traits
from speechmill.runtime.errors import DamagedFile
from speechmill.split import sources
from speechmill.split.copies import find_copies
from speechmill.split.divide import divide
from speechmill.split.leak import measure_channel, measure_voices
from speechmill.split.ties import Inferred

CHANGES = {
    "mp3": ["-b:a", "32k"],
    "opus": ["-b:a", "24k"],
    "phone.wav": ["-ar", "8000", "-c:a", "pcm_mulaw"],
    "quiet.wav": ["-af", "volume=-12dB"],
    "trimmed.mp3": ["-ss", "1.237", "-t", "3.1", "-b:a", "32k"],
}


def copies_among(files, folder):
    """In two shards and an empty one."""
    traits = [
        traits_of(f.name, np.concatenate([*(own := AudioFile(f, rate=0))]), own.rate) for f in files
    ]
    for name, own in (("a", traits[::2]), ("b", []), ("c", traits[1::2])):
        write_traits(folder / f"{name}.npz", own)
    return find_copies(sorted(folder.glob("*.npz"))).copies


@needs("ffmpeg")
def test_changed_copies_are_found_and_other_words_of_the_voice_are_not(tmp_path):
    files = [save(tmp_path / f"{number}.wav", talk(number, voice=0)) for number in range(30)]
    for original, (ending, options) in zip(files[:10], [*CHANGES.items()] * 2, strict=True):
        ffmpeg("-i", original, *options, copy := original.with_suffix(f".{ending}"))
        files.append(copy)
    found = copies_among(files, tmp_path)
    pairs = {tuple(sorted([a.name, b.name])) for a, b in zip(files[:10], files[30:], strict=True)}
    assert {copy[:2] for copy in found} == pairs
    assert min(copy.share for copy in found) > 0.95


def test_overlapping_clips_are_found_with_what_they_share(tmp_path):
    whole = talk(0, seconds=20)
    spans = {"a": (0, 8), "b": (5.003, 13), "c": (13, 20), "scrap": (3, 3.2)}
    files = [
        save(tmp_path / n, whole[int(a * RATE) : int(b * RATE)]) for n, (a, b) in spans.items()
    ]
    [copy] = copies_among(files, tmp_path)
    assert copy[:2] == ("a", "b") and copy.seconds == pytest.approx(3, abs=0.05)
    (tmp_path / "a.npz").write_bytes(b"PK")
    with pytest.raises(DamagedFile, match=r"a\.npz"):
        find_copies([tmp_path / "a.npz"])


def shared_by(sounds, folder):
    traits = [traits_of(name, samples, RATE) for name, samples in sounds.items()]
    write_traits(folder / "traits.npz", traits)
    return find_copies([folder / "traits.npz"])


@pytest.mark.parametrize("where", ["start", "end", "anywhere"])
def test_a_stretch_that_many_recordings_share_ties_nothing_but_copies_stay_tied(tmp_path, where):
    jingle, sounds = talk(99, seconds=4), {}
    for number in range(8):
        own = talk(number, seconds=6)
        at = {"start": 0, "end": len(own), "anywhere": number * len(own) // 7}[where]
        sounds[str(number)] = np.concatenate([own[:at], jingle, own[at:]])
    shared = shared_by(sounds | {"0 again": sounds["0"] // 2, "jingle": jingle}, tmp_path)
    assert [copy[:2] for copy in shared.copies] == [("0", "0 again")]
    assert shared.common == ["jingle"]


def test_many_copies_of_a_recording_or_of_a_piece_are_no_jingle(tmp_path):
    whole = talk(0, seconds=10)
    sounds = {f"copy{n}": talk(1) // (n + 1) for n in range(8)} | {"whole": whole}
    sounds |= {f"piece{n}": whole[RATE : 4 * RATE] // (n + 1) for n in range(8)}
    shared = shared_by(sounds, tmp_path)
    assert {name for copy in shared.copies for name in copy[:2]} == sounds.keys()
    assert shared.common == []


def test_the_share_is_the_stretch_that_agrees(tmp_path):
    opening = talk(9, seconds=4)
    sounds = {str(n): np.concatenate([opening, talk(n, seconds=6)]) for n in range(2)}
    [copy] = shared_by(sounds, tmp_path).copies
    assert copy.share == pytest.approx(0.4, abs=0.06)


def test_a_jingle_that_is_a_clip_of_its_own_is_unused_and_costs_no_recording(tmp_path):
    sounds = {f"{n}@2": talk(n) for n in range(6)} | {str(n): talk(99) for n in range(6)}
    shared = shared_by(sounds, tmp_path)
    listed = [Recording(n, "ab"[int(n) % 2], "", "test" * (n == "0"), name=n) for n in "012345"]
    report = [
        Clip(name, name[0], recording=name[0], sound_hash=name if "@" in name else "jingle")
        for name in sorted(sounds)
    ]
    result = screen(listed, [report], shared.copies, common=shared.common)
    fates = {clip.clip: clip.split for clip in result if clip.split or clip.copy_of}
    assert fates == dict.fromkeys("12345", "unused") and len(result) == 12


def test_a_run_uses_and_splits_recordings_with_one_announcement(project):
    for number in range(16):
        samples = np.concatenate([talk(99, seconds=3), talk(number, seconds=4)])
        save(project.folder / f"audio/{'ab'[number % 2]}/{number}.wav", samples)
    project.configure(corpus={"audio": "audio"}, train=["tdnn"], split={"train_per_class": "all"})
    assert " 0 rejected" in project.run("prepare")
    clips = rows(project.output / "clips.csv")
    assert {row["copy_of"] for row in clips} == {""} and "val" in {row["split"] for row in clips}


def test_steady_sounds_are_not_copies_of_each_other(tmp_path):
    time, rng = np.arange(4 * RATE) / RATE, np.random.default_rng(0)
    waves = [5000 * np.sin(2 * np.pi * 440 * time) + rng.normal(0, 50, len(time)) for _ in "abc"]
    waves += [rng.normal(0, 2000, len(time)) for _ in "abc"]
    assert (
        copies_among([save(tmp_path / f"{n}.wav", w) for n, w in enumerate(waves)], tmp_path) == []
    )


@needs_shared
def test_two_speakers_reading_the_same_sentences_are_not_copies(tmp_path):
    folder = SHARED / "data/voicebank/clean_testset_wav"
    assert copies_among(sorted(folder.glob("p*_0[0-3]*")), tmp_path) == []


def test_a_copy_under_another_label_is_rejected_but_a_shared_jingle_only_ties():
    labels = {"a": "x", "b": "y", "c": "x", "d": "y", "long": "x", "e": "y"}
    listed = [Recording(name, label, name=name) for name, label in labels.items()]
    names = [*labels, "long@2", "long@3"]
    report = [Clip(n, n, recording=n.partition("@")[0], sound_hash=n) for n in names]
    copies = [Copy("a", "b", 8, 0.8), Copy("c", "d", 2, 0.2), Copy("e", "long@2", 9, 0.9)]
    result = {clip.clip: clip for clip in screen(listed, [report], copies)}
    fates = {name: clip.split for name, clip in result.items() if clip.split}
    assert fates == {"a": "rejected", "b": "rejected", "e": "rejected", "long@2": "unused"}
    assert result["a"].reason == "the same audio is labelled y in b"
    assert result["c"].copy_of == result["d"].copy_of == "c"


@cache
def timbre(seed, voice):
    return timbre_of(talk(seed, voice), RATE)


def spoken_by(voices, **facts):
    """Clips named `<voice>-<number>`, for each label's voices, and their timbres."""
    said = [(label, voice) for label, own in voices.items() for voice in own]
    clips = [
        Clip(name := f"{voice}-{at}", name, 0, 5, label, file_hash=name, sound_hash=name, **facts)
        for at, (label, voice) in enumerate(said)
    ]
    values = np.array([timbre(at, voice) for at, (_, voice) in enumerate(said)])
    return clips, Timbres([clip.clip for clip in clips], values)


def split_of(clips, timbres, seed=0, **options):
    labels = sorted({clip.label for clip in clips})
    return divide(clips, labels, SplitSettings(**options), seed=seed, timbres=timbres)


def voices_on_both_sides(split):
    train, val = ({clip.clip.split("-")[0] for clip in part} for part in (split.train, split.val))
    return train & val


def leak_of(split, timbres):
    clips = [c._replace(split=part) for part in ("train", "val") for c in getattr(split, part)]
    return measure_voices(clips, timbres)["val"], measure_channel(clips, timbres)


MANY = {label: [*range(10 * at, 10 * at + 10)] * 4 for at, label in enumerate("abc")}


@pytest.mark.parametrize("seed", range(4))
def test_unnamed_voices_stay_on_one_side_and_counts_stay_equal(seed):
    clips, timbres = spoken_by(MANY)
    split = split_of(clips, timbres, seed)
    assert voices_on_both_sides(split) == set() and split.one_source == []
    for part in (split.train, split.val):
        assert len(set(Counter(clip.label for clip in part).values())) == 1
    assert len(split.train) + len(split.val) > 0.8 * len(clips)
    assert {clip.tied_by for clip in split.val} == {"source"}
    assert split_of(clips[::-1], timbres, seed) == split
    fewer = split_of(clips[1:], timbres, seed)
    assert len({c.clip for c in fewer.val} - {c.clip for c in split.val}) <= 8


def test_the_meter_hears_the_leak_that_the_ties_remove():
    clips, timbres = spoken_by(MANY)
    leaky = split_of(clips, timbres, separate="recordings")
    assert len(voices_on_both_sides(leaky)) > 8
    voices, channel = leak_of(leaky, timbres)
    assert voices["high"] and voices["matched"] > 0.8
    assert channel == {"clips": 21, "accuracy": 1, "chance": 1 / 3, "high": True}
    assert not any(reading["high"] for reading in leak_of(split_of(clips, timbres), timbres))


def test_named_speakers_are_believed_and_the_recipes_split_is_untouched():
    clips, timbres = spoken_by(MANY)
    named = [clip._replace(speaker=f"s{at // 2}") for at, clip in enumerate(clips)]
    assert split_of(named, timbres) == split_of(named, None)
    recipe = split_of(
        clips, timbres, order="listed", separate="clips", train_per_class=30, val_per_class=10
    )
    assert [c.clip for c in recipe.val] == [c.clip for at, c in enumerate(clips) if at % 40 >= 30]


def test_folders_that_are_topics_in_one_voice_are_one_source():
    clips, timbres = spoken_by(MANY, speaker_guessed=1)
    clips = [
        c._replace(speaker=f"{c.clip.split('-')[0]} {at % 40 // 20}") for at, c in enumerate(clips)
    ]
    assert all(voices_on_both_sides(split_of(clips, timbres, seed)) == set() for seed in range(4))
    assert any(voices_on_both_sides(split_of(clips, None, seed)) for seed in range(4))


@pytest.mark.parametrize(
    ("voices", "said"),
    [
        ({"a": [0] * 20, "b": [0] * 20}, ["a", "b"]),
        ({"a": [0] * 20, "b": [1] * 20}, ["a", "b"]),
        ({"a": [0] * 19 + [1], "b": [2, 3, 4, 5, 6] * 4}, ["a"]),
    ],
)
def test_one_voice_is_still_split_and_the_run_says_so(voices, said):
    split = split_of(*spoken_by(voices))
    assert split.one_source == said and Counter(c.label for c in split.val) == {"a": 4, "b": 4}


def test_a_corpus_with_its_own_validation_set_keeps_it():
    clips, timbres = spoken_by({"a": [0] * 20, "b": [1] * 20})
    clips = [c._replace(given_split="train" if at % 4 else "val") for at, c in enumerate(clips)]
    assert split_of(clips, timbres) == split_of(clips, None)


def test_a_chain_of_overlaps_does_not_make_a_split_impossible():
    clips, timbres = spoken_by(MANY)
    clips = [clip._replace(copy_of="0-0" if clip.label == "a" else "") for clip in clips]
    split = split_of(clips, timbres)
    assert split.one_source == ["a"] and len(split.val) == 21
    assert all(int(voice) < 10 for voice in voices_on_both_sides(split))


def test_copies_stay_tied_when_sources_have_to_give_way():
    clips, _ = spoken_by(MANY)
    clips = [clip._replace(copy_of="0-0") if at < 2 else clip for at, clip in enumerate(clips)]
    ties = Inferred({clip.clip: "one" for clip in clips})
    looser = ties.loosened({"a": clips[:40]})
    assert (len(looser.sources), looser.untied, looser.one_source) == (80, set(), {"a"})
    loosest = looser.loosened({"a": clips[:40]})
    assert loosest.untied == {"0-0", "1-1"} and loosest.loosened({"a": clips[:40]}) is None


def test_a_class_of_many_blocks_is_clustered_nearly_as_one_would_be(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK", 200)
    monkeypatch.setattr(sources, "LEAF", 100)
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(300), 5)
    points = rng.normal(size=(300, SIZE))[truth] + rng.normal(0, 0.4, (len(truth), SIZE))
    units = sources.directions(points.astype("f4"), np.zeros(SIZE, "f4"))
    found = sources.clusterings(units, list(map(str, range(len(truth)))))[-1]
    assert len(set(zip(found, truth, strict=True))) == len(set(found)) < 1.1 * 300


@needs("ffmpeg")
def test_a_run_ties_copies_and_voices_and_says_why(project):
    table, folder = {}, project.folder
    for number in range(48):
        voice = number // 3
        save(folder / f"audio/{number}.wav", talk(number, voice))
        table[f"{number}.wav"] = "ab"[voice % 2]
    (folder / "test").mkdir()
    ffmpeg("-i", folder / "audio/0.wav", *CHANGES["trimmed.mp3"], folder / "test/t.mp3")
    ffmpeg("-i", folder / "audio/3.wav", folder / "audio/wrong.opus")
    ffmpeg("-i", folder / "audio/6.wav", folder / "audio/again.mp3")
    project.write_labels(table | {"wrong.opus": "a", "again.mp3": "a"})
    project.configure(corpus={"audio": "audio", "labels": "labels.csv", "test_audio": "test"})
    printed = project.configure(train=["tdnn"], split={"train_per_class": "all"}).run("report")

    clips = {row["clip"]: row for row in rows(project.output / "clips.csv")}
    assert [clips["0"][key] for key in ("split", "group", "tied_by")] == ["unused", "0", "copy"]
    assert clips["again"]["tied_by"] == "copy source" and clips["7"]["tied_by"] == "source"
    assert {row["file"] for row in rows(project.output / "rejected.csv")} == {
        "3.wav",
        "wrong.opus",
    }
    sides = defaultdict(set)
    for name, row in clips.items():
        number = int({"again": "6", "t": "0"}.get(name, name))
        sides[number // 3].add(row["split"])
    assert not any({"train", "val"} <= own for own in sides.values())
    leak = json.loads((project.output / "audit.json").read_text())["leak"]
    assert f"alone gets {leak['accuracy']:.1%} on validation; chance is 50.0%" in printed
    assert "Leak meter" in (project.output / "report.html").read_text()

    assert "rule waveforms" not in project.configure(split={"separate": "clips"}).run("prepare")
    assert rows(project.output / "rejected.csv") == []
