"""A recording is cut and measured at its own rate, and resampled once at most."""

import numpy as np
import pytest
from helpers import ffmpeg, needs, save, speech
from hypothesis import given
from hypothesis import strategies as st
from voices import RATE, talk

from speechmill.audio.decode import AudioFile
from speechmill.audio.given import InMemory
from speechmill.audio.resampling import resample
from speechmill.audio.samples import wav_bytes
from speechmill.audio.wav import plain_wav
from speechmill.config.sampling import FRAME_AT
from speechmill.config.settings import AudioSettings
from speechmill.corpus.scan import scan
from speechmill.prepare.decoding import Decoder
from speechmill.prepare.shards import Source
from speechmill.prepare.traits import write_traits
from speechmill.split.copies import find_copies


def decoded(files, rate, processes=1):
    found = scan(list(map(str, files)), files[0].with_name("hashes.json"))
    sources = [Source(f.name, "", f.name, own.content) for f, own in zip(files, found, strict=True)]
    decoder = Decoder(sources, {"": str(files[0].parent)}, AudioSettings(), rate, processes)
    return dict(decoder), decoder


@pytest.mark.parametrize("own", [*FRAME_AT, 11_025])
def test_every_store_has_the_same_clips_and_one_at_the_sources_rate_its_very_samples(tmp_path, own):
    parts = [speech(seed, 3.1, own) * (seed % 3 < 2) for seed in range(9)]
    source = np.concatenate(parts)
    path = save(tmp_path / "long.wav", source, own)
    (first, one), (second, other) = (decoded([path], rate) for rate in (own, 16_000))
    assert one.report == other.report and len(one.report) == 3
    for row in one.report if own in FRAME_AT else []:
        samples = source[round(row.start * own) :][: round(row.seconds * own)]
        assert np.array_equal(first[row.clip], samples)
        assert np.array_equal(second[row.clip], resample(samples, own, 16_000))


def test_copies_and_timbres_are_recognised_across_rates(tmp_path):
    files = [save(tmp_path / f"{r}.wav", resample(talk(0, 0), RATE, r), r) for r in FRAME_AT]
    traits = decoded([*files, save(tmp_path / "other.wav", talk(1, 1), RATE)], 16_000)[1].traits
    write_traits(tmp_path / "traits.npz", traits)
    copied = {name for copy in find_copies([tmp_path / "traits.npz"]).copies for name in copy[:2]}
    assert copied == {file.name for file in files}
    *alike, other = (np.linalg.norm(own.timbre - traits[1].timbre) for own in traits[2:])
    assert max(alike) < other / 3


@needs("ffmpeg")
def test_a_wide_mp3_after_a_narrow_one_keeps_its_band(tmp_path):
    def part(rate):
        noise = ["-f", "lavfi", "-i", f"anoisesrc=d=2:r={rate}:a=0.2:seed=1"]
        return ffmpeg(*noise, "-write_xing", 0, "-id3v2_version", 0, "-f", "mp3", "-")

    (path := tmp_path / "joined.mp3").write_bytes(part(8000) + part(44_100))
    assert decoded([path], 16_000)[1].report[0].bandwidth_hz > 11_000


@given(st.integers(0, 60), st.binary(max_size=3), st.integers(0, 3), st.binary(max_size=12))
def test_the_quick_wav_reader_gives_what_ffmpeg_does_or_declines(at, patch, cut, tail):
    data = bytearray(wav_bytes(speech(0, 0.1), 16_000))
    data[at : at + len(patch)] = patch
    media = InMemory("a.wav", bytes(data[: len(data) - cut]) + tail)
    quick = plain_wav(media)
    assert quick or patch or cut or tail
    if quick:
        assert np.array_equal(np.concatenate([*quick]), AudioFile(media, rate=quick.rate).read(9))


@needs("ffmpeg")
def test_floats_at_their_own_rate_are_rounded_as_ffmpeg_rounds_them(tmp_path):
    ffmpeg("-f", "lavfi", "-i", "anoisesrc=d=1:r=44100:a=1:seed=1", path := tmp_path / "loud.mp3")
    ours = AudioFile(path, rate=44_100).read(9).astype(int)
    theirs = np.frombuffer(ffmpeg("-i", path, "-f", "s16le", "-"), "<i2")
    assert np.mean(ours == theirs) > 0.99 and np.abs(ours - theirs).max() <= 1


def test_processes_change_nothing(tmp_path):
    files = [save(tmp_path / f"{n}.wav", speech(n, 1 + 20 * (n == 3))) for n in range(13)]
    files[5].write_bytes(b"not audio")
    (first, one), (second, many) = (decoded(files, 44_100, count) for count in (1, 3))
    assert many.processes == 3 and one.report == many.report and list(first) == list(second)
    assert all(np.array_equal(first[name], second[name]) for name in first)
    assert [own.clip for own in many.traits] == list(first)
