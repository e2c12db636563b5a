"""The networks learn, on tasks that are small but cannot be solved by chance."""

import json

import numpy as np
import pytest
import torch
from helpers import save

from speechmill.audio.resampling import resample
from speechmill.config.loading import load_config
from speechmill.inference.identifier import Identifier
from speechmill.networks.channel import through_channel
from speechmill.training.enhancement import _at_speed
from speechmill.training.muon import Muon

RHYTHMS = {"slow": 2, "middling": 4.5, "quick": 10}  # syllables a second


def babble(seed, rhythm, seconds=2):
    """Any voice at any level: only its rhythm says which class it is."""
    rng = np.random.default_rng(seed)
    time = np.arange(16_000 * seconds) / 16_000
    pitch = rng.uniform(90, 260)
    voice = sum(np.sin(2 * np.pi * pitch * n * time) / n for n in range(1, int(7500 / pitch)))
    syllables = np.sin(2 * np.pi * rhythm * time + rng.uniform(0, 6)) > 0
    return (rng.uniform(500, 8000) * voice * syllables + rng.normal(0, 20, len(time))).astype("i2")


def test_the_default_cnns_learn_and_survive_a_phone_call(project):
    for number, label in enumerate([*RHYTHMS] * 18):
        save(project.folder / f"audio/{label}/{number}.wav", babble(number, RHYTHMS[label]))
    short = {"steps": 60, "batch_size": 12}
    project.configure(corpus={"audio": "audio"}, shards=1, audio={"clip_seconds": 2})
    project.configure(split={"val_per_class": 8}, augment={"copies": 2})
    project.configure(models={"main": short, "augmented": short | {"steps": 30}})
    assert "near chance" not in project.run("train")
    for name in ("main", "augmented"):
        metrics = json.loads((project.output / f"models/{name}/metrics.json").read_text())["val"]
        assert metrics["clips"] == 24 and metrics["accuracy"] > 0.9

    identifier, right = Identifier(project.output / "models/main/model.pt"), 0
    for number, label in enumerate([*RHYTHMS] * 4, 100):
        call = resample(babble(number, RHYTHMS[label], seconds=1) // 8, 16_000, 8000)
        answer = identifier.identify(save(project.folder / "call.wav", call, 8000))
        right += next(iter(answer.languages)) == label  # a buzz is ranked, though it is no speech
    assert right >= 11


def test_a_model_that_cannot_learn_is_said_to_be_near_chance(project):
    for number in range(60):
        save(project.folder / f"audio/{'abc'[number % 3]}/{number}.wav", babble(number, 4, 1))
    project.configure(corpus={"audio": "audio"}, shards=1, audio={"clip_seconds": 1})
    project.configure(train=["tdnn"], models={"tdnn": {"steps": 20, "width": 16}})
    assert "tdnn       is near chance" in project.configure(split={"val_per_class": 12}).run(
        "train"
    )


def test_small_phasen_learns_to_remove_noise_and_keep_speech(project):
    for number in range(16):
        voice = babble(number, 3, seconds=1) // 2
        save(project.folder / f"clean/{'abcd'[number % 4]}_{number}.wav", voice)
    save(project.folder / "noise/hiss.wav", np.random.default_rng(0).normal(0, 2000, 64_000))
    enhancement = {"clean": "clean", "noise": "noise", "snrs": [5], "test_speakers": ["d"]}
    enhancement |= {"segment_seconds": 0.5, "model": {"preset": "small", "steps": 150}}
    project.configure(enhancement=enhancement, shards=1).run("enhance")
    noisy, enhanced = (
        json.loads((project.output / f"enhancement/{version}.json").read_text())
        for version in ("noisy", "enhanced")
    )
    assert enhanced["si_sdr"] > noisy["si_sdr"] + 3
    assert enhanced["stoi"] > noisy["stoi"] - 0.01


@pytest.mark.parametrize("speed", [0.6, 0.8, 1.2])
def test_a_voice_keeps_its_upper_band_at_any_speed(speed):
    hiss = np.random.default_rng(0).normal(0, 1, 32_000).astype(np.float32)
    power = np.abs(np.fft.rfft(_at_speed(hiss, speed, 0.3))) ** 2
    assert power[-2000:].mean() == pytest.approx(power[2000:4000].mean(), rel=0.2)


def test_channels_vary_in_bandwidth_noise_and_level():
    torch.manual_seed(0)
    power, hertz = torch.zeros(400, 3, 200), torch.tensor([1000.0, 2000, 6000])
    power[..., :100] = 1
    heard = through_channel(power, hertz, noisy=0.5, narrow=0.25)
    speech_band, pause = heard[:, 0, :100].mean(1), heard[:, 0, 100:].mean(1)
    assert (heard[:, 2].mean(1) < 1e-6 * speech_band).float().mean() == pytest.approx(
        0.25, abs=0.07
    )
    assert (pause > 0).float().mean() == pytest.approx(0.5, abs=0.07)
    assert (pause < speech_band / 2).all() and speech_band.max() > 1000 * speech_band.min()


@pytest.mark.parametrize("shape", [(32, 64), (64, 16, 1, 3)])
def test_muon_moves_a_matrix_alike_in_every_direction_and_leaves_the_rest_to_adamw(shape):
    torch.manual_seed(0)
    hidden, bias = torch.zeros(shape, requires_grad=True), torch.zeros(4, requires_grad=True)
    gradient = torch.randn(shape) * torch.logspace(0, -1, shape[0]).view(
        -1, *[1] * (len(shape) - 1)
    )
    hidden.grad, bias.grad = gradient.clone(), torch.tensor([1e-3, -5, 2, 9])
    Muon([{"params": [hidden, bias], "lr": 0.1}], {hidden}, torch.float32).step()
    sizes = torch.linalg.svdvals(hidden.detach().flatten(1))
    assert sizes.max() < 2 * sizes.min() and (hidden * gradient).sum() < 0
    assert bias.tolist() == pytest.approx([-0.1, 0.1, -0.1, -0.1], rel=1e-3)


@pytest.mark.parametrize("name", ["main", "augmented", "tdnn"])
def test_automatic_schedules_make_fewer_passes_over_more_clips(name):
    model = load_config({}).models[name]
    passes = [model.step_count(n) * model.batch_size / n for n in (1000, 66_000, 1_000_000)]
    assert 200 > passes[0] > passes[1] > passes[2] > 5
