"""A clip's window holds its speech, and a long recording is cut at its pauses."""

import numpy as np
import pytest
from helpers import save, speech
from hypothesis import example, given, settings
from hypothesis import strategies as st

from speechmill.audio.clips import cut, spans
from speechmill.config.settings import AudioSettings
from speechmill.corpus.scan import scan
from speechmill.prepare.decoding import Decoder
from speechmill.prepare.shards import Source

RATE = 44_100


def pieces_of(samples, seconds=10, block=30_000, **options):
    samples = samples.astype(np.int16)
    blocks = (samples[start : start + block] for start in range(0, len(samples), block))
    return list(cut(blocks, RATE, AudioSettings(clip_seconds=seconds, **options)))


def talk(seconds, level=3000):
    return np.resize([level, -level], round(seconds * RATE))


def pause(seconds, level=0):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE))


def covered(pieces, length):
    kept = np.zeros(length, bool)
    for start, samples in pieces:
        assert not kept[start : start + len(samples)].any()
        kept[start : start + len(samples)] = True
    return kept


@pytest.mark.parametrize("seconds", [0.6, 9.9, 10, 10.06])
def test_a_recording_that_fits_stays_whole_with_its_pauses(seconds):
    samples = np.r_[pause(0.3), speech(0, seconds - 0.3, RATE)]
    [(start, clip)] = pieces_of(samples)
    assert start == 0 and np.array_equal(clip, samples)


@pytest.mark.parametrize("seconds", [10.3, 14, 15, 20.1, 61])
@pytest.mark.parametrize("min_seconds", [0.5, 9])
def test_no_speech_lies_outside_the_windows(seconds, min_seconds):
    pieces = pieces_of(samples := speech(0, seconds, RATE), min_seconds=min_seconds)
    assert covered(pieces, len(samples)).all()
    assert all(3 * RATE < len(clip) <= 10 * RATE for _, clip in pieces)


@pytest.mark.parametrize(
    ("before", "noise"), [(10.2, 0), (9, 0), (11, 150), (40, 150), (130, 0), (70, 100), (130, 60)]
)
def test_late_speech_gets_a_window_of_its_own(before, noise):
    samples = np.r_[pause(before, noise), speech(0, 4, RATE), pause(2, noise)]
    [(start, clip)] = pieces_of(samples)
    assert before - 0.2 < start / RATE <= before and 4 <= len(clip) / RATE < 4.5


def test_a_click_is_no_clip():
    [(start, _)] = pieces_of(np.r_[talk(0.01), pause(12), talk(3)])
    assert start > 11 * RATE


@settings(max_examples=30)
@given(
    st.lists(
        st.tuples(st.floats(0.3, 0.6), st.floats(0.2, 0.35) | st.floats(1, 70)),
        min_size=8,
        max_size=16,
    ),
    st.integers(5000, 400_000),
)
@example([(0.5, 1.0)] * 2 + [(0.375, 0.3125)] * 2 + [(0.5625, 0.25), (0.5625, 2.0)], 5000)
def test_clips_are_contiguous_spans_that_end_in_pauses_and_hold_every_word(words, block):
    samples = np.concatenate([part for word, gap in words for part in (talk(word), pause(gap))])
    pieces = pieces_of(samples, seconds=3, block=block)
    assert covered(pieces, len(samples))[samples != 0].all()
    for start, clip in pieces:
        assert np.array_equal(clip, samples[start : start + len(clip)])
        assert len(clip) <= 3 * RATE and clip.any() and clip[-1] == 0


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(1, 12) | st.none()), min_size=1, max_size=5)
)
def test_spans_may_overlap_or_run_past_the_end(wanted):
    samples = np.arange(RATE).astype(np.int16)
    wanted = sorted(((a / 10, b and (a + b) / 10) for a, b in wanted), key=lambda span: span[0])
    streams = spans(np.array_split(samples, 7), wanted, RATE)
    for (start, end), stream in zip(wanted, streams, strict=True):
        expected = samples[round(start * RATE) : end and round(end * RATE)]
        assert np.array_equal(np.concatenate(list(stream)), expected)


def decoder_of(path, *parts, rate=RATE):
    [found] = scan([str(path)], path.parent / "hashes.json")
    sources = [Source(f"s{n}", "", path.name, found.content, *part) for n, part in enumerate(parts)]
    return Decoder(sources, {"": str(path.parent)}, AudioSettings(clip_seconds=2), rate)


def test_each_clip_knows_its_place_and_channel_in_its_source(tmp_path):
    sides = np.stack([speech(seed, 7, RATE) for seed in (0, 1)], 1)
    parts = [(None, 0), ((0, None), 1), ((1, 6), 1), ((1.5, 3), 0)]
    decoder = decoder_of(save(tmp_path / "call.wav", sides, RATE), *parts)
    clips = dict(decoder)
    assert len(clips) == len(decoder.report) > 10
    for row in decoder.report:
        start, length = round(row.start * RATE), round(row.seconds * RATE)
        assert np.array_equal(
            clips[row.clip], sides[start:, parts[int(row.recording[1])][1]][:length]
        )


@pytest.mark.parametrize("rate", [8000, 16_000])
def test_bandwidth_stays_under_the_sources_nyquist_frequency(tmp_path, rate):
    decoder = decoder_of(save(tmp_path / "hiss.wav", pause(rate / RATE, 5000), rate), ())
    list(decoder)
    assert 0.9 * rate / 2 < decoder.report[0].bandwidth_hz <= rate / 2


@pytest.mark.parametrize("when", ["before", "during"])
@pytest.mark.parametrize("change", ["edit", "remove"])
def test_a_file_that_changes_after_the_scan_is_not_recorded_under_its_old_hash(
    tmp_path, when, change
):
    decoder = decoder_of(path := save(tmp_path / "a.wav", speech(0, 5)), ())
    clips = iter(decoder)
    if when == "during":
        next(clips)
    path.unlink() if change == "remove" else save(path, speech(1, 5))
    list(clips)
    [row] = decoder.report
    assert row.reason.startswith("missing" if change == "remove" else "changed")
    assert decoder.worth_retrying and not row.file_hash
