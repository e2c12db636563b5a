import re
import subprocess
import sys

import numpy as np
import pytest
from helpers import SHARED, ffmpeg, needs, needs_shared, save, speech

from speechmill.audio.clips import cut
from speechmill.audio.decode import AudioFile
from speechmill.audio.measure import describe
from speechmill.audio.mix import as_pair, at_snr
from speechmill.config.settings import AudioSettings
from speechmill.runtime.errors import UnusableAudio

RATE = 44_100


def decode(path, **options):
    return np.concatenate(list(AudioFile(path, rate=RATE, **options))).astype(int)


def by_command(path):
    return np.frombuffer(
        ffmpeg("-i", path, "-vn", "-ac", 1, "-ar", RATE, "-f", "s16le", "-"), "<i2"
    )


def assert_matches_the_command(path):
    # Recent releases of the command resample 16-bit audio in floats, which can add a step.
    recent = int(re.search(rb"libswresample +(\d+)", ffmpeg("-version"))[1]) > 4
    assert np.abs(decode(path) - by_command(path)).max() <= 1 + recent


@needs("ffmpeg")
@pytest.mark.parametrize(
    ("suffix", "rate", "channels"),
    [
        ("mp3", 44_100, 1),
        ("mp3", 22_050, 2),
        ("wav", 16_000, 1),
        ("wav", 48_000, 2),
        ("flac", 8000, 2),
    ],
)
def test_samples_match_the_ffmpeg_command(tmp_path, suffix, rate, channels):
    source = save(
        tmp_path / "in.wav", np.stack([speech(c, 3, rate) for c in range(channels)], 1), rate
    )
    ffmpeg("-i", source, path := tmp_path / f"it's: a [b].{suffix}")
    assert_matches_the_command(path)


@needs("ffmpeg")
@needs_shared
def test_real_mp3s_match_the_ffmpeg_command():
    for path in sorted(SHARED.glob("data/languages/trainingdata/*"))[::200]:
        assert_matches_the_command(path)


@pytest.mark.parametrize("count", [2, 6, 8])
def test_channels_are_averaged_or_the_first_is_taken(tmp_path, count):
    channels = np.stack([speech(seed, 1, RATE) for seed in range(count)], 1)
    path = save(tmp_path / "many.wav", channels, RATE)
    assert np.abs(decode(path) - channels.mean(1)).max() <= 1
    assert np.array_equal(decode(path, channel="first"), channels[:, 0])


def test_length_comes_from_the_samples_not_the_header(tmp_path):
    path = save(tmp_path / "cut.wav", speech(0, 4, RATE), RATE)
    path.write_bytes(path.read_bytes()[: 44 + 2 * RATE])
    assert len(decode(path)) == RATE


@needs("ffmpeg")
def test_a_format_that_changes_midway_is_decoded_whole(tmp_path):
    source = save(tmp_path / "in.wav", speech(0, 2))
    bare = ["-write_xing", 0, "-id3v2_version", 0, "-f", "mp3", "-"]
    parts = [
        ffmpeg("-i", source, "-ar", rate, "-ac", n, *bare) for rate, n in ((44_100, 1), (32_000, 2))
    ]
    (tmp_path / "joined.mp3").write_bytes(b"".join(parts))
    assert len(decode(tmp_path / "joined.mp3")) / RATE == pytest.approx(4, abs=0.2)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda path: None, "missing"),
        (lambda path: path.touch(), "empty"),
        (lambda path: save(path, np.zeros(0)), "empty"),
        (lambda path: path.write_text("<html>not found</html>"), "undecodable"),
        (lambda path: save(path, np.zeros(32_000)), "silent"),
        (lambda path: save(path, np.full(900_000, 500), RATE), "silent"),
        (lambda path: save(path, speech(0, 0.3)), "too short: 0.300 s"),
    ],
)
def test_unusable_files_get_their_reason(tmp_path, make, reason):
    make(path := tmp_path / "file.wav")
    with pytest.raises(UnusableAudio, match=f"^{reason}"):
        list(cut(AudioFile(path, rate=RATE), RATE, AudioSettings()))


@needs("ffmpeg")
@needs_shared
def test_awkward_files_have_their_true_length_or_a_true_reason():
    files = [path for path in sorted(SHARED.glob("data/awkward/*")) if path.is_file()]
    assert len(files) == 17
    for path in files:
        truth = by_command(path) if "empty" not in path.name else np.zeros(0)
        try:
            clips = cut(AudioFile(path, rate=RATE), RATE, AudioSettings(clip_seconds=20))
            assert abs(len(next(clips).samples) - len(truth)) < 0.03 * RATE, path
        except UnusableAudio as error:
            true = {
                "empty": not len(truth),
                "silent": len(truth) and truth.std() < 33,
                "too short": len(truth) < RATE / 2,
            }
            assert true[str(error).partition(":")[0]], path


def test_bandwidth_and_clipping_are_measured(tmp_path):
    noise = np.random.default_rng(0).normal(0, 3000, 16_000)
    narrow = decode(save(tmp_path / "phone.wav", noise, 8000)).astype(np.int16)
    assert 3800 < describe(narrow, RATE).bandwidth_hz < 4800
    loud = np.clip(noise * 10, -32768, 32767).astype(np.int16)
    assert describe(loud, RATE).clipped == pytest.approx(0.27, abs=0.02)


@pytest.mark.parametrize(("snr", "gain"), [(-5, 3.2), (0, 1), (15, 1), (30, 0.2)])
def test_mixing_gives_the_snr_and_never_clips(snr, gain):
    voice = (speech(0, 1.0001) * gain).astype(np.int16)
    noise = (
        np.random.default_rng(1).normal(0, 9000, len(voice)).clip(-32000, 32000).astype(np.int16)
    )
    wave = voice / 32768
    pair = as_pair(wave + at_snr(wave, noise / 32768, snr), wave)
    noisy, clean = (side.astype(float) for side in pair)
    assert len(noisy) == len(clean) == len(voice) and np.abs(noisy).max() < 32500
    assert 20 * np.log10(clean.std() / (noisy - clean).std()) == pytest.approx(snr, abs=0.1)


def test_a_process_that_has_resampled_can_fork_and_resample():
    script = """if True:
        import gc, os, signal, numpy
        from speechmill.audio.resampling import resample
        gc.disable()
        resample(numpy.ones(16_000, "int16"), 16_000, 44_100)
        if not os.fork():
            signal.alarm(120)
            resample(numpy.ones(16_000, "int16"), 16_000, 44_100)
            os._exit(0)
        print(os.wait()[1])
    """
    assert subprocess.check_output([sys.executable, "-c", script]) == b"0\n"
