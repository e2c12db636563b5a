"""What one run is to do. The main process makes it; jobs on other nodes only read it."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from speechmill.errors import SpeechmillError
from speechmill.layout import Layout, shard_names
from speechmill.settings import Config


@dataclass
class Plan:
    config: Config
    token: str  # names this run's private folder
    roots: dict[str, str] = field(default_factory=dict)  # the folders that inputs lie in
    orders: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Estimates for each shard, made before any decoding: (clips, seconds of audio).
    sizes: list[tuple[int, float]] = field(default_factory=list)
    pair_sizes: list[tuple[int, float]] = field(default_factory=list)
    trains_enhancer: bool = False

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.config.output)

    @property
    def folder(self) -> Path:
        return self.layout.runs / self.token

    def order(self, key: str) -> Path:
        if key not in self.orders:
            raise SpeechmillError(f"nothing in the config gives {key}")
        return self.layout.orders / self.orders[key]

    @cached_property
    def shards(self) -> list[str]:
        return shard_names(len(self.sizes))

    @cached_property
    def pair_shards(self) -> list[str]:
        return shard_names(len(self.pair_sizes))

    @property
    def manifests(self) -> list[str]:
        return ["manifest"] * bool(self.sizes) + ["pair_manifest"] * bool(self.pair_sizes)

    @cached_property
    def models(self) -> list[str]:
        """The language models to train: those asked for, and those that they start from."""
        config = self.config
        names = [name for name in dict.fromkeys(config.train) if config.frontend(name).views]
        for name in names:
            if (start := config.start_of(name)) and start not in names:
                names.append(start)
        return names if self.sizes else []

    @cached_property
    def stores(self) -> list[str]:
        """The stores that those models are fed from; with no models, the ones for both CNNs."""
        config = self.config
        frontends = [config.frontend(name) for name in self.models] or [
            config.pictures(kind, config.augment.mode) for kind in ("plain", "augmented")
        ]
        return sorted({frontend.store for frontend in frontends if frontend.views})

    @property
    def pictures(self) -> list[str]:
        return [kind for kind in self.stores if not kind.startswith("waveform")]

    @property
    def decoded_to(self) -> str:
        """Whose receipts the split is made from. All decoding gives the same ones."""
        return "wav" if self.pictures else self.stores[-1]

    @property
    def receipts(self) -> list[Path]:
        return [self.layout.receipt(self.decoded_to, shard) for shard in self.shards]

    @property
    def pair_receipts(self) -> list[Path]:
        return [self.layout.receipt("pairs", shard) for shard in self.pair_shards]

    @property
    def versions(self) -> list[str]:
        """Which audio of the enhancement test set is scored."""
        return ["noisy", "enhanced"] if self.trains_enhancer else ["noisy"]

    def store_files(self, kind: str) -> list[Path]:
        shards = self.pair_shards if kind == "pairs" else self.shards
        return [file for shard in shards for file in self.layout.store_files(kind, shard)]
