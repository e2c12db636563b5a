"""Noises and rooms: which are held out, the fixed mixtures, and those that training makes."""

from itertools import islice

import numpy as np
import pytest
from helpers import init, save, speech, write
from hypothesis import given
from hypothesis import strategies as st

from speechmill.audio.mix import measured_snr
from speechmill.audio.rooms import in_room, trimmed_response
from speechmill.config.loading import load_config
from speechmill.config.models.phasen import PhasenSettings
from speechmill.config.settings import AudioSettings, Frontend, Mixing, PairSplitSettings
from speechmill.corpus.clips import Segment, Sound, Utterance
from speechmill.networks.recipes import recipe_for
from speechmill.pairs.divide import divide_pairs
from speechmill.pairs.mixing import Mixer, training_blocks
from speechmill.pairs.reading import read_pairs
from speechmill.pairs.sounds import Lottery, read_sounds
from speechmill.runtime.errors import SpeechmillError, UnusableAudio
from speechmill.runtime.files import write_rows
from speechmill.store.database import write_store
from speechmill.store.noises import block_key
from speechmill.store.waveforms import pair_key, waveform_record
from speechmill.training.batches import draws
from speechmill.training.data import PairData
from speechmill.training.sound_bank import SoundBank

VOICE = speech(0, 1) // 4


def tone(hertz, seconds=1):
    return 3000 * np.sin(2 * np.pi * hertz * np.arange(16_000 * seconds) / 16_000)


def echo(delay=300, late=4000):
    """A room with one early reflection and one late one."""
    response = np.zeros(8000)
    response[[delay, delay + 400, delay + late]] = 20_000, 5000, 10_000
    return response


def sounds_in(folder, mixes_tests=True, **settings):
    roots = {key: str(folder / key) for key in ("noise", "test_noise", "rirs")}
    roots = {key: path for key, path in roots.items() if (folder / key).exists()}
    config = load_config({"enhancement": roots | settings})
    return read_sounds(config.enhancement, 0, "", folder, mixes_tests=mixes_tests), roots, config


def test_whole_files_are_held_out_and_one_more_changes_few_mixtures(tmp_path):
    def mixtures():
        sounds, roots, config = sounds_in(tmp_path)
        mixer = Mixer(sounds, roots, config.mixing)
        return [[mixer.mix(str(n), VOICE, test=test).about for n in range(60)] for test in (0, 1)]

    for number in range(20):
        save(tmp_path / f"noise/{number}.wav", tone(100 + 50 * number))
    train, test = mixtures()
    assert {own["noise"] for own in train}.isdisjoint(own["noise"] for own in test)
    assert len({own["noise"] for own in test}) > 1
    for number in range(20, 24):
        save(tmp_path / f"noise/{number}.wav", tone(100 + 50 * number))
        before, test = test, mixtures()[1]
        assert all(
            new == old or new["noise"] == f"{number}.wav"
            for old, new in zip(before, test, strict=True)
        )


def test_folders_go_whole_and_a_copy_of_a_test_noise_does_not_train(tmp_path):
    for number in range(12):
        save(tmp_path / f"noise/kind{number % 6}/{number}.wav", tone(100 + 50 * number))
    sides = {(sound.file[:5], sound.side) for sound in sounds_in(tmp_path)[0]}
    assert len(sides) == 6 and {side for _, side in sides} == {"train", "test"}
    assert {sound.side for sound in sounds_in(tmp_path, mixes_tests=False)[0]} == {"train"}
    save(tmp_path / "test_noise/copy.wav", tone(100))
    sounds = sounds_in(tmp_path)[0]
    assert [sound.side for sound in sounds] == ["test"] + ["train"] * 11 + ["test"]


@given(st.integers(1, 2**64 - 1))
def test_a_lottery_ranks_every_sound_whatever_their_order(ticket):
    sounds = [Sound("noise", str(n), f"hash{n}", "train") for n in range(7)]
    ranked = list(Lottery(sounds).ranked_by(ticket))
    assert sorted(ranked) == sounds and list(Lottery(sounds[::-1]).ranked_by(ticket)) == ranked


def test_the_target_keeps_the_early_reflections_and_is_not_delayed():
    click = np.zeros(8000)
    click[100] = 1
    heard, target = in_room(click, trimmed_response(echo().astype(np.int16)))
    assert np.flatnonzero(abs(heard) > 1e-3).tolist() == [100, 500, 4100]
    assert np.flatnonzero(abs(target) > 1e-3).tolist() == [100, 500]
    assert np.square(target).sum() == pytest.approx(1)
    with pytest.raises(UnusableAudio, match="too faint"):
        trimmed_response((echo() / 1000).astype(np.int16))


def test_a_mixture_has_the_noise_offset_and_snr_that_it_records(tmp_path):
    hiss = np.random.default_rng(0).normal(0, 1000, 160_000).astype(np.int16)
    save(tmp_path / "noise/hiss.wav", hiss)
    sounds, roots, config = sounds_in(tmp_path, snrs={"min": -5, "max": 20})
    mixtures = [
        Mixer(sounds, roots, config.mixing).mix(str(n), VOICE, test=False) for n in range(9)
    ]
    assert len({about["snr"] for *_, about in mixtures}) > 6
    for noisy, clean, about in mixtures:
        assert measured_snr(noisy, clean) == pytest.approx(float(about["snr"]), abs=0.05)
        start = round(float(about["offset"]) * 16_000)
        assert np.corrcoef((noisy - clean)[:1000], hiss[start : start + 1000])[0, 1] > 0.99
    for snrs, message in [({"min": 9, "max": 0}, "min should be"), ({"low": 0}, "snrs")]:
        with pytest.raises(SpeechmillError, match=message):
            sounds_in(tmp_path, snrs=snrs)


def test_training_has_all_of_a_long_noise_but_the_test_sets_part(tmp_path):
    minutes = np.repeat(np.arange(1, 13), 60 * 16_000)  # each sample tells its minute
    save(tmp_path / "noise/long.wav", 1000 * minutes * np.resize([1, -1], len(minutes)))
    [sound], roots, _ = sounds_in(tmp_path)
    found = {abs(int(block[0])) // 1000 for block in training_blocks(sound, roots, "mean")}
    assert found == {*range(1, 9), 11, 12}


def test_every_example_is_mixed_afresh_by_its_seed_alone(tmp_path):
    for hertz in (2000, 3000, 5000):
        save(tmp_path / f"noise/{hertz}.wav", tone(hertz, 9))
    save(tmp_path / "rirs/hall.wav", echo())
    sounds, roots, config = sounds_in(tmp_path, mixes_tests=False)
    blocks = {sound: list(training_blocks(sound, roots, "mean")) for sound in sounds}
    records = {block_key(s, n): own for s in sounds for n, own in enumerate(blocks[s])}
    records |= {pair_key("a", "dry"): VOICE}  # the stored mixture is not needed
    write_store(tmp_path / "s", ((key, waveform_record(own)) for key, own in records.items()))
    write_rows(tmp_path / "s.csv", Sound, (s._replace(blocks=len(blocks[s])) for s in sounds))
    data = PairData(
        [Segment("train", "a", "0", 0, mixed=1, has_room=1)],
        [tmp_path / "s"],
        Frontend("waveform", AudioSettings(clip_seconds=1)),
        sounds=SoundBank([tmp_path / "s.csv"], [tmp_path / "s"]),
        mixing=Mixing(snrs=(0.0,)),
    )
    task = recipe_for(config.enhancement.model, data)
    examples = [task.example(0, seed) for seed in range(30)]
    added = [np.abs(np.fft.rfft(own["noisy"] - own["clean"])) for own in examples]
    assert {int(spectrum.argmax()) for spectrum in added} == {2000, 3000, 5000}
    has_echo = [spectrum[:1500].sum() > 0.2 * spectrum.max() for spectrum in added]
    assert 15 < sum(has_echo) < 30
    assert np.array_equal(task.example(0, 7)["noisy"], examples[7]["noisy"])
    assert {own[side].dtype for own in examples for side in own} == {np.dtype("float32")}


def test_more_clean_speech_only_trains_and_does_not_crowd_out_the_recorded_pairs(tmp_path):
    names = ["c/a_1", "n/a_1", "c/a_2", "n/a_2", "m/x", "m/test-clean/y"]
    write(tmp_path, {f"{name}.wav": "" for name in names})
    folders = {"clean": "c", "noisy": "n", "more_clean": "m", "noise": "n"}
    section = {key: str(tmp_path / folder) for key, folder in folders.items()}
    pairs = read_pairs(load_config({"enhancement": section}).enhancement).pairs
    assert [pair.name for pair in pairs if pair.unused] == ["y"] and len(pairs) == 4

    def utterances(speakers, **more):
        return [
            Utterance(f"{s}{n}", "", s, "", 64_000, speech_hash=f"{s}{n}", **more)
            for s in speakers
            for n in range(9)
        ]

    given = utterances("a") + utterances("bcdefghij", noise="hum.wav")
    assert [
        pair.speaker for pair in divide_pairs(given, PairSplitSettings(), seed=0).parts["val"]
    ] == ["a"]
    for recorded, mixed, share in [(100, 900, 0.5), (10, 900, 1 / 7), (900, 100, 0.9)]:
        segments = [
            Segment("train", "", "", 0, mixed=int(at < mixed)) for at in range(recorded + mixed)
        ]
        data = PairData(segments, [], Frontend("waveform", AudioSettings()))
        drawn = islice(
            draws(recipe_for(PhasenSettings(preset="light"), data).classes, seed=0), 5000
        )
        assert np.mean([index >= mixed for index, _ in drawn]) == pytest.approx(share, abs=0.02)


def test_noise_that_lies_among_the_rooms_is_no_room_and_test_noise_needs_a_test_set(tmp_path):
    save(tmp_path / "rirs/hall.wav", echo())
    save(tmp_path / "rirs/point/fan.wav", tone(100))
    sounds, *_ = sounds_in(tmp_path, noise=str(tmp_path / "rirs/point"))
    assert [(sound.root, sound.file) for sound in sounds] == [
        ("noise", "fan.wav"),
        ("rirs", "hall.wav"),
    ]
    with pytest.raises(SpeechmillError, match="no clean test speech"):
        sounds_in(tmp_path, mixes_tests=False, test_noise=str(tmp_path / "rirs/point"))


def test_init_finds_the_rooms(tmp_path):
    for number, name in enumerate(["speech/a_1", "speech/b_1", "noise/fan", "rirs/x", "rirs/y"]):
        save(tmp_path / f"c/{name}.wav", speech(number, 3))
    section = init(tmp_path)[1]["enhancement"]
    assert [section[key] for key in ("clean", "noise", "rirs")] == ["c/speech", "c/noise", "c/rirs"]
