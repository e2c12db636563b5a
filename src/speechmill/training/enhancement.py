"""Speech enhancement as a task: the examples, which may be mixed afresh, and the validation."""

import math

import numpy as np

from speechmill.audio.mix import Wave, at_snr
from speechmill.audio.rooms import in_room
from speechmill.audio.samples import FULL_SCALE
from speechmill.corpus.clips import Segment
from speechmill.store.waveforms import SIDES
from speechmill.training.data import PairData
from speechmill.training.hardware import Hardware
from speechmill.training.task import Batches, Example, Model, Scores, Task

SPEEDS = (0.6, 1.2)  # mostly slower, which lowers a voice without losing its top to aliasing
SPEED_SHARE = 0.8  # of the fresh examples, whose speed is changed
ROOM_SHARE = 0.75  # of them, which are put into a room, if there are any
MOST_REPEATS = 15
NOISE_GAIN_DB = 5  # the most that another pair's noise is made louder or quieter


class EnhancementTask(Task):
    """A task of taking noise out of speech. Its examples hold a `noisy` and a `clean` wave.

    With `remix`, each is mixed afresh from a voice, a noise and a room. `crop` is its length.
    """

    weight_decay = 0.0

    def __init__(self, data: PairData, *, remix: bool, crop: int) -> None:
        self.data = data
        self.train, self.val = data.train, data.val
        self.remix = remix
        self.crop = crop
        # The recorded pairs whose noise can be taken from the voice, by subtraction.
        self.lenders = [own for own in self.train if own.additive and not own.mixed]
        self.classes = _kinds(self.train)
        self.has_recorded = not all(segment.mixed for segment in self.train)

    def example(self, index: int, seed: int) -> Example:
        rng = np.random.default_rng(seed)
        segment = self.train[index]
        if self.remix and segment.additive:
            [voice] = self._random_crop(segment, rng, "dry" if segment.has_room else "clean")
            adds_voices = self.has_recorded and segment.mixed  # so it needs no other pitches
            noisy, clean = self._mixed_afresh(voice, rng, 0 if adds_voices else SPEED_SHARE)
        else:
            noisy, clean = self._random_crop(segment, rng, *SIDES)
        return {"noisy": noisy, "clean": clean}

    def validate(self, batches: Batches, hardware: Hardware) -> Scores:
        def example(index: int) -> Example:
            return {side: self._read(self.val[index], side) for side in SIDES}

        with hardware.autocast():
            total = sum(
                self.measure(self.network, batch)["loss"].double() * len(batch["clean"])
                for batch in batches(example, len(self.val))
            )
        return {"loss": float(total) / len(self.val)}

    def model(self, best: Scores) -> Model:
        return Model(self.network, self.data.frontend)

    def _mixed_afresh(
        self, voice: Wave, rng: np.random.Generator, speed_share: float
    ) -> tuple[Wave, Wave]:
        """Return a new noisy and clean pair of this voice, which may be played at another speed.

        Each voice meets every noise, at other pitches too, so neither is learnt by heart. If there
        are both recorded pairs and a folder of noise, each gives noises by its length.
        """
        sounds = self.data.sounds
        lent = len(self.lenders) * self.data.frontend.clip_samples
        borrows = lent and (not sounds.noises or rng.random() < lent / (lent + sounds.samples))
        noise = self._borrowed_noise(voice, rng) if borrows else np.zeros_like(voice)
        if rng.random() < speed_share:
            voice = _at_speed(voice, rng.uniform(*SPEEDS), rng.random())
        heard = target = voice
        if sounds.rooms and rng.random() < ROOM_SHARE:
            heard, target = in_room(voice, sounds.room(rng))
        if sounds.noises and not borrows:
            stretch = sounds.noise(len(voice), rng) / np.float32(FULL_SCALE)
            noise = at_snr(heard, stretch, self.data.mixing.snr_at(rng.random()))
        return heard + noise, target

    def _borrowed_noise(self, voice: Wave, rng: np.random.Generator) -> Wave:
        """Return a recorded pair's noise, about as loud beside this voice as beside its own."""
        lender = self.lenders[rng.integers(len(self.lenders))]
        noisy, clean = self._random_crop(lender, rng, *SIDES)
        gain = (voice.std() + 1e-6) / (clean.std() + 1e-3)
        gain *= 10 ** (rng.uniform(-NOISE_GAIN_DB, NOISE_GAIN_DB) / 20)
        return np.float32(gain) * np.roll(noisy - clean, rng.integers(len(voice)))

    def _random_crop(self, segment: Segment, rng: np.random.Generator, *sides: str) -> list[Wave]:
        """Return the same random stretch of some sides of a segment."""
        start = rng.integers(self.data.frontend.clip_samples - self.crop + 1)
        return [self._read(segment, side)[start : start + self.crop] for side in sides]

    def _read(self, segment: Segment, side: str) -> Wave:
        """Return one side of a segment, in -1..1."""
        return self.data.samples(segment, side) / np.float32(FULL_SCALE)


def _kinds(segments: list[Segment]) -> list[int]:
    """Sort the segments into classes, each of which is drawn equally often.

    Recorded pairs show what the model will meet, so a larger amount of other speech must not crowd
    them out. They get a class of their own, which is repeated at most `MOST_REPEATS` times.
    """
    mixed = sum(segment.mixed for segment in segments)
    recorded = len(segments) - mixed
    if not 0 < recorded < mixed:
        return [0] * len(segments)
    others = math.ceil(mixed / (MOST_REPEATS * recorded))
    return [1 + at % others if segment.mixed else 0 for at, segment in enumerate(segments)]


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
