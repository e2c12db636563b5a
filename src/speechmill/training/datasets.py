"""Prepared clips and pairs as torch `Dataset`s, for users' own training code."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch.utils.data import Dataset

from speechmill.audio.samples import FULL_SCALE, Samples, fill
from speechmill.config.sampling import SPEECH_RATE
from speechmill.config.settings import AudioSettings, AugmentSettings, Frontend, Pictures
from speechmill.corpus.clips import PARTS, Clip, shard_name
from speechmill.pairs.table import PairRow, PairTable
from speechmill.runtime.contents import OUT_OF_DATE
from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.files import csv_rows, read_csv, read_json, read_lines, read_rows
from speechmill.store.database import ABOUT, close_stores
from speechmill.store.waveforms import SIDES, pair_key, read_waveform
from speechmill.training.data import Clips

Example = tuple[torch.Tensor, int]


class Row(Clip):
    """A row of `clips.csv`. The user's own columns are in `columns`, and are attributes too."""

    columns: dict[str, str]

    def __getattr__(self, name: str) -> str:
        if name not in vars(self).get("columns", ()):
            raise AttributeError(f"clips.csv has no column {name}")
        return self.columns[name]

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | self.columns


class _Split(Dataset[Example]):
    """One split of an output folder, as a dataset of (input, label id).

    `labels[id]` is the language; a test clip with no answer has id -1. `cure` tells the user what
    to do if the stores are missing or out of date.

    It holds no open store, so it is safe in a loader's workers however they are started.
    """

    def __init__(self, output: Path | str, split: str, frontend: Frontend, cure: str) -> None:
        root = Path(output).resolve()
        rows = _rows(root, split)
        _refuse_out_of_date(root, ("splits/", "clips.csv", f"lmdb/{frontend.store}/"), cure)
        stores = _stores(root / "lmdb" / frontend.store, rows, cure)
        close_stores()  # `prepare` may have replaced them since they were opened
        self.labels = read_lines(root / "splits/labels.txt")
        self._clips = Clips(rows, self.labels, stores, frontend)
        about = read_json(stores[int(rows[0].shard)] / ABOUT) if rows else {}
        self._columns = _users_columns(root, split)
        self._views: int = about.get("views", 1)

    def __len__(self) -> int:
        return len(self._clips) * self._views

    def __getitem__(self, index: int) -> Example:
        clip, view = self._clip_and_view(index)
        return self._input(clip, view), int(self._clips.classes[clip])

    def row(self, index: int) -> Row:
        """Return an item's row of `clips.csv`: its clip, file, speaker, span and so on.

        The transcript and the user's own columns are there too.
        """
        number, _ = self._clip_and_view(index)
        clip = self._clips.rows[number]
        row = Row(*clip)
        row.columns = dict(self._columns.get(clip.clip, {}))
        return row

    def _clip_and_view(self, index: int) -> tuple[int, int]:
        """Return the numbers of an item's clip and of its view."""
        position = range(len(self))[index]  # this takes negative indices, and raises IndexError
        return divmod(position, self._views)

    def _input(self, clip: int, view: int) -> torch.Tensor:
        raise NotImplementedError


class SpectrogramDataset(_Split):
    """One split's pictures, as (uint8 tensor [1, 256, width], label id). Each view is an item."""

    def __init__(self, output: Path | str, split: str = "train", kind: Pictures = "plain") -> None:
        cure = f"run `prepare` with a model in `train` that is shown stored {kind} pictures"
        super().__init__(output, split, Frontend(kind, AudioSettings(), AugmentSettings()), cure)

    def _input(self, clip: int, view: int) -> torch.Tensor:
        return torch.from_numpy(self._clips.picture(clip, view))[None]


class WaveformDataset(_Split):
    """One split's clips, as (float32 tensor [samples] in -1..1 at 16 kHz, label id).

    With `seconds`, each is cut or repeated to that length, so that they can be batched.
    """

    def __init__(
        self, output: Path | str, split: str = "train", seconds: float | None = None
    ) -> None:
        cure = "list waveforms under `export` in the config, and run `export`"
        super().__init__(output, split, Frontend("waveform", AudioSettings()), cure)
        self._length = None if seconds is None else round(seconds * SPEECH_RATE)

    def _input(self, clip: int, view: int) -> torch.Tensor:
        return _as_tensor(self._clips.waveform(clip), self._length)


class PairDataset(Dataset[tuple[torch.Tensor, torch.Tensor]]):
    """One split's pairs, as (noisy, clean): float32 tensors [samples] in -1..1 at 16 kHz.

    With `seconds`, each is cut or repeated to that length, so that they can be batched.
    """

    def __init__(
        self, output: Path | str, split: str = "train", seconds: float | None = None
    ) -> None:
        root = Path(output).resolve()
        _check_split(split)
        cure = "run `prepare` with an `enhancement` section in the config"
        path = root / "enhancement/pairs.csv"
        if not path.exists():
            raise SpeechmillError(f"there is no {path}; {cure}")
        _refuse_out_of_date(root, ("enhancement/pairs.csv", "lmdb/pairs/"), cure)
        self._table = PairTable.read(path)
        self._rows = [row for row in self._table.rows if row.split == split and row.shard]
        self._stores = _stores(root / "lmdb/pairs", self._rows, cure)
        close_stores()  # `prepare` may have replaced them since they were opened
        self._length = None if seconds is None else round(seconds * SPEECH_RATE)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        row = self._rows[index]
        store = self._stores[int(row.shard)]
        noisy, clean = (read_waveform(store, pair_key(row.clip, side)) for side in SIDES)
        return _as_tensor(noisy, self._length), _as_tensor(clean, self._length)

    def row(self, index: int) -> SimpleNamespace:
        """Return an item's row of `pairs.csv`, with an attribute for each column."""
        row = self._rows[index]
        return SimpleNamespace(row._asdict() | self._table.columns.of(row.clip))


def _as_tensor(samples: Samples, length: int | None) -> torch.Tensor:
    """Return samples as floats in -1..1, cut or repeated to `length` if there is one."""
    fitted = samples if length is None else fill(samples, length)
    return torch.from_numpy(fitted.astype("float32")).div_(FULL_SCALE)


def _check_split(split: str) -> None:
    if split not in (*PARTS, "unused"):
        raise SpeechmillError(f"the split should be {', '.join(PARTS)} or unused, not {split!r}")


def _rows(root: Path, split: str) -> list[Clip]:
    """Read the clips of one split from an output folder."""
    _check_split(split)
    manifest = root / "clips.csv"
    if manifest.exists():
        return [row for row in read_rows(manifest, Clip) if row.split == split]
    # Release 0.1.0 wrote no manifest, but a table for each split.
    table = root / f"splits/{split}.csv"
    if not table.exists():
        raise SpeechmillError(f"there is no {manifest}; run `prepare` first")
    return [
        Clip(
            row["clip"],
            row["file"],
            0,
            float(row["seconds"]),
            row["label"],
            row["speaker"],
            split=split,
            shard=row["shard"],
        )
        for row in read_csv(table)
    ]


def _stores(folder: Path, rows: list[Clip] | list[PairRow], cure: str) -> list[Path]:
    """Return the store of each shard, in order. Those that the rows lie in must exist."""
    last_shard = max((int(row.shard) for row in rows), default=0)
    stores = [folder / shard_name(number) for number in range(last_shard + 1)]
    for shard in sorted({row.shard for row in rows}):
        store = stores[int(shard)]
        if not (store / ABOUT).exists():
            raise SpeechmillError(f"there is no {store}; {cure}")
    return stores


def _users_columns(root: Path, split: str) -> dict[str, dict[str, str]]:
    """Return the user's own columns of `clips.csv` for each clip of a split, by the clip's name."""
    manifest = root / "clips.csv"
    if not manifest.exists():
        return {}
    rows = csv_rows(manifest)
    header = next(rows)
    clip_at = header.index("clip")
    split_at = header.index("split")
    positions = {name: at for at, name in enumerate(header) if name not in Clip._fields}
    if not positions:
        return {}
    columns = {}
    for row in rows:
        if row[split_at] == split:
            columns[row[clip_at]] = {name: row[at] for name, at in positions.items()}
    return columns


def _refuse_out_of_date(root: Path, needed: tuple[str, ...], cure: str) -> None:
    """Raise an error if the output folder lists any of the `needed` paths as out of date."""
    if not (root / OUT_OF_DATE).exists():
        return
    stale = [path for path in read_lines(root / OUT_OF_DATE) if path.startswith(needed)]
    if stale:
        raise SpeechmillError(
            f"{root / stale[0]} is out of date: it was made from other recordings or settings; "
            f"{cure}"
        )
