"""Only pairs whose noise is purely added are remixed."""

import numpy as np
import pytest
from helpers import BRIEF, rows, save, spoken

from speechmill.audio.additive import is_additive
from speechmill.config.models.phasen import PhasenSettings
from speechmill.config.settings import AudioSettings, Frontend
from speechmill.corpus.clips import Segment
from speechmill.networks.recipes import recipe_for
from speechmill.store.database import write_store
from speechmill.store.waveforms import pair_key, waveform_record
from speechmill.training.data import PairData


def hiss(clean, snr_db):
    return np.random.default_rng(0).normal(0, clean.std() * 10 ** (-snr_db / 20), len(clean))


def echoing(clean):
    tail = 0.04 * np.random.default_rng(1).normal(size=4000) * np.exp(-np.arange(4000) / 1000)
    return np.convolve(clean, np.concatenate([[1], np.zeros(160), tail]))[: len(clean)]


ADDED = {
    "nothing": lambda clean: clean,
    "faint hiss": lambda clean: clean + hiss(clean, 30),
    "loud hiss": lambda clean: clean + hiss(clean, -5),
    "bursts": lambda clean: clean + hiss(clean, 0) * (np.arange(len(clean)) % 9000 < 2000),
    "another voice": lambda clean: clean + spoken("f3", 5, len(clean) / 16_000) / 8,
    "turned down a little": lambda clean: 0.95 * (clean + hiss(clean, 20)),
}
ALTERED = {
    "echo": echoing,
    "echo and hiss": lambda clean: echoing(clean) + hiss(clean, 10),
    "clipping": lambda clean: clean.clip(-clean.std(), clean.std()),
    "muffled": lambda clean: np.convolve(clean, np.ones(9) / 9, "same"),
    "half as loud": lambda clean: 0.5 * (clean + hiss(clean, 10)),
}


@pytest.mark.parametrize("change", ADDED | ALTERED)
@pytest.mark.parametrize(("voice", "seconds"), [("m1", 2), ("f1", 4), ("paul", 9)])
def test_a_pairs_sound_tells_whether_its_noise_is_added(change, voice, seconds):
    clean = spoken(voice, 0, seconds) // 4
    noisy = (ADDED | ALTERED)[change](clean).astype(np.int16)
    assert is_additive(noisy, clean) == (change in ADDED)


def test_an_echoing_pair_is_shown_as_it_is_and_lends_no_noise(tmp_path):
    clean = spoken("m1", 0, 1) // 4
    sides = {"plain": clean, "echo": echoing(clean).astype(np.int16)}
    records = {pair_key(name, "noisy"): own for name, own in sides.items()}
    records |= {pair_key(name, "clean"): clean for name in sides}
    write_store(tmp_path, ((key, waveform_record(own)) for key, own in records.items()))
    segments = [Segment("train", "plain", "0", 0), Segment("train", "echo", "0", 0, additive=0)]
    frontend = Frontend("waveform", AudioSettings(clip_seconds=1))
    settings, data = PhasenSettings(preset="small"), PairData(segments, [tmp_path], frontend)
    task = recipe_for(settings, data)
    for seed in range(10):
        remixed, kept = task.example(0, seed), task.example(1, seed)
        assert np.array_equal(remixed["noisy"], remixed["clean"])
        assert np.array_equal(kept["noisy"] * 32768, sides["echo"])
    # A training that remixed every pair is not taken for this one.
    assert settings.checkpoint_key(data) != data.key(*settings.identity)


def test_a_run_marks_such_pairs_and_says_so(project):
    for number, voice in enumerate(["m1", "m2", "f1"] * 2):
        clean = spoken(voice, number, 2) // 4
        noisy = echoing(clean) if number < 3 else clean + hiss(clean, 10)
        save(project.folder / f"clean/{voice}_{number}.wav", clean)
        save(project.folder / f"noisy/{voice}_{number}.wav", noisy)
    pairs = {"clean": "clean", "noisy": "noisy", "segment_seconds": 2, "model": BRIEF}
    printed = project.configure(enhancement=pairs).run("prepare")
    assert "2 training pairs differ by more than added noise" in printed
    segments = rows(project.output / "enhancement/segments.csv")
    assert {row["clip"] for row in segments if row["additive"] == "0"} == {"m1_0", "m2_1", "f1_2"}
