"""Voices that only a column, the sound, or a part that `init` has to write down give away."""

import json
from functools import cache

import numpy as np
import pytest
from helpers import init, manifest, offers, rows, save, write
from voices import RATE, talk

from speechmill.audio.timbre import timbre_of
from speechmill.config.settings import PairSplitSettings, SplitSettings
from speechmill.corpus.clips import Clip, Utterance
from speechmill.corpus.propose.pair_names import speakers_past_prefix
from speechmill.corpus.recording import Pair, Recording
from speechmill.pairs.divide import divide_pairs
from speechmill.pairs.voices import with_found_speakers
from speechmill.prepare.clues import Clues
from speechmill.prepare.traits import Timbres
from speechmill.prepare.variants import variants
from speechmill.runtime.errors import Question
from speechmill.split.leak import measure_voices
from speechmill.split.small_classes import divide_classes

VOICES, TAKES = 18, 4
SAID = [(voice, take) for voice in range(VOICES) for take in range(TAKES)]
NAMES = [np.random.default_rng(at).bytes(6).hex() for at in range(len(SAID))]
VOICE_OF = {name: voice for name, (voice, _) in zip(NAMES, SAID, strict=True)}


@cache
def sound(voice, take):
    return talk(voice * TAKES + take, voice, seconds=2)


@cache
def timbres():
    return Timbres(NAMES, np.array([timbre_of(sound(*own), RATE) for own in SAID]))


def bilingual_clips():
    return [
        Clip(name, name, 0, 2, "ab"[take % 2], recording=name, file_hash=name, sound_hash=name)
        for name, (_, take) in zip(NAMES, SAID, strict=True)
    ]


def split_of(clips, seed=0, **clues):
    settings = SplitSettings("all")
    return divide_classes(
        clips, settings, "auto", seed=seed, timbres=timbres(), clues=Clues(**clues)
    )


def voices_in(clips):
    return {VOICE_OF[clip.clip] for clip in clips}


@pytest.mark.parametrize("seed", range(3))
def test_an_unnamed_voice_in_two_classes_stays_on_one_side(seed):
    split = split_of(bilingual_clips(), seed)
    assert voices_in(split.train).isdisjoint(voices_in(split.val))
    assert len(split.train) > 45 and not split.voices.speakers


@pytest.mark.parametrize("side", ["val", "test"])
def test_the_meter_fires_on_a_planted_leak_and_not_on_a_clean_split(side):
    for is_held_out, high in ((lambda v, t: t == 0, True), (lambda v, t: v < 5, False)):
        clips = [
            clip._replace(split=side if is_held_out(*own) else "train")
            for clip, own in zip(bilingual_clips(), SAID, strict=True)
        ]
        reading = measure_voices(clips, timbres())[side]
        assert reading["high"] == high and (reading["matched"] > 0.8) == high


def test_the_column_that_goes_with_the_voice_is_the_speaker_and_another_is_not_asked_about():
    columns = {
        "batch": {name: str(at % 13) for at, name in enumerate(NAMES)},
        "x": {name: f"v{voice}" for name, voice in VOICE_OF.items()},
    }
    split = split_of(bilingual_clips(), columns=columns, doubtful=["batch", "x"])
    assert str(split.voices.parts[0]) == "the column x"
    assert voices_in(split.train).isdisjoint(voices_in(split.val))
    del columns["x"]
    assert split_of(bilingual_clips(), columns=columns, doubtful=["batch"]).voices.speakers == {}


def test_a_column_that_the_sound_cannot_judge_is_asked_about():
    columns = {"who": {name: f"v{voice}" for name, voice in VOICE_OF.items()}}
    with pytest.raises(Question) as question:
        split_of(bilingual_clips()[:11], columns=columns, doubtful=["who"])
    assert offers(question.value) == [{"speaker_column": "who"}, {"ignore_columns": ["who"]}]


def test_each_of_several_corpora_is_judged_by_itself():
    clips = [
        clip._replace(file=f"{corpus}/{folder}/{clip.clip}.wav")
        for clip, (voice, take) in zip(bilingual_clips(), SAID, strict=True)
        for corpus, folder in [("x", f"{voice}/{take}") if voice % 2 else ("y", f"{take}/{voice}")]
    ]
    speakers = split_of(clips, corpora=["x", "y"]).voices.speakers
    assert speakers == {name: f"{'yx'[voice % 2]}/{voice}" for name, voice in VOICE_OF.items()}


@pytest.mark.parametrize(
    ("path", "pattern"),
    [
        ("{label}/{t}_s{v}_{n}", "{label}/{_}_{speaker}_{_}"),
        ("{label}/{v:02}a{n}", r"{label}/{speaker,\d+}{_,.*}"),
        ("{label}/{t}{v:02}{n}", "{label}/{_,.{1}}{speaker,.{2}}{_,.*}"),
        ("{label}/{more}{n}-s{v}", "{label}/{_}-{speaker}"),
    ],
)
def test_init_writes_the_part_that_goes_with_the_voice_into_the_pattern(tmp_path, path, pattern):
    truth = {}
    for (voice, take), name in zip(SAID, NAMES, strict=True):
        more, number = "x-" * (take % 3), int(name, 16)
        file = path.format(label="ab"[take % 2], v=voice, t=take, n=number, more=more) + ".wav"
        save(tmp_path / "c" / file, sound(voice, take))
        truth[file] = voice
    done, config = init(tmp_path)
    assert f"speakers  {VOICES}, since" in done.stdout and config["corpus"]["pattern"] == pattern
    read = {(row.speaker, truth[row.file]) for row in manifest(tmp_path / "c", pattern=pattern)}
    assert len(read) == len({speaker for speaker, _ in read}) == VOICES


def with_table(folder):
    lines = ["file,language,x,batch"]
    for at, ((voice, take), name) in enumerate(zip(SAID, NAMES, strict=True)):
        save(folder / f"c/{name}.wav", sound(voice, take))
        lines.append(f"{name}.wav,{'ab'[take % 2]},v{voice},b{at % 13}")
    write(folder, {"c/labels.csv": "\n".join(lines)})


def test_init_names_the_column_that_goes_with_the_voice(tmp_path):
    with_table(tmp_path)
    assert init(tmp_path)[1]["corpus"]["speaker_column"] == "x"


def test_a_run_finds_that_column_too_unless_it_is_ignored(project):
    with_table(project.folder)
    project.configure(corpus={"audio": "c", "labels": "c/labels.csv"}, train=["tdnn"], shards=1)
    assert f"speakers   {VOICES}, since the column x goes" in project.run("prepare")
    assert all(row["speaker"] == row["x"] for row in rows(project.output / "clips.csv"))
    project.configure(corpus={"ignore_columns": ["x"]}).run("prepare")
    assert json.loads((project.output / "splits/summary.json").read_text())["named_voices"] is None


def test_a_name_that_only_adds_to_another_is_its_variant_unless_they_are_a_series():
    names = ["u1", "u1_slow", "u1 (2)", "u10", "de", *(f"de_{n}" for n in range(30))]
    found = variants(Recording(name, "de", name=name) for name in names)
    assert list(found) == [["u1", "u1_slow", "u1 (2)"]]


@pytest.mark.parametrize(
    ("names", "speakers"),
    [
        ("vctk_p1_01 vctk_p2_01", "p1 p2"),
        ("p1_01 p1_02", "p1 p1"),
        ("reader_1_a reader_1_b", "x x"),
    ],
)
def test_a_prefix_that_all_pairs_share_is_no_speaker(names, speakers):
    guess = "x" if "reader" in names else names.partition("_")[0]
    pairs = [
        Pair(f"{name}.wav", "", "train", guess, speaker_guessed=True) for name in names.split()
    ]
    assert speakers_past_prefix(pairs) == speakers.split()


def test_the_sound_corrects_the_guessed_speakers_of_pairs_but_not_named_ones():
    pairs = [
        Utterance(name, f"{take}/{voice}/{name}.wav", str(take), samples=2 * RATE, speech_hash=name)
        for name, (voice, take) in zip(NAMES, SAID, strict=True)
    ]
    assert with_found_speakers(pairs, timbres()) == (pairs, [])
    found, [note] = with_found_speakers([p._replace(speaker_guessed=1) for p in pairs], timbres())
    assert [pair.speaker for pair in found] == [str(voice) for voice, _ in SAID]
    assert note == f"{VOICES} speakers, since folder 2 of the path goes with the voice"
    # A guessed speaker that the user holds out has every voice, so none is left to train on.
    guessed = [pair._replace(speaker_guessed=1) for pair in pairs]
    found, _ = with_found_speakers(guessed, timbres(), val_speakers=["0"])
    with pytest.raises(Question, match="every training speaker"):
        divide_pairs(found, PairSplitSettings(val_speakers=("0",)), seed=0)
