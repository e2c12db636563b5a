"""Speakers and variants that only the names give stay on one side of the split."""

import json
from functools import cache

import numpy as np
import pytest
from helpers import SHARED, manifest, needs_shared, rows, save, write
from voices import RATE, talk

from speechmill.audio.decode import AudioFile
from speechmill.audio.timbre import SIZE, timbre_of
from speechmill.config.settings import SplitSettings
from speechmill.corpus.clips import Clip
from speechmill.corpus.recording import Recording
from speechmill.corpus.suffixes import stem
from speechmill.prepare.screen import screen
from speechmill.prepare.traits import Timbres
from speechmill.prepare.variants import variants
from speechmill.split.small_classes import divide_classes

VOICES, TAKES = 8, 8


@cache
def timbre(voice, take):
    return timbre_of(talk(voice * TAKES + take, voice, seconds=2), RATE)


def clips_of(files, labels, seconds=2):
    names = [f"{stem(file)}~{at}" for at, file in enumerate(files)]
    return [
        Clip(name, file, 0, seconds, label, recording=name, file_hash=name, sound_hash=name)
        for name, file, label in zip(names, files, labels, strict=True)
    ]


def corpus(path, label=lambda voice, take: "ab"[take % 2]):
    """Clips whose files are named by a template, their timbres, and each one's true voice."""
    said = [(voice, take) for voice in range(VOICES) for take in range(TAKES)]
    numbers = np.random.default_rng(0).permutation(len(said))
    files = [
        path.format(v=voice, t=take, n=number, sex="fm"[voice % 2], session=take // 4) + ".wav"
        for (voice, take), number in zip(said, numbers, strict=True)
    ]
    clips = clips_of(files, [label(*own) for own in said])
    names = [clip.clip for clip in clips]
    timbres = Timbres(names, np.array([timbre(*own) for own in said]))
    return clips, timbres, {name: voice for name, (voice, _) in zip(names, said, strict=True)}


def split_of(clips, timbres, seed=0, **options):
    settings = SplitSettings(train_per_class="all", **options)
    return divide_classes(clips, settings, "auto", seed=seed, timbres=timbres)


def shared(split, truth, side="val"):
    return {truth[c.clip] for c in split.train} & {truth[c.clip] for c in getattr(split, side)}


@pytest.mark.parametrize(
    ("path", "part"),
    [
        ("{t}_s{v}_{n}", "word 2 of the name"),
        ("{v:02}a{t:02}Fa", "run 1 of the name"),
        ("Actor {v}/{n}", "folder 1 of the path"),
        ("{t}{v:02}{n:02}", "characters 2 to 3 of the name"),
        ("{sex}-{n}-{v}", "word 3 of the name"),
        ("{v}-{v}{session}-{n}", "word 1 of the name"),
    ],
)
def test_the_part_that_goes_with_the_voice_is_the_speaker(path, part):
    clips, timbres, truth = corpus(path)
    for seed in range(3):
        split = split_of(clips, timbres, seed)
        assert str(split.voices.parts[-1]) == part and split.one_source == []
        assert len({clip.speaker for clip in split.train + split.val + split.unused}) == VOICES
        assert shared(split, truth) == set()
    assert split_of(clips[::-1], timbres, seed).val == split.val
    assert shared(split_of(clips, timbres, separate="recordings"), truth)


def test_sessions_that_sound_apart_are_joined_by_their_speaker():
    clips, timbres, truth = corpus("{v}-{v}{session}-{n}")
    rooms = np.random.default_rng(0).normal(0, 3, (len(clips) // 4, SIZE)).repeat(4, 0)
    split = split_of(clips, Timbres([clip.clip for clip in clips], timbres.of(clips) + rooms))
    assert list(map(str, split.voices.parts)) == ["word 2 of the name", "word 1 of the name"]
    assert shared(split, truth) == set()


@pytest.mark.parametrize("path", ["{n}", "take{t}_{n}", "{sex}/{sex}_{n}"])
def test_neither_a_number_nor_the_label_is_a_speaker(path):
    clips, timbres, _ = corpus(path, label=lambda voice, take: "fm"[voice % 2])
    assert split_of(clips, timbres).voices.speakers == {}


@pytest.mark.parametrize("name", ["{:05}", "clip{}_a", "de_{:04}"])
def test_a_running_number_is_no_speaker_although_voices_follow_each_other(name):
    rng, voices = np.random.default_rng(0), np.repeat(np.arange(200), 3)
    files = [name.format(1000 + at) + ".wav" for at in range(len(voices))]
    clips = clips_of(files, ["ab"[voice % 2] for voice in voices], seconds=10)
    values = rng.normal(0, 4, (200, SIZE))[voices] + rng.normal(0, 2, (len(clips), SIZE))
    assert split_of(clips, Timbres([clip.clip for clip in clips], values)).voices.speakers == {}


def test_speakers_that_the_corpus_names_are_believed():
    clips, timbres, _ = corpus("{v}_{n}")
    named = [clip._replace(speaker=f"s{at % 5}") for at, clip in enumerate(clips)]
    assert split_of(named, timbres) == split_of(named, None)


def test_folders_that_cut_across_the_voices_are_topics():
    clips, timbres, truth = corpus("topic{t}/{v}_{n}")
    clips = [clip._replace(speaker=clip.file[:6], speaker_guessed=1) for clip in clips]
    assert shared(split_of(clips, timbres), truth) == set()


def test_a_class_of_one_voice_gives_way_alone():
    clips, timbres, truth = corpus("{v}_{n}", label=lambda voice, take: "abbbcccc"[voice])
    split = split_of(clips, timbres)
    assert shared(split, truth) == {0} and split.one_source == ["a"] and not split.set_aside


def test_a_test_speaker_trains_only_if_nobody_else_could():
    clips, timbres, truth = corpus("{v}_{n}")
    for tested, left in ((range(2), set()), (range(VOICES), set(range(VOICES)))):
        own = [
            clip._replace(given_split="test" if truth[clip.clip] in tested and at % 8 < 2 else "")
            for at, clip in enumerate(clips)
        ]
        split = split_of(own, timbres)
        assert shared(split, truth, "test") == left - {truth[clip.clip] for clip in split.val}
        assert shared(split, truth) == set()


def test_a_test_set_with_names_of_its_own_is_not_one_speaker():
    clips, timbres, truth = corpus("{v}_{n}")
    for at, clip in enumerate(clips):
        if truth[clip.clip] < 2:
            clips[at] = clip._replace(recording=f"test_{at}", given_split="test")
    split = split_of(clips, timbres)
    assert all(clip.speaker for clip in split.train) and not any(c.speaker for c in split.test)


def test_a_large_corpus_is_judged_by_a_sample():
    rng, voices = np.random.default_rng(0), np.repeat(np.arange(1000), 10)
    files = [f"{voice:04}/{at}.wav" for at, voice in enumerate(voices)]
    clips = clips_of(files, ["ab"[voice % 2] for voice in voices], seconds=10)
    values = rng.normal(0, 4, (1000, SIZE))[voices] + rng.normal(0, 2, (len(clips), SIZE))
    split = split_of(clips, Timbres([clip.clip for clip in clips], values))
    assert len({clip.speaker for clip in split.train + split.val + split.unused}) == 1000


@needs_shared
@pytest.mark.parametrize(("name", "word"), [("digits", 1), ("acted", 0)])
def test_real_speakers_in_file_names(name, word):
    paths = sorted((root := SHARED / "data" / name).glob("*/*.flac"))
    clips = clips_of([str(p.relative_to(root)) for p in paths], [p.parent.name for p in paths])
    sounds = [AudioFile(path, rate=RATE).read(10) for path in paths]
    clips = [c._replace(seconds=len(s) / RATE) for c, s in zip(clips, sounds, strict=True)]
    timbres = Timbres([c.clip for c in clips], np.array([timbre_of(s, RATE) for s in sounds]))
    truth = {clip.clip: clip.clip.split("_")[word] for clip in clips}
    assert shared(split_of(clips, timbres), truth) == set()


def test_a_run_says_where_it_found_the_speakers_and_which_it_could_not_keep_apart(project):
    for voice in range(6):
        for take in range(6):
            file = f"audio/{'train' if take > 1 else 'test'}/{'ab'[take % 2]}/{take}_v{voice}.wav"
            save(project.folder / file, talk(voice * 6 + take, voice, seconds=2))
    printed = project.configure(corpus={"audio": "audio"}, train=["tdnn"]).run("report")
    assert "speakers   6, since word 2 of the name goes with the voice" in printed
    clips = rows(project.output / "clips.csv")
    training = {row["speaker"] for row in clips if row["split"] == "train"}
    assert training and not training & {row["speaker"] for row in clips if row["split"] == "val"}
    summary = json.loads((project.output / "splits/summary.json").read_text())
    assert summary["named_voices"]["shared"] == {"val": 0, "test": 2 * len(training)}
    assert f"SHARED     {2 * len(training)} test clips" in printed
    assert "Shared speakers." in (project.output / "report.html").read_text()


@pytest.mark.parametrize(
    ("names", "tied"),
    [
        ("u1 u1_sp0.9 sp1.1-u1 u2", "u1 u1_sp0.9 sp1.1-u1"),
        ("a-reverb a-babble b_SNR-5dB_aug2 ab", "a-reverb a-babble"),
        ("x_pitch+2 x~0123456789ab y~0123456789ab y~ba9876543210", "x_pitch+2 x~0123456789ab"),
        ("sp01_a sp02_a august_a a noise music", ""),
    ],
)
def test_names_that_differ_only_by_an_augmentation_are_variants(names, tied):
    found = variants(Recording(name, "de", name=name) for name in names.split())
    assert list(found) == ([tied.split()] if tied else [])


def test_kaldis_original_utterance_ties_its_variants(tmp_path):
    tables = {"wav.scp": "a a.wav\nb b.wav\nc c.wav", "utt2lang": "a de\nb de\nc de"}
    write(tmp_path, tables | {"utt2uniq": "a a\nb a\nc c"} | {f"{n}.wav": "" for n in "abc"})
    report = [Clip(name, name, recording=name, sound_hash=name) for name in "abc"]
    assert [clip.copy_of for clip in screen(manifest(tmp_path), [report])] == ["a", "a", ""]


@pytest.mark.filterwarnings("ignore:Gzip JSONL shards")
def test_cuts_of_one_recording_stay_tied_when_they_are_packed(tmp_path):
    lhotse = pytest.importorskip("lhotse")
    cuts = []
    for number in range(4):
        path = save(tmp_path / f"r{number // 2}.wav", talk(number // 2, seconds=2))
        cut = lhotse.Recording.from_file(path).to_cut().truncate(offset=number % 2, duration=1)
        cut.supervisions = [lhotse.SupervisionSegment("s", cut.recording_id, 0, 1, language="de")]
        cuts.append(cut.with_id(str(number)))
    (tmp_path / "shar").mkdir()
    lhotse.CutSet.from_cuts(cuts).to_shar(tmp_path / "shar", {"recording": "wav"})
    assert [row.cut_from for row in manifest(tmp_path / "shar")] == ["r0", "r0", "r1", "r1"]
