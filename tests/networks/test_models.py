import os

import numpy as np
import pytest
import torch
from helpers import speech

from speechmill.config.settings import AudioSettings, Frontend
from speechmill.networks.cnn.compact import Compact
from speechmill.networks.cnn.module import Cnn
from speechmill.networks.file import load_model, save_model
from speechmill.networks.phasen.module import PRESETS, Phasen, compressed_loss, istft, level, stft
from speechmill.networks.tdnn.module import Tdnn
from speechmill.runtime.errors import SpeechmillError
from speechmill.training.task import Model

FRONTEND = Frontend("waveform", AudioSettings(clip_seconds=3), seed=4)


def waves(*seeds, seconds=0.5):
    return torch.tensor(np.stack([speech(seed, seconds) for seed in seeds]) / 32768).float()


@pytest.mark.parametrize(("width", "last", "count"), [(858, 11, 4_721_008), (768, 9, 4_196_720)])
def test_the_caffe_networks_are_the_recipes(width, last, count):
    network = Cnn(classes=176, width=width, dropout=0.5, batch_norm=False)
    assert sum(weight.numel() for weight in network.parameters()) == count
    seen = []
    network.blocks.register_forward_hook(lambda _, inputs, output: seen.extend([inputs[0], output]))
    assert network(torch.full((1, 256, width), 64, dtype=torch.uint8)).shape == (1, 176)
    assert (seen[0] == 0.25).all() and seen[1].shape == (1, 256, 1, last)
    for layer in network.weighted_layers():
        bound = (3 / layer.weight[0].numel()) ** 0.5
        assert 0.98 * bound < layer.weight.abs().max() <= bound and not layer.bias.any()


def test_pictures_too_narrow_for_the_cnn_are_refused():
    with pytest.raises(SpeechmillError, match="clip_seconds"):
        Cnn(classes=2, width=83, dropout=0, batch_norm=True)


def test_a_model_file_carries_all_that_is_needed(tmp_path):
    network = Tdnn(classes=2, width=8).eval()
    save_model(
        tmp_path / "model.pt",
        type(network).__name__.lower(),
        Model(network, FRONTEND, ["a", "ü"], 1.5),
    )
    model = load_model(tmp_path / "model.pt")
    assert (model.frontend, model.labels, model.temperature) == (FRONTEND, ["a", "ü"], 1.5)
    assert model.network(waves(0) * 32768).equal(network(waves(0) * 32768))


def test_a_model_file_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"format": 1, "network": Trap()}, tmp_path / "trap.pt")
    (tmp_path / "text.pt").write_text("hello")
    torch.save(torch.zeros(2), tmp_path / "tensor.pt")
    for name in ("trap.pt", "text.pt", "tensor.pt"):
        with pytest.raises(SpeechmillError, match=f"{name} is not a whole speechmill model"):
            load_model(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_a_model_from_a_later_release_says_so(tmp_path):
    torch.save({"format": 2}, tmp_path / "model.pt")
    with pytest.raises(SpeechmillError, match="format 2; upgrade"):
        load_model(tmp_path / "model.pt")


@pytest.mark.parametrize("width", [1, 40, 5000])
def test_the_compact_cnn_takes_any_width(width):
    pixels = torch.randint(100, 200, (2, 256, width), dtype=torch.uint8)
    logits = Compact(classes=3, dropout=0).eval()(pixels)
    assert logits.shape == (2, 3) and logits.isfinite().all()


def test_the_compact_cnn_does_not_hear_the_level():
    pixels, network = (
        torch.randint(150, 200, (1, 256, 99), dtype=torch.uint8),
        Compact(classes=3, dropout=0).eval(),
    )
    assert torch.allclose(network(pixels), network(pixels - 30), atol=1e-4)


def test_the_published_phasen_takes_a_step_and_enhances():
    network, noisy = Phasen(**PRESETS["published"]), waves(0, seconds=0.2)
    optimiser = torch.optim.Adam(network.parameters(), 5e-4)
    compressed_loss(network(stft(noisy)), stft(noisy / 2)).backward()
    assert all(
        weight.grad.isfinite().all() and weight.grad.any() for weight in network.parameters()
    )
    optimiser.step()
    enhanced = network.eval().enhance(noisy)
    assert enhanced.shape == noisy.shape and enhanced.isfinite().all()


@pytest.mark.parametrize("shortcuts", [False, True])
def test_digital_silence_gives_finite_gradients(shortcuts):
    network, silence = Phasen(**PRESETS["small"] | {"shortcuts": shortcuts}), torch.zeros(2, 3200)
    spectrum = stft(silence / level(silence))
    compressed_loss(network(spectrum), spectrum).backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


def test_a_clips_output_does_not_depend_on_its_batch_mates():
    network = Phasen(**PRESETS["small"]).eval()
    with torch.no_grad():
        alone, together = network.enhance(waves(0)), network.enhance(waves(1, 0, 2))
    assert torch.allclose(alone[0], together[1], atol=1e-6)


@pytest.mark.parametrize("length", [1, 159, 160, 511, 8001])
def test_the_output_is_as_long_as_the_input(length):
    wave = waves(0, seconds=1)[:, :length]
    assert torch.allclose(istft(stft(wave), length), wave, atol=1e-5)
    assert Phasen(**PRESETS["small"]).eval().enhance(wave).shape == wave.shape


def test_lost_speech_costs_more_than_noise_that_is_left():
    small, large = torch.ones(1, 2, 1, 1), torch.full((1, 2, 1, 1), 3.0)
    assert compressed_loss(small, large) == compressed_loss(large, small, lost_speech=1)
    assert compressed_loss(small, large, lost_speech=1) > 2 * compressed_loss(small, large)


def test_the_loss_compresses_each_side_by_its_own_magnitude():
    estimate, target = (
        torch.tensor([3.0, 4]).view(1, 2, 1, 1),
        torch.tensor([0.0, 2]).view(1, 2, 1, 1),
    )
    a, b = 5**0.3, 2**0.3
    expected = ((a - b) ** 2 + ((0.6 * a) ** 2 + (0.8 * a - b) ** 2) / 2) / 2
    assert compressed_loss(estimate, target).item() == pytest.approx(expected, rel=1e-5)
