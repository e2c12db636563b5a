"""The settings for corpora and audio, with their types and defaults.

A network's settings are in `models`, and `whole` puts the sections together. They are
plain dataclasses, so that jobs start without importing pydantic, which checks them once.
"""

import math
from dataclasses import dataclass, field, is_dataclass
from typing import Annotated, Any, Literal, get_type_hints

from annotated_types import Ge, Gt, Interval, MinLen

from speechmill.config.sampling import PICTURE_RATE, SPEECH_RATE

Auto = Literal["auto"]
Count = Annotated[int, Ge(1)]
Positive = Annotated[float, Gt(0)]
Decibels = Annotated[float, Interval(ge=-30, le=60)]
Channel = Literal["mean", "first"]
Export = Literal["caffe", "waveforms", "parquet", "webdataset", "lhotse", "wavs"]
Mode = Literal["stored", "online"]
Pictures = Literal["plain", "augmented"]
Side = Literal["train", "val", "test", "unused", "none"]
Texts = str | tuple[str, ...] | None  # a setting that takes one text, or a list of them


def each(texts: Texts) -> tuple[str, ...]:
    """Return the texts of a setting that takes one or a list."""
    return (texts,) if isinstance(texts, str) else tuple(texts or ())


class Section:
    """The base of each section of the config. It tells pydantic to refuse unknown keys."""

    __pydantic_config__ = {"extra": "forbid", "coerce_numbers_to_str": True}  # noqa: RUF012


@dataclass(frozen=True)
class CorpusSettings(Section):
    """A corpus's description. What it leaves open is proposed by `corpus.propose`."""

    audio: str | None = None
    pattern: Texts = None
    labels: Texts = None
    lists: Texts = None
    listed_in: Texts = None
    headings: tuple[str, ...] = ()
    test_audio: str | None = None
    test_list: str | None = None
    test_answers: str | None = None
    layout: str = "auto"
    file_column: str | None = None
    label_column: str | None = None
    speaker_column: str | None = None
    split_column: str | None = None
    start_column: str | None = None
    end_column: str | None = None
    duration_column: str | None = None
    time_unit: Literal["auto", "seconds", "milliseconds", "samples"] = "auto"
    ignore_columns: tuple[str, ...] = ()
    splits: dict[str, Side] = field(default_factory=dict)
    read_archives: bool | Auto = "auto"
    max_per_class: Count | None = None

    @property
    def tables(self) -> tuple[str, ...]:
        """The paths of the tables that `labels` names."""
        return each(self.labels)


@dataclass(frozen=True)
class ClassSettings(Section):
    """The `classes` section: which classes are used, and under what names."""

    keep: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    rename: dict[str, Annotated[str, MinLen(1)]] = field(default_factory=dict)
    min_clips: Count | Auto = "auto"


@dataclass(frozen=True)
class AudioSettings(Section):
    """The `audio` section: how a recording becomes clips of one channel."""

    channel: Channel = "mean"
    clip_seconds: Annotated[float, Interval(ge=0.5, le=60)] = 10.0
    min_seconds: Positive = 0.5


@dataclass(frozen=True)
class SplitSettings(Section):
    """The `split` section: how many clips go to each side, and what must not be on two sides."""

    train_per_class: Count | Literal["auto", "all"] = "auto"
    val_per_class: Annotated[int, Ge(0)] | Auto = "auto"
    test_per_class: Annotated[int, Ge(0)] | Auto = 0
    order: Literal["hashed", "listed"] = "hashed"
    separate: Literal["speakers", "recordings", "clips"] = "speakers"


@dataclass(frozen=True)
class AugmentSettings(Section):
    """The `augment` section: the warped and cropped pictures that are drawn of each clip."""

    copies: Annotated[int, Interval(ge=0, le=200)] = 20
    mode: Mode = "stored"
    warp: Annotated[float, Interval(ge=0, le=0.1)] = 0.1
    view_seconds: Annotated[float, Ge(0.1)] | Auto = "auto"


@dataclass(frozen=True)
class Schedule(Section):
    """The settings that every training has: its length, its batch size and its learning rate."""

    steps: Count | Auto = "auto"
    batch_size: Count = 32
    learning_rate: Positive | Auto = "auto"

    def auto_steps(self, examples: float) -> float:
        """Return what `steps: auto` means for a training set of so many examples."""
        raise NotImplementedError

    def rate(self, usual: float) -> float:
        """Return the learning rate, with `auto` worked out from the network's `usual` one."""
        return usual if self.learning_rate == "auto" else self.learning_rate

    def step_count(self, examples: float) -> int:
        """Return the number of steps to train for, with `auto` worked out."""
        return math.ceil(self.auto_steps(examples)) if self.steps == "auto" else self.steps


@dataclass(frozen=True)
class PairPattern(Section):
    """The patterns of the clean and the noisy files' paths, under `enhancement.root`."""

    clean: Texts = None
    noisy: Texts = None


@dataclass(frozen=True)
class SnrRange(Section):
    """A range of signal-to-noise ratios, from which mixtures draw evenly."""

    min: Decibels
    max: Decibels


@dataclass(frozen=True)
class PairSettings(Section):
    """Where the pairs of noisy and clean speech come from, and how they are split and cut."""

    root: str | None = None
    pattern: PairPattern = field(default_factory=PairPattern)
    splits: dict[str, Side] = field(default_factory=dict)
    clean: str | None = None
    noisy: str | None = None
    pairs: str | None = None
    test_clean: str | None = None
    test_noisy: str | None = None
    test_pairs: str | None = None
    more_clean: str | None = None
    noise: str | None = None
    test_noise: str | None = None
    rirs: str | None = None
    snrs: Annotated[tuple[Decibels, ...], MinLen(1)] | SnrRange = (0.0, 5.0, 10.0, 15.0)
    test_speakers: tuple[str, ...] = ()
    val_speakers: tuple[str, ...] = ()
    separate: Literal["speakers", "recordings"] = "speakers"
    segment_seconds: Annotated[float, Interval(ge=0.5, le=30)] = 4.0
    min_seconds: Positive | Auto = "auto"

    def can_mix(self, split: str) -> bool:
        """Tell whether there is a noise or a room for the clean speech on a side of the split."""
        return bool(self.noise or self.rirs or (split == "test" and self.test_noise))


@dataclass(frozen=True)
class Mixing:
    """The settings that decide a pair's samples."""

    channel: Channel = "mean"
    snrs: tuple[float, ...] = ()
    seed: int = 0
    snrs_are_range: bool = False  # if so, they are its two ends

    def snr_at(self, place: float) -> float:
        """Return the signal-to-noise ratio, in dB, for a random number from 0 to 1."""
        if self.snrs_are_range:
            low, high = self.snrs
            return round(low + place * (high - low), 1)
        return self.snrs[int(place * len(self.snrs))]


@dataclass(frozen=True)
class PairSplitSettings:
    """The settings that decide the pairs' split and their segments."""

    segment_seconds: float = 4.0
    min_seconds: float | Auto = "auto"
    val_speakers: tuple[str, ...] = ()
    separate: str = "speakers"

    @property
    def shortest(self) -> int:
        """The fewest samples that give a segment."""
        seconds = self.segment_seconds / 2 if self.min_seconds == "auto" else self.min_seconds
        return round(seconds * SPEECH_RATE)


@dataclass(frozen=True)
class ComputeSettings(Section):
    """How models are run. Changing one of these makes nothing stale."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    checkpoint_minutes: Positive = 10.0


@dataclass(frozen=True)
class Frontend:
    """How audio becomes one model's input. It travels in the model's file.

    A `waveform` is repeated to the length of a clip, and an `unrepeated` one is not.
    """

    shows: Pictures | Literal["waveform", "unrepeated", "embedding"]
    audio: AudioSettings
    augment: AugmentSettings = AugmentSettings()
    seed: int = 0

    @classmethod
    def of_pictures(
        cls, kind: Pictures, audio: AudioSettings, augment: AugmentSettings, seed: int
    ) -> Frontend:
        """Return the frontend for one kind of picture.

        It leaves out what plain pictures do not depend on, so that this cannot make them stale.
        """
        if kind == "plain":
            return cls(kind, audio, AugmentSettings(mode=augment.mode))
        return cls(kind, audio, augment, seed)

    @property
    def is_picture(self) -> bool:
        return self.shows in ("plain", "augmented")

    @property
    def rate(self) -> int:
        return PICTURE_RATE if self.is_picture else SPEECH_RATE

    @property
    def clip_samples(self) -> int:
        return round(self.audio.clip_seconds * self.rate)

    @property
    def lengths(self) -> tuple[int, int]:
        """The fewest and the most samples of an input. A clip is repeated or cut to fit.

        A pretrained encoder hears short speech better, and sooner, when it is not repeated.
        """
        is_pretrained = self.shows in ("unrepeated", "embedding")
        fewest = self.rate // 2 if is_pretrained else self.clip_samples
        return fewest, self.clip_samples

    @property
    def views(self) -> int:
        """How many inputs a clip's prediction is the mean over."""
        return self.augment.copies if self.shows == "augmented" else 1

    @property
    def reads_pngs(self) -> bool:
        """Whether the pictures are drawn ahead and stored, rather than drawn during training."""
        return self.is_picture and self.augment.mode == "stored"

    @property
    def store(self) -> str:
        """The folder under `lmdb/` that preparation makes for the model."""
        return self.shows if self.reads_pngs else f"waveform{self.rate}"


def restore(kind: Any, value: Any) -> Any:
    """Turn settings that were checked and then saved as JSON back into their dataclass."""
    if not (is_dataclass(kind) and isinstance(kind, type)):
        return value
    hints = get_type_hints(kind)
    return kind(**{name: restore(hints[name], item) for name, item in value.items()})
