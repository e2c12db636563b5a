import json

import numpy as np
import pytest
import soundfile
from helpers import SHARED, jobs_in, needs_shared, rows, save, speech, speechmill
from hypothesis import given
from hypothesis import strategies as st

from speechmill.audio.decode import AudioFile
from speechmill.audio.samples import read_wav
from speechmill.config.settings import PairSplitSettings
from speechmill.corpus.clips import Utterance
from speechmill.evaluation.quality import quality, si_sdr
from speechmill.inference.denoiser import Denoiser
from speechmill.pairs.divide import divide_pairs
from speechmill.pairs.segments import index_segments
from speechmill.runtime.errors import SpeechmillError
from speechmill.store.waveforms import pair_key, read_waveform


def add_noise(samples, seed=0):
    return (samples + np.random.default_rng(seed).normal(0, 800, samples.shape)).astype(np.int16)


@given(st.lists(st.integers(1, 90), max_size=20), st.integers(2, 20))
def test_the_index_follows_the_rule(lengths, size):
    expected = []
    for utterance, length in enumerate(lengths):
        if length >= size:
            starts = [start for start in range(0, length, size) if start + size < length]
            expected += [(utterance, start) for start in [*starts, length - size]]
        elif length >= size / 2:
            expected.append((utterance, 0))
    assert (
        list(zip(*index_segments(lengths, size=size, shortest=-(-size // 2)), strict=True))
        == expected
    )


@needs_shared
def test_voicebank_has_the_published_segments():
    files = SHARED.glob("data/voicebank/clean_testset_wav/*")
    lengths = [len(AudioFile(path, rate=16_000).read(60)) for path in files]
    utterances, _ = index_segments(lengths, size=64_000, shortest=32_000)
    assert (len(utterances), len(lengths) - len(set(utterances))) == (597, 260)


@needs_shared
def test_voicebank_as_distributed_is_prepared(project):
    project.configure(enhancement={"root": str(SHARED / "data/voicebank-48k")})
    assert "6 = 3 train + 1 val + 2 test" in project.run("prepare")


def split(pairs, separate="speakers", **sounds):
    pairs = [pair._replace(speech_hash=sounds.get(pair.clip, pair.clip)) for pair in pairs]
    return divide_pairs(pairs, PairSplitSettings(separate=separate), seed=0)


def pairs_of(speakers, takes=3, side=""):
    return [
        Utterance(f"{s}{n}{side[:1]}", "", s, samples=64_000, given_split=side)
        for s in speakers
        for n in range(takes)
    ]


def test_validation_and_test_speakers_are_held_out():
    result = split(
        pairs_of("abcdefghijklmnopqrstuvwxyzABC") + pairs_of("CD", side="test"), a0="D0t"
    )
    train, val = ({pair.speaker for pair in result.parts[part]} for part in ("train", "val"))
    assert len(val) == 2 and len(train) == 26 and not train & val and "C" not in train | val
    assert {pair.clip for pair in result.parts["unused"]} == {"a0", "C0", "C1", "C2"}


def test_with_one_speaker_utterances_are_held_out_and_it_is_said():
    result = split(pairs_of("a", takes=28))
    assert len(result.parts["val"]) == 2 and "one speaker" in result.notes[0]


def test_a_corpuss_own_validation_pairs_are_kept_apart():
    result = split(pairs_of("abc") + pairs_of("c", side="val"))
    assert {part: {pair.speaker for pair in pairs} for part, pairs in result.parts.items()} == {
        "train": {"a", "b"},
        "val": {"c"},
        "test": set(),
        "unused": {"c"},
    }


def test_training_only_on_test_speakers_has_to_be_asked_for():
    pairs = pairs_of("a", takes=9) + pairs_of("a", side="test")
    with pytest.raises(SpeechmillError, match=r"enhancement\.separate with `separate: recordings`"):
        split(pairs)
    assert len(split(pairs, separate="recordings").parts["train"]) == 8


def test_noisy_scores_need_no_model_and_account_for_every_file(project):
    def pair(name, clean, rate=16_000, noisy=None):
        save(project.folder / f"vb/clean_testset_wav/{name}.wav", clean, rate)
        save(
            project.folder / f"vb/noisy_testset_wav/{name}.wav",
            add_noise(clean) if noisy is None else noisy,
            rate,
        )

    pair("p1_stereo", np.stack([speech(0, 3, 48_000)] * 2, 1), 48_000)
    pair("p1_brief", speech(1, 0.1))
    pair("p1_unequal", speech(2), noisy=speech(2, 1.9))
    save(project.folder / "vb/clean_testset_wav/p1_alone.wav", speech(3))
    printed = project.configure(enhancement={"root": "vb"}, max_rejected=0.5).run("enhance")
    assert not any("train" in job for job in jobs_in(printed))
    assert "1, with 1 short utterances left out" in printed and "PESQ (wide band)" in printed

    assert {
        row["file"]: row["reason"].split(":")[0] for row in rows(project.output / "rejected.csv")
    } == {
        "p1_alone.wav": "unpaired",
        "p1_unequal.wav": "unequal length",
    }
    assert (
        len(read_waveform(project.output / "lmdb/pairs/000", pair_key("p1_stereo", "noisy")))
        == 48_000
    )
    means = json.loads((project.output / "enhancement/noisy.json").read_text())
    brief, stereo = rows(project.output / "enhancement/scores.csv")
    assert (brief["noisy_pesq"], means["unscored"]["pesq"], means["pesq_band"]) == ("", 1, "wide")
    assert means["pesq"] == float(stereo["noisy_pesq"]) > 1


def test_enhance_writes_whole_utterances_and_scores_them_beside_the_noisy(finished):
    folder = finished.output / "enhancement"
    assert {path.stem: len(read_wav(path)) for path in folder.glob("enhanced/*/*.wav")} == {
        "c_4": 24_000,
        "c_5": 24_000,
    }
    assert all(row["noisy_covl"] and row["enhanced_covl"] for row in rows(folder / "scores.csv"))
    sides = {(row["split"], row["clip"][0]) for row in rows(folder / "segments.csv")}
    assert len(sides) == 3 and ("test", "c") in sides


def test_measures_on_cases_that_can_be_worked_out():
    clean = speech(0, 3)
    perfect = quality(clean, clean)
    assert [perfect[name] for name in ("ssnr", "csig", "cbak", "covl")] == [35, 5, 5, 5]
    assert perfect["pesq"] > 4.6 and perfect["stoi"] == pytest.approx(1)
    even = clean // 2 * 2
    assert quality(even, even // 2)["ssnr"] == pytest.approx(6.0206, abs=1e-3)
    angle = np.arange(1000) * 2 * np.pi / 100
    assert si_sdr(np.sin(angle), 3 * np.sin(angle) + 0.3 * np.cos(angle)) == pytest.approx(20)
    assert quality(clean, np.zeros_like(clean))["pesq"] is None


def test_denoise_takes_any_rate_keeps_durations_and_outlasts_a_bad_file(finished, tmp_path):
    model = finished.output / "models/phasen/model.pt"
    save(tmp_path / "in/sub/long.wav", np.stack([speech(0, 17.5, 8000)] * 2, 1), 8000)
    save(tmp_path / "in/short.wav", speech(1, 0.01, 48_000), 48_000)
    (tmp_path / "in/bad.mp3").write_text("no")
    done = speechmill("denoise", model, tmp_path / "in", tmp_path / "out")
    assert done.returncode == 1 and "bad.mp3: undecodable" in done.stderr
    written = {path.name: len(read_wav(path)) for path in tmp_path.glob("out/**/*.wav")}
    assert written == {"long.wav": 280_000, "short.wav": 160}
    assert (
        "is an input"
        in speechmill("denoise", model, tmp_path / "in/short.wav", tmp_path / "in").stderr
    )


def test_denoise_replaces_only_what_it_wrote(finished, tmp_path):
    def denoise(*places):
        return speechmill(
            "denoise", finished.output / "models/phasen/model.pt", *places, cwd=tmp_path
        )

    names = [
        "in/a.wav",
        "in/a.mp3",
        "in/a.mp3.wav",
        "in/A.WAV",
        "p/x.wav",
        "p/day2/x.wav",
        "mine.wav",
    ]
    originals = {
        name: save(tmp_path / name, speech(n, 0.3)).read_bytes() for n, name in enumerate(names)
    }
    for places in (["in/a.mp3", "in"], ["p", "p/day2"], ["in/a.wav", "mine.wav"]):
        assert "choose another place" in denoise(*places).stderr
    assert "Wrote 4 of 4" in denoise("in", "in/out").stdout
    assert "Wrote 4 of 4" in denoise("in", "in/out").stdout
    assert len({read_wav(path).tobytes() for path in tmp_path.glob("in/out/*")}) == 4
    edited = bytearray((tmp_path / "in/out/a.wav").read_bytes())
    edited[100] ^= 1
    (tmp_path / "in/out/a.wav").write_bytes(edited)
    assert "did not make it" in denoise("in/a.wav", "in/out").stderr
    assert {name: (tmp_path / name).read_bytes() for name in names} == originals


@pytest.mark.parametrize(("kind", "scale"), [("f4", 32_768), ("f8", 32_768), ("f4", 1), ("i8", 1)])
def test_the_denoiser_takes_floats_as_well_as_integers(finished, kind, scale):
    denoiser, noisy = Denoiser(finished.output / "models/phasen/model.pt"), add_noise(speech(0))
    expected = np.concatenate([*denoiser.denoise([noisy])])
    for blocks in ([(noisy / scale).astype(kind)], (noisy / scale).astype(kind)):
        result = np.concatenate([*denoiser.denoise(blocks)])
        assert result.dtype.kind == kind[0] and expected.std() > 100
        assert np.std(result * scale - expected) < 0.02 * expected.std()


@pytest.mark.parametrize("length", [128_000, 128_001, 240_000, 300_123])
def test_chunks_join_without_seams(finished, length):
    """Even if the network were to treat every chunk differently, and garble each one's edges."""
    denoiser, gains = Denoiser(finished.output / "models/phasen/model.pt"), iter([0.5, 1, 0.25])

    def uneven(waves):
        result = waves * next(gains)
        result[:, :100] = result[:, -100:] = 0
        return result

    denoiser.enhancer.network.enhance = uneven
    joined = np.concatenate(
        list(denoiser.denoise(np.array_split(np.full(length, 20_000, np.int16), 9)))
    )
    assert len(joined) == length and np.abs(np.diff(joined[100:-100])).max() <= 3


@pytest.mark.parametrize("rate", [8000, 22_050, 44_100, 48_000])
def test_any_rate_comes_back_whole_with_its_upper_band_turned_down_alike(finished, rate):
    denoiser = Denoiser(finished.output / "models/phasen/model.pt")
    denoiser.enhancer.network.enhance = lambda waves: waves / 2
    hiss = np.random.default_rng(0).normal(0, 0.1, 9 * rate + 17)
    result = np.concatenate([*denoiser.denoise(hiss, rate)])
    assert result.shape == hiss.shape and np.abs(result - hiss / 2).max() < 0.002


def test_denoise_keeps_the_rate_and_the_channels_when_asked(finished, tmp_path):
    def denoised(source, *flags):
        model = finished.output / "models/phasen/model.pt"
        assert speechmill("denoise", model, source, tmp_path / "out.wav", *flags).returncode == 0
        return soundfile.read(tmp_path / "out.wav", dtype="int16")

    voice = speech(0, 1, 44_100)
    source = save(tmp_path / "in.wav", np.stack([0 * voice, voice, voice // 4], 1), 44_100)
    samples, rate = denoised(source, "--keep-rate", "--keep-channels")
    assert (samples.shape, rate) == ((44_100, 3), 44_100) and not samples[:, 0].any()
    assert samples[:, 1].std() == pytest.approx(4 * samples[:, 2].std(), rel=0.05)
    samples, rate = denoised(source, "--keep-channels")
    assert (samples.shape, rate) == ((16_000, 3), 16_000)


def test_a_limit_keeps_that_much_of_what_was_removed(finished):
    model = finished.output / "models/phasen/model.pt"
    denoiser, hiss = Denoiser(model, limit_db=20), np.random.default_rng(0).normal(0, 0.1, 200_000)
    denoiser.enhancer.network.enhance = lambda waves: waves * 0
    assert np.concatenate([*denoiser.denoise(hiss)]) == pytest.approx(hiss / 10, abs=1e-6)
    with pytest.raises(SpeechmillError, match="0 dB or more"):
        Denoiser(model, limit_db=-6)


def test_denoise_keeps_the_depth_of_its_input(finished, tmp_path):
    faint = (
        np.stack([speech(0, 0.501, 48_000)] * 2, 1) / 2**27
    )  # 16 bits would hold only steps of it
    kinds = {"a.wav": "PCM_24", "b.flac": "PCM_24", "c.wav": "FLOAT", "d.wav": "PCM_32"}
    (tmp_path / "in").mkdir()
    for name, kind in (kinds | {"e.wav": "PCM_16"}).items():
        soundfile.write(tmp_path / "in" / name, faint, 48_000, kind)
    model = finished.output / "models/phasen/model.pt"
    speechmill("denoise", model, tmp_path / "in", tmp_path / "out", "--keep-rate", "--limit", 0)
    assert soundfile.info(tmp_path / "out/e.wav").subtype == "PCM_16"
    for name, kind in kinds.items():
        written = (tmp_path / "out" / name).with_suffix(".wav")
        assert soundfile.info(written).subtype == kind
        assert soundfile.read(written)[0] == pytest.approx(faint[:, 0], abs=2**-22)
