"""Every setting, its type and its default. `config.yaml` describes them for users.

These are plain dataclasses so that jobs start without importing pydantic, which checks them
once, in `config`.
"""

from dataclasses import dataclass, field, is_dataclass, replace
from typing import Annotated, Any, Literal, get_args, get_type_hints

from annotated_types import Ge, Gt, Interval, MinLen

from speechmill.sampling import PICTURE_RATE, SPEECH_RATE

Auto = Literal["auto"]
Count = Annotated[int, Ge(1)]
Positive = Annotated[float, Gt(0)]
Dropout = Annotated[float, Interval(ge=0, lt=1)]
Channel = Literal["mean", "first"]
Mode = Literal["stored", "online"]
Pictures = Literal["plain", "augmented"]


class Section:
    __pydantic_config__ = {"extra": "forbid", "coerce_numbers_to_str": True}  # noqa: RUF012


@dataclass(frozen=True)
class CorpusSettings(Section):
    audio: str | None = None
    labels: str | None = None
    test_audio: str | None = None
    test_list: str | None = None
    test_answers: str | None = None
    layout: str = "auto"
    file_column: str | None = None
    label_column: str | None = None
    speaker_column: str | None = None
    split_column: str | None = None
    max_per_class: Count | None = None


@dataclass(frozen=True)
class AudioSettings(Section):
    channel: Channel = "mean"
    clip_seconds: Annotated[float, Interval(ge=0.5, le=60)] = 10.0
    min_seconds: Positive = 0.5


@dataclass(frozen=True)
class SplitSettings(Section):
    train_per_class: Count | Literal["auto", "all"] = "auto"
    val_per_class: Count | Auto = "auto"
    order: Literal["hashed", "listed"] = "hashed"
    separate: Literal["speakers", "recordings", "clips"] = "speakers"


@dataclass(frozen=True)
class AugmentSettings(Section):
    copies: Annotated[int, Interval(ge=0, le=200)] = 20
    mode: Mode = "stored"
    warp: Annotated[float, Interval(ge=0, le=0.1)] = 0.1
    view_seconds: Annotated[float, Ge(0.1)] | Auto = "auto"


@dataclass(frozen=True)
class Schedule(Section):
    steps: Count | Auto = "auto"
    batch_size: Count = 32
    learning_rate: Positive | Auto = "auto"


@dataclass(frozen=True)
class CnnSettings(Schedule):
    network: Literal["cnn"] = "cnn"
    preset: Literal["modern", "caffe"] = "modern"
    pictures: Pictures = "plain"
    dropout: Dropout = 0.5
    start_from: str | None = None


@dataclass(frozen=True)
class TdnnSettings(Schedule):
    network: Literal["tdnn"] = "tdnn"
    width: Annotated[int, Interval(ge=8, le=4096)] = 256
    crop_seconds: Annotated[float, Ge(0.5)] = 3.0


@dataclass(frozen=True)
class WhisperSettings(Schedule):
    network: Literal["whisper"] = "whisper"
    encoder: str = "openai/whisper-small"


@dataclass(frozen=True)
class PhasenSettings(Schedule):
    batch_size: Count = 4
    preset: Literal["published", "small"] = "published"
    remix: bool = True


ModelSettings = CnnSettings | TdnnSettings | WhisperSettings


@dataclass(frozen=True)
class EnhancementSettings(Section):
    root: str | None = None
    clean: str | None = None
    noisy: str | None = None
    pairs: str | None = None
    test_clean: str | None = None
    test_noisy: str | None = None
    test_pairs: str | None = None
    noise: str | None = None
    snrs: Annotated[tuple[Annotated[float, Interval(ge=-30, le=60)], ...], MinLen(1)] = (
        0.0,
        5.0,
        10.0,
        15.0,
    )
    test_speakers: tuple[str, ...] = ()
    val_speakers: tuple[str, ...] = ()
    segment_seconds: Annotated[float, Interval(ge=0.5, le=30)] = 4.0
    min_seconds: Positive | Auto = "auto"
    model: PhasenSettings = PhasenSettings()


@dataclass(frozen=True)
class ComputeSettings(Section):
    """How models are run. Changing one of these makes nothing stale."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    checkpoint_minutes: Positive = 10.0


def default_models() -> dict[str, ModelSettings]:
    return {
        "main": CnnSettings(),
        "augmented": CnnSettings(
            pictures="augmented", dropout=0.3, batch_size=23, start_from="main"
        ),
        "tdnn": TdnnSettings(),
        "whisper": WhisperSettings(),
    }


@dataclass(frozen=True)
class Frontend:
    """How audio becomes one model's input. It travels in the model's file."""

    shows: Pictures | Literal["waveform"]
    audio: AudioSettings
    augment: AugmentSettings = AugmentSettings()
    seed: int = 0

    @property
    def rate(self) -> int:
        return SPEECH_RATE if self.shows == "waveform" else PICTURE_RATE

    @property
    def clip_samples(self) -> int:
        return round(self.audio.clip_seconds * self.rate)

    @property
    def views(self) -> int:
        """How many inputs a clip's prediction is the mean over."""
        return self.augment.copies if self.shows == "augmented" else 1

    @property
    def reads_pngs(self) -> bool:
        return self.shows != "waveform" and self.augment.mode == "stored"

    @property
    def store(self) -> str:
        """The folder under `lmdb/` that the model is fed from."""
        return self.shows if self.reads_pngs else f"waveform{self.rate}"


@dataclass(frozen=True)
class Config(Section):
    output: Annotated[str, MinLen(1)] = "results"
    seed: int = 0
    shards: Annotated[int, Interval(ge=1, le=10_000)] | Auto = "auto"
    max_rejected: Annotated[float, Interval(ge=0, le=1)] = 0.1
    corpus: CorpusSettings = CorpusSettings()
    audio: AudioSettings = AudioSettings()
    split: SplitSettings = SplitSettings()
    augment: AugmentSettings = AugmentSettings()
    train: tuple[str, ...] = ("main", "augmented")
    models: dict[str, ModelSettings] = field(default_factory=default_models)
    enhancement: EnhancementSettings = EnhancementSettings()
    compute: ComputeSettings = ComputeSettings()

    def frontend(self, name: str) -> Frontend:
        model = self.models[name]
        if isinstance(model, CnnSettings):
            return self.pictures(model.pictures, self.augment.mode)
        return Frontend("waveform", self.audio)

    def pictures(self, kind: Pictures, mode: Mode) -> Frontend:
        """Leaves out what plain pictures do not depend on, so that it cannot make them stale."""
        if kind == "plain":
            return Frontend(kind, self.audio, AugmentSettings(mode=mode))
        return Frontend(kind, self.audio, replace(self.augment, mode=mode), self.seed)

    def start_of(self, name: str) -> str | None:
        """The model whose convolutions this one starts from."""
        model = self.models[name]
        return model.start_from if isinstance(model, CnnSettings) else None


def restore(kind: Any, value: Any) -> Any:
    """Turn settings that were checked and then saved as JSON back into their dataclass."""
    if kind == ModelSettings:
        kind = next(option for option in get_args(kind) if option.network == value["network"])
    if not (is_dataclass(kind) and isinstance(kind, type)):
        return value
    hints = get_type_hints(kind)
    return kind(**{name: restore(hints[name], item) for name, item in value.items()})
