"""Files that a plain decoder gets wrong give their speech, whole, or a reason."""

import subprocess
import sys

import numpy as np
import pytest
import soundfile
from helpers import ffmpeg, needs, save, speech, write

from speechmill.audio.container import open_media
from speechmill.audio.decode import AudioFile
from speechmill.corpus.folder import Folder
from speechmill.corpus.scan import estimate_seconds
from speechmill.runtime.errors import UnusableAudio

RATE = 16_000
VOICE = speech(0, 3)

pytestmark = needs("ffmpeg")


def decode(path):
    return np.concatenate(list(AudioFile(path, rate=RATE))).astype(float)


def assert_is_the_voice(samples, gain=1.0):
    assert len(samples) == len(VOICE) and np.abs(samples - gain * VOICE).max() <= 3


@pytest.mark.parametrize("gains", [(1, -1), (1, -0.95), (0.5, -1), (1, -1, 1, -1), (1, 0), (1, 1)])
@pytest.mark.parametrize("codec", ["pcm_s16le", "pcm_f32le", "alac"])
def test_channels_in_opposite_phase_do_not_cancel(tmp_path, gains, codec):
    source = save(tmp_path / "in.wav", np.outer(VOICE, gains))
    if codec != "alac" or len(gains) == 2:
        ffmpeg("-i", source, "-c:a", codec, source := tmp_path / "out.mka")
    assert_is_the_voice(decode(source), np.abs(gains).mean())


@pytest.mark.parametrize("subtype", ["FLOAT", "DOUBLE"])
@pytest.mark.parametrize("scale", [1 / 32_768, 1, 1 / 1000, 256, 65_536])
def test_floats_on_any_scale_are_not_clipped(tmp_path, subtype, scale):
    soundfile.write(tmp_path / "a.wav", VOICE * float(scale), RATE, subtype=subtype)
    samples = decode(tmp_path / "a.wav")
    assert np.corrcoef(samples, VOICE)[0, 1] > 0.9999 and samples.std() > VOICE.std() * 0.99
    if scale in (1, 1 / 32_768):
        assert_is_the_voice(samples)


def test_a_glitch_does_not_turn_a_float_file_down(tmp_path):
    soundfile.write(
        tmp_path / "a.wav", np.r_[VOICE / 32_768, np.full(20, 500.0)], RATE, subtype="FLOAT"
    )
    assert_is_the_voice(decode(tmp_path / "a.wav")[:-20])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_samples_that_are_not_numbers(tmp_path, bad):
    values = VOICE / 32_768
    values[100] = bad
    soundfile.write(tmp_path / "some.wav", values, RATE, subtype="FLOAT")
    assert np.array_equal(decode(tmp_path / "some.wav"), VOICE * (np.arange(len(VOICE)) != 100))
    soundfile.write(tmp_path / "all.wav", np.full(9000, bad), RATE, subtype="FLOAT")
    with pytest.raises(UnusableAudio, match="NaN or infinite"):
        decode(tmp_path / "all.wav")


@pytest.mark.parametrize("default", [0, 1, 2])
def test_the_default_stream_is_read(tmp_path, default):
    arguments = []
    for number in range(3):
        arguments += ["-i", save(tmp_path / f"{number}.wav", VOICE * (number == default))]
    for number in range(3):
        arguments += [
            "-map",
            number,
            f"-disposition:a:{number}",
            "default" if number == default else 0,
        ]
    ffmpeg(*arguments, "-c:a", "flac", tmp_path / "a.mka")
    assert_is_the_voice(decode(tmp_path / "a.mka"))


@pytest.mark.parametrize(
    ("container", "codecs"),
    [
        ("ogg", ["libvorbis"] * 3),
        ("ogg", ["libopus", "libvorbis", "flac"]),
        ("wav", ["pcm_s16le"] * 3),
    ],
)
def test_files_joined_end_to_end_are_read_whole(tmp_path, container, codecs):
    source, joined = save(tmp_path / "in.wav", VOICE), b""
    for number, codec in enumerate(codecs):
        options = ["-ar", [16_000, 48_000][number % 2], "-ac", number % 2 + 1, "-c:a", codec]
        ffmpeg("-i", source, *options, part := tmp_path / f"part.{container}")
        joined += part.read_bytes()
    (path := tmp_path / f"it's, a,,:joined.{container}").write_bytes(joined)
    assert len(decode(path)) / RATE == pytest.approx(9, abs=0.05)


@pytest.mark.parametrize("claimed", [0, 2, RATE, 2**32 - 1])
def test_a_wav_header_with_the_wrong_length_is_not_believed(tmp_path, claimed):
    data = (path := save(tmp_path / "a.wav", VOICE)).read_bytes()
    path.write_bytes(data[:40] + claimed.to_bytes(4, "little") + data[44:])
    assert_is_the_voice(decode(path))


@pytest.mark.parametrize(
    "tail", [b"LIST\x00\x10\0\0" + bytes(4096), b"ID3\x03" + b"\x7f" * 9000, b"\0"]
)
def test_what_follows_a_wavs_samples_is_not_sound(tmp_path, tail):
    path = save(tmp_path / "a.wav", VOICE)
    path.write_bytes(path.read_bytes() + tail)
    assert_is_the_voice(decode(path))


def test_tags_that_are_not_utf_8_do_no_harm(tmp_path):
    ffmpeg(
        "-i", save(tmp_path / "in.wav", VOICE), "-metadata", "title=caf\udce9", tmp_path / "a.wav"
    )
    assert_is_the_voice(decode(tmp_path / "a.wav"))


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile real.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nreal.mp3\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_named_like_audio_is_not_followed(tmp_path, text):
    ffmpeg("-i", save(tmp_path / "in.wav", VOICE), tmp_path / "real.mp3")
    write(tmp_path, {"list.mp3": text, "list.m3u8": text})
    with pytest.raises(UnusableAudio, match=r"^playlist"):
        decode(tmp_path / "list.mp3")
    with pytest.raises(ValueError):
        open_media(tmp_path / "list.m3u8")


def test_audio_is_found_whatever_it_is_called(tmp_path):
    source = save(tmp_path / "a.wav", VOICE)
    ffmpeg("-i", source, "-ar", 22_050, tmp_path / "b.flv")
    ffmpeg("-i", source, tmp_path / "c.nut")
    write(tmp_path, {"take1": source.read_bytes(), "README": "words", "notes.doc": "words"})
    assert Folder(str(tmp_path)).audio == ["a.wav", "b.flv", "c.nut", "take1"]


def test_lengths_are_estimated_for_a_mix_of_formats(tmp_path):
    paths = []
    for number in range(30):
        options = [("wav", "-ar", 48_000, "-ac", 2), ("mp3", "-b:a", "16k"), ("wav", "-ar", 8000)]
        suffix, *flags = options[number % 3]
        paths.append(tmp_path / f"{number}.{suffix}")
        if number < 3:
            ffmpeg("-i", save(tmp_path / "in.wav", VOICE), *flags, paths[-1])
        paths[-1].write_bytes(paths[number % 3].read_bytes())
    sizes = [path.stat().st_size for path in paths]
    for _ in ("from the headers", "from the cache"):
        seconds = estimate_seconds(list(map(str, paths)), sizes, tmp_path / "cache.json")
        assert seconds == pytest.approx([3] * 30, rel=0.1)


def test_memory_does_not_grow_with_the_clips_that_are_resampled():
    script = """if True:
        import numpy, psutil
        from speechmill.audio.resampling import resample
        from speechmill.runtime.machine import tune_memory
        tune_memory()
        for _ in range(150):
            resample(numpy.zeros(441_000, "i2"), 44_100, 16_000)
        print(psutil.Process().memory_info().rss)
    """
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 200e6
