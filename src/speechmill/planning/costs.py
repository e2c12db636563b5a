"""What each job needs, from the measurements in docs/clusters.md and the size of its input."""

import math
from typing import NamedTuple

from speechmill.planning.plan import Plan
from speechmill.sampling import PICTURE_RATE, SPEECH_RATE

# Clusters have slower cores, and far slower disks, than the machine that was measured.
SAFETY = 10
START_UP_MINUTES = 5
PIXELS_A_SECOND = 256 * 86
PNG_BYTES_A_PIXEL = 0.65
PASSES = 100  # over the clips; no network makes more with `steps: auto`
EXAMPLES_A_SECOND = 3000  # on a GPU


class Cost(NamedTuple):
    seconds: float
    memory_mb: int
    size: float = 0  # bytes
    files: int = 0

    @property
    def minutes(self) -> int:
        return START_UP_MINUTES + math.ceil(SAFETY * self.seconds / 60)

    @property
    def megabytes(self) -> int:
        return math.ceil(self.size / 1e6)


class Costs:
    """One method a stage, taking the rule's wildcards."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.config = plan, plan.config
        self.clips = sum(clips for clips, _ in plan.sizes)
        self.pair_seconds = sum(seconds for _, seconds in plan.pair_sizes)

    def of(self, stage: str, **wildcards: str) -> Cost:
        cost: Cost = getattr(self, f"_{stage}")(**wildcards)
        return cost

    def _convert(self, shard: str) -> Cost:
        clips, seconds = self.plan.sizes[int(shard)]
        return Cost(seconds / 1500, 900, 2 * PICTURE_RATE * seconds, clips)

    def _waveforms(self, rate: str, shard: str) -> Cost:
        cost = self._convert(shard)
        return cost._replace(size=cost.size * int(rate) / PICTURE_RATE, files=2)

    def _pixels(self, kind: str, clips: int) -> tuple[int, float]:
        """How many pictures that many clips give, and how many pixels in all."""
        seconds, augment = self.config.audio.clip_seconds, self.config.augment
        if kind == "augmented":
            seconds = 0.9 * seconds if augment.view_seconds == "auto" else augment.view_seconds
            clips *= augment.copies
        return clips, clips * seconds * PIXELS_A_SECOND

    def _spectrograms(self, kind: str, shard: str) -> Cost:
        pictures, pixels = self._pixels(kind, self.plan.sizes[int(shard)][0])
        return Cost(pixels / 3e8, 500, pixels * PNG_BYTES_A_PIXEL + 2048 * pictures, pictures)

    def _pack(self, kind: str, shard: str) -> Cost:
        size = self._spectrograms(kind, shard).size
        return Cost(size / 4e8, 500, size, 2)

    def _export(self, kind: str, part: str) -> Cost:
        pictures, pixels = self._pixels(
            kind, round(self.clips * (0.81 if part == "train" else 0.19))
        )
        return Cost(pixels / 3e8, 600 + pictures // 2000, pixels + 2048 * pictures, 3)

    def _lists(self) -> Cost:
        return Cost(self.clips / 20_000, 500 + self.clips // 250)

    def _small(self, **_: str) -> Cost:
        return Cost(10, 1000)

    def _train(self, name: str) -> Cost:
        model = self.config.models[name]
        automatic = PASSES * self.clips
        examples = automatic if model.steps == "auto" else model.steps * model.batch_size
        return Cost(
            120 + examples / EXAMPLES_A_SECOND, 8000, 4e8 if model.network == "whisper" else 1e8, 3
        )

    def _predict(self, name: str) -> Cost:
        return Cost(30 + self.clips / 200, 6000)

    def _pairs(self, shard: str) -> Cost:
        seconds = self.plan.pair_sizes[int(shard)][1]
        return Cost(seconds / 500, 1000, 4 * SPEECH_RATE * seconds, 2)

    def _train_enhancer(self) -> Cost:
        model = self.config.enhancement.model
        automatic = 50 * self.pair_seconds / 4
        segments = automatic if model.steps == "auto" else model.steps * model.batch_size
        return Cost(120 + segments / 200, 8000, 8e8 if model.preset == "published" else 5e7, 3)

    def _enhance(self, shard: str) -> Cost:
        clips, seconds = self.plan.pair_sizes[int(shard)]
        return Cost(30 + seconds / 50, 4000, 2 * SPEECH_RATE * seconds, clips)

    def _score(self, version: str, shard: str) -> Cost:
        return Cost(self.plan.pair_sizes[int(shard)][1] / 40, 700)
