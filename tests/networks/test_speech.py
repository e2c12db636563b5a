"""Telling speech from other sound."""

import numpy as np
import pytest
import torch
from helpers import spoken

from speechmill.audio.non_speech import non_speech
from speechmill.audio.resampling import resample
from speechmill.audio.samples import fill
from speechmill.networks.speech import SpeechDetector

VOICES = ["m1", "m4", "f1", "f3", "adam", "annie", "linda", "paul"]


@pytest.fixture(scope="module")
def is_speech():
    detector = SpeechDetector(16_000).requires_grad_(False)
    return lambda samples: bool(detector(torch.tensor(fill(samples, 160_000))) > 0)


@pytest.mark.parametrize("voice", VOICES)
def test_noisy_narrow_short_and_quiet_speech_is_speech(is_speech, voice):
    words, hiss = spoken(voice, 2, 4), np.random.default_rng(0).normal(size=64_000)
    rumble = np.convolve(hiss, np.hanning(160), "same")
    at_5_db = (0.5 * (words + 0.56 * hiss * words.std())).astype(np.int16)
    assert is_speech(resample(resample(at_5_db, 16_000, 8000), 8000, 16_000))
    assert is_speech((0.4 * (words + rumble * words.std() / rumble.std())).astype(np.int16))
    assert is_speech(words[:16_000]) and is_speech(words // 30)


def test_noise_tones_music_and_silence_are_not(is_speech):
    assert not any(map(is_speech, [*non_speech([5]), np.zeros(1, np.int16)]))


def test_the_pictures_rate_gives_the_same_odds():
    odds = [
        SpeechDetector(rate).frame_log_odds(torch.tensor(spoken("f1", 0, 4, rate))).sigmoid()
        for rate in (16_000, 44_100)
    ]
    assert (odds[0] - odds[1]).abs().mean() < 0.01 < odds[0].std()


def test_our_layers_are_sileros():
    pytest.importorskip(
        "onnxruntime", reason="needs onnxruntime, which has no build for Python 3.15"
    )
    threads = torch.get_num_threads()
    from silero_vad import load_silero_vad

    torch.set_num_threads(threads)  # importing it takes all but one
    samples = torch.tensor(spoken("m1", 0, 3.2))
    theirs = load_silero_vad(onnx=True).audio_forward(samples[None] / 32768, 16_000)[0]
    assert torch.allclose(
        SpeechDetector(16_000).frame_log_odds(samples).sigmoid(), theirs, atol=1e-4
    )
