"""Training PHASEN on segments of noisy and clean speech."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from speechmill.audio.samples import FULL_SCALE
from speechmill.config.models.phasen import PhasenSettings
from speechmill.config.sampling import SPEECH_RATE
from speechmill.corpus.clips import Segment
from speechmill.networks.phasen.module import PRESETS, Phasen, compressed_loss, level, stft
from speechmill.store.waveforms import SIDES
from speechmill.training.data import PairData
from speechmill.training.hardware import Hardware
from speechmill.training.task import Batch, Batches, Example, Forward, Model, Scores, Task

SPEEDS = (0.6, 1.2)  # mostly slower, which lowers a voice without losing its top to aliasing
SPEED_SHARE = 0.8  # of the remixed examples, whose speed is changed
NOISE_GAIN_DB = 5  # the most that a remixed noise is made louder or quieter
SMALL_CROP = 2 * SPEECH_RATE  # twice the steps on half a segment teach more
Wave = NDArray[np.floating]


class Recipe(Task):
    """The training of PHASEN, on noisy and clean pairs that may be remixed with other noise."""

    weight_decay = 0.0

    def __init__(self, settings: PhasenSettings, data: PairData) -> None:
        self.data = data
        self.train, self.val = data.train, data.val
        self.remix = settings.remix
        # Only in these can the noise be taken from the voice, by subtraction.
        self.additive = [at for at, segment in enumerate(self.train) if segment.additive]
        self.classes = [0] * len(self.train)  # there are none to balance
        self.network = Phasen(**PRESETS[settings.preset])
        small = settings.preset == "small"
        self.cpu_micro_batch = 4 if small else 1
        self.muon = small
        self.lost_speech = 1.0 if small else 0.0
        segment_samples = data.frontend.clip_samples
        self.crop = min(segment_samples, SMALL_CROP) if small else segment_samples
        self.set_schedule(settings, rate=3e-3 if small else 5e-4)

    def example(self, index: int, seed: int) -> Example:
        rng = np.random.default_rng(seed)
        noisy, clean = self._random_crop(index, rng)
        if self.remix and self.train[index].additive:
            noisy, clean = self._remixed(clean, rng)
        return {"noisy": noisy, "clean": clean}

    def measure(self, forward: Forward, batch: Batch) -> dict[str, Tensor]:
        scale = level(batch["noisy"])
        estimate = forward(stft(batch["noisy"] / scale))
        clean = stft(batch["clean"] / scale)
        return {"loss": compressed_loss(estimate, clean, lost_speech=self.lost_speech)}

    def validate(self, batches: Batches, hardware: Hardware) -> Scores:
        def example(index: int) -> Example:
            return dict(zip(SIDES, self._read(self.val[index]), strict=True))

        with hardware.autocast():
            total = sum(
                self.measure(self.network, batch)["loss"].double() * len(batch["clean"])
                for batch in batches(example, len(self.val))
            )
        return {"loss": float(total) / len(self.val)}

    def model(self, best: Scores) -> Model:
        return Model(self.network, self.data.frontend)

    def _random_crop(self, index: int, rng: np.random.Generator) -> tuple[Wave, Wave]:
        """Return the same random stretch of a training segment's noisy and clean waves."""
        start = rng.integers(self.data.frontend.clip_samples - self.crop + 1)
        noisy, clean = self._read(self.train[index])
        return noisy[start : start + self.crop], clean[start : start + self.crop]

    def _remixed(self, clean: Wave, rng: np.random.Generator) -> tuple[Wave, Wave]:
        """Return a new noisy and clean pair, of this voice and the noise of a random segment.

        Each voice meets every noise, at other pitches too, so neither is learnt by heart.
        """
        other = self.additive[rng.integers(len(self.additive))]
        other_noisy, other_clean = self._random_crop(other, rng)
        # The noise is about as loud beside this voice as it was beside the other.
        gain = (clean.std() + 1e-6) / (other_clean.std() + 1e-3)
        gain *= 10 ** (rng.uniform(-NOISE_GAIN_DB, NOISE_GAIN_DB) / 20)
        noise = np.roll(other_noisy - other_clean, rng.integers(len(clean)))
        if rng.random() < SPEED_SHARE:
            clean = _at_speed(clean, rng.uniform(*SPEEDS), rng.random())
        return clean + np.float32(gain) * noise, clean

    def _read(self, segment: Segment) -> tuple[Wave, Wave]:
        """Return a segment's noisy and clean waves, in -1..1."""
        noisy, clean = (self.data.samples(segment, side) / np.float32(FULL_SCALE) for side in SIDES)
        return noisy, clean


def _at_speed(wave: Wave, speed: float, start: float) -> Wave:
    """Return as many samples of the wave, played in a loop at another speed.

    The loop is first rotated by `start`, a share of its length.
    """
    stretched = round(len(wave) / speed / 256) * 256  # a length that the FFT is quick at
    bins = np.fft.rfft(wave, norm="forward")
    # Slowing leaves the top of the band empty, and the network would learn to remove whatever it
    # finds there. A copy of the band below fills it, with the same sounds at the same times.
    empty = max(0, stretched // 2 + 1 - len(bins))
    filled = np.append(bins, bins[len(bins) - empty :])
    played = np.fft.irfft(filled, stretched, norm="forward")
    rotated = np.roll(played, int(start * stretched))
    return np.resize(rotated, len(wave)).astype(np.float32)
