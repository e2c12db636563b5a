import io
import runpy
import subprocess

import numpy as np
import pytest
import torch
from helpers import SHARED, needs, needs_shared, speech
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from speechmill.audio.decode import AudioFile
from speechmill.audio.samples import read_wav
from speechmill.config.settings import AudioSettings, AugmentSettings, Frontend
from speechmill.networks.cnn.online import draw_batch
from speechmill.spectrogram.draw import draw, draw_clip
from speechmill.spectrogram.picture import View, destinations, fixed_view
from speechmill.spectrogram.png import decode_png, encode_png

AUGMENTED = Frontend("augmented", AudioSettings())
views = st.builds(View, st.floats(0.9, 1.1), st.integers(0, 20), st.integers(30, 60))


def by_definition(samples, view):
    """The recipe in float64, a column and a bin at a time."""
    starts = 512 * (np.arange(view.offset, view.offset + view.width) + 1)
    bins = np.array([np.fft.fft(samples[s : s + 1024] * np.hanning(1024))[:256] for s in starts]).T
    warped = np.zeros((257, view.width), complex)
    for source in range(256):
        x, knee = source / 255, 0.9 * view.alpha
        row = 255 * (view.alpha * x if x <= 0.9 else knee + (x - 0.9) * (1 - knee) / 0.1)
        warped[int(row)] += (1 - row % 1) * bins[source]
        warped[int(row) + 1] += row % 1 * bins[source]
    return np.clip(20 * np.log10(np.abs(warped[:256]) / 1e-5 + 1e-30), 0, 255).astype(np.uint8)


def assert_same_picture(ours, theirs):
    assert ours.shape == theirs.shape
    differences = np.abs(ours.astype(int) - theirs)
    assert (differences == 0).mean() >= 0.995 and (differences <= 1).mean() >= 0.9999


@settings(max_examples=40)
@given(st.integers(0, 1000), views, st.sampled_from([0.01, 1, 3]))
def test_stored_and_online_pictures_follow_the_definition(seed, view, gain):
    samples = (speech(seed, 1, 44_100) * gain).astype(np.int16)
    expected = by_definition(samples, view)
    assert_same_picture(next(draw(samples, [view])), expected)
    crop = samples[512 * (view.offset + 1) :][: 512 * (view.width + 1)]
    online = draw_batch(torch.tensor(crop)[None], torch.tensor(destinations(view.alpha))[None])
    assert_same_picture(online[0].numpy(), expected)


@needs_shared
@pytest.mark.parametrize(
    ("name", "view"),
    [
        ("plain", View(1, 0, 858)),
        ("alpha0.9_offset0", View(0.9, 0, 768)),
        ("alpha1.037_offset41", View(1.037, 41, 768)),
        ("alpha1.1_offset89", View(1.1, 89, 768)),
    ],
)
def test_pictures_match_the_published_program(name, view):
    [ours] = draw(read_wav(SHARED / "data/golden/clip.wav"), [view])
    assert_same_picture(ours, np.array(Image.open(SHARED / f"data/golden/{name}.png")))


@needs_shared
def test_real_clips_match_the_reference():
    reference = runpy.run_path(SHARED / "reference/picture.py")["picture"]
    for path in sorted(SHARED.glob("data/languages/trainingdata/*"))[::100]:
        samples = AudioFile(path, rate=44_100).read(10)
        for view in (View(1, 0, 858), fixed_view(AUGMENTED, path.stem, 0)):
            assert_same_picture(next(draw(samples, [view])), reference(samples, *view))


def test_a_short_clip_is_repeated_to_the_recipes_shapes():
    short = speech(0, 3, 44_100)
    [plain] = draw_clip(short, "a", Frontend("plain", AudioSettings()))
    assert_same_picture(plain, by_definition(np.tile(short, 4), View(1, 0, 858)))
    assert [view.shape for view in draw_clip(short, "a", AUGMENTED)] == [(256, 768)] * 20


def test_digital_silence_is_black():
    assert not next(draw(np.zeros(9000, np.int16), [View(1.05, 0, 10)])).any()


def test_views_fill_the_recipes_ranges_and_depend_on_seed_and_name():
    many = [fixed_view(AUGMENTED, f"clip{n}", k) for n in range(100) for k in range(20)]
    alphas = sorted(view.alpha for view in many)
    assert 0.9 <= alphas[0] < 0.901 and 1.099 < alphas[-1] <= 1.1 and len(set(alphas)) == 2000
    assert {view.offset for view in many} == set(range(90))
    assert (
        fixed_view(Frontend("augmented", AudioSettings(), AugmentSettings(3)), "clip0", 0)
        == many[0]
    )
    assert fixed_view(Frontend("augmented", AudioSettings(), seed=1), "clip0", 0) != many[0]


@given(arrays(np.uint8, st.tuples(st.integers(1, 48), st.integers(1, 40))))
def test_pillow_and_our_reader_get_the_pixels_back(pixels):
    image = Image.open(io.BytesIO(png := encode_png(pixels)))
    assert image.mode == "L" and np.array_equal(image, pixels)
    assert np.array_equal(decode_png(png), pixels)


@needs("pngcheck")
def test_pngcheck_accepts_every_png(finished):
    pngs = list(finished.output.glob("png/*/*/*.png"))
    assert len(pngs) == 15 * 3
    subprocess.run(["pngcheck", "-q", *pngs], check=True)


@pytest.mark.parametrize("mode", ["L", "RGB", "P", "I;16"])
@pytest.mark.parametrize("shape", [(16, 20), (256, 858)])
def test_another_programs_png_is_decoded_too(mode, shape):
    pixels = np.random.default_rng(0).integers(0, 9, shape).cumsum(1).astype(np.uint8)
    wide = Image.fromarray(pixels.astype(np.uint16) * 257)
    image = wide if mode == "I;16" else Image.fromarray(pixels).convert(mode)
    image.save(file := io.BytesIO(), "PNG")
    assert np.array_equal(decode_png(file.getvalue()), pixels)
