"""The whole config: its sections, their defaults, and what follows from them."""

from dataclasses import asdict, dataclass, field, fields, replace
from typing import Annotated, Any

from annotated_types import Interval, MinLen

from speechmill.config.models.base import Network
from speechmill.config.models.cnn import CnnSettings
from speechmill.config.models.phasen import PhasenSettings
from speechmill.config.models.tdnn import TdnnSettings
from speechmill.config.models.whisper import WhisperSettings
from speechmill.config.sampling import SPEECH_RATE
from speechmill.config.settings import (
    AudioSettings,
    AugmentSettings,
    Auto,
    ClassSettings,
    ComputeSettings,
    CorpusSettings,
    Export,
    Frontend,
    Mixing,
    Mode,
    PairSettings,
    PairSplitSettings,
    Pictures,
    Section,
    SnrRange,
    SplitSettings,
    each,
)

ENHANCER, ENSEMBLE = "phasen", "ensemble"  # names under models/ that a user's model cannot have
# The settings, in any section, that name one of the user's folders or files.
SOUNDS = ("noise", "test_noise", "rirs")  # the folders of what is mixed into clean speech
SPEECH = ("root", "clean", "noisy", "test_clean", "test_noisy", "more_clean")
FOLDERS = {"audio", "test_audio", *SPEECH, *SOUNDS}
FILES = {"labels", "test_list", "test_answers", "pairs", "test_pairs", "exclude"}


def default_models() -> dict[str, Network]:
    """Return the models that every config has, by name. `train` says which are trained."""
    return {
        "main": CnnSettings(preset="compact"),
        "augmented": CnnSettings(
            pictures="augmented", dropout=0.3, batch_size=23, start_from="main"
        ),
        "tdnn": TdnnSettings(),
        "whisper": WhisperSettings(),
        "tiny": WhisperSettings(encoder="openai/whisper-tiny", tuned_layers=3, batch_size=16),
    }


@dataclass(frozen=True)
class EnhancementSettings(PairSettings):
    """The `enhancement` section: the pairs of noisy and clean speech, and the models."""

    model: Network = field(default_factory=PhasenSettings)
    models: dict[str, Network] = field(default_factory=dict)


@dataclass(frozen=True)
class Config(Section):
    """Every setting of a run. `loading.load_config` makes one from what the user wrote."""

    output: Annotated[str, MinLen(1)] = "results"
    seed: int = 0
    shards: Annotated[int, Interval(ge=1, le=10_000)] | Auto = "auto"
    max_rejected: Annotated[float, Interval(ge=0, le=1)] = 0.1
    corpus: CorpusSettings | tuple[CorpusSettings, ...] = field(default_factory=CorpusSettings)
    classes: ClassSettings = field(default_factory=ClassSettings)
    exclude: str | None = None
    audio: AudioSettings = field(default_factory=AudioSettings)
    split: SplitSettings = field(default_factory=SplitSettings)
    augment: AugmentSettings = field(default_factory=AugmentSettings)
    train: tuple[str, ...] = ("main", "augmented")
    export: tuple[Export, ...] = ("caffe",)
    models: dict[str, Network] = field(default_factory=default_models)
    enhancement: EnhancementSettings = field(default_factory=EnhancementSettings)
    compute: ComputeSettings = field(default_factory=ComputeSettings)

    @property
    def corpora(self) -> tuple[CorpusSettings, ...]:
        """The corpora as a tuple, whether `corpus` names none, one or several."""
        if isinstance(self.corpus, tuple):
            return self.corpus
        return (self.corpus,) if self.corpus.audio else ()

    @property
    def enhancers(self) -> dict[str, Network]:
        """The enhancement models, by name. Beside others, the default one counts if it was set."""
        section = self.enhancement
        is_set = section.model != PhasenSettings(seed=self.seed)
        is_started_from = any(model.starts_from == ENHANCER for model in section.models.values())
        counts = is_set or is_started_from or not section.models
        return ({ENHANCER: section.model} if counts else {}) | section.models

    def frontend(self, name: str) -> Frontend:
        """Return how audio becomes the input of the model with this name."""
        if name in self.enhancers:
            segment = AudioSettings(self.audio.channel, self.enhancement.segment_seconds)
            return self.enhancers[name].frontend(segment, self.augment, self.seed)
        return self.models[name].frontend(self.audio, self.augment, self.seed)

    def pictures(self, kind: Pictures, mode: Mode = "stored") -> Frontend:
        """Return the frontend that draws one kind of picture, whichever models are trained."""
        return Frontend.of_pictures(kind, self.audio, replace(self.augment, mode=mode), self.seed)

    @property
    def mixing(self) -> Mixing:
        """The settings that decide a pair's samples.

        With nothing to mix in, the seed decides nothing. It is then left out, so it makes nothing
        stale.
        """
        snrs = self.enhancement.snrs
        if not self.enhancement.can_mix("test"):
            return Mixing(self.audio.channel)
        if isinstance(snrs, SnrRange):
            return Mixing(self.audio.channel, (snrs.min, snrs.max), self.seed, snrs_are_range=True)
        return Mixing(self.audio.channel, snrs, self.seed)

    @property
    def pair_split(self) -> PairSplitSettings:
        """The part of the `enhancement` section that decides the pairs' split and segments."""
        names = [setting.name for setting in fields(PairSplitSettings)]
        return PairSplitSettings(**{name: getattr(self.enhancement, name) for name in names})

    def paths(self, keys: set[str]) -> list[str]:
        """Return the paths that the settings in `keys` name: pass `FOLDERS` or `FILES`."""
        sections = [*map(vars, self.corpora), vars(self.enhancement), {"exclude": self.exclude}]
        paths: list[str] = []
        for section in sections:
            for key, value in section.items():
                if key in keys and value:
                    paths += each(value)
        return paths

    @property
    def has_pairs(self) -> bool:
        """Whether the `enhancement` section names any folder or file."""
        return any(path for key, path in vars(self.enhancement).items() if key in FOLDERS | FILES)

    @property
    def trained(self) -> list[str]:
        """The language models to train: those asked for, and those that they start from."""
        # With `augment.copies: 0`, a model of augmented pictures has no views to learn from.
        names = [name for name in dict.fromkeys(self.train) if self.frontend(name).views]
        for name in names:  # the list grows, so a whole chain of models is followed
            start = self.models[name].starts_from
            if start and start not in names:
                names.append(start)
        return names if self.corpora else []

    @property
    def reviewer(self) -> str | None:
        """The model whose encoder `review` uses: one that is trained anyway, if there is one."""
        names = [*self.trained, *self.models]
        return next((name for name in names if self.models[name].embedded_by), None)

    @property
    def stores(self) -> list[str]:
        """The stores that are prepared, for the trained models and for exports of audio."""
        stores = {frontend.store for frontend in self._prepared_for}
        if self.exports_audio:
            stores.add(f"waveform{SPEECH_RATE}")
        return sorted(stores)

    @property
    def exports_audio(self) -> bool:
        """Whether any export holds the clips' audio. `caffe` holds pictures, and `wavs` pairs."""
        return any(kind not in ("caffe", "wavs") for kind in self.export)

    @property
    def shown_pictures(self) -> list[Frontend]:
        """The kinds of picture that are drawn, plain first."""
        drawn = {frontend.shows: frontend for frontend in self._prepared_for}
        return [drawn[kind] for kind in ("plain", "augmented") if kind in drawn]

    @property
    def _prepared_for(self) -> list[Frontend]:
        """The inputs that are prepared: those of the trained models.

        With no models, they are both kinds of picture, unless audio is all that is to be exported.
        """
        frontends = [self.frontend(name) for name in self.trained]
        if not frontends and ("caffe" in self.export or not self.exports_audio):
            frontends = [self.pictures(kind, self.augment.mode) for kind in ("plain", "augmented")]
        return [frontend for frontend in frontends if frontend.views]

    def in_use(self) -> dict[str, Any]:
        """Return the settings, less the models and the sections that decide nothing in this run."""
        idle = [] if self.has_pairs else ["enhancement"]
        if not self.corpora:
            idle += "corpus classes exclude split augment train export models".split()
        elif not self.shown_pictures:
            idle += ["augment"]
        used = asdict(replace(self, models={name: self.models[name] for name in self.trained}))
        return {key: value for key, value in used.items() if key not in idle}
