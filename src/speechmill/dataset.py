"""Prepared pictures as a torch `Dataset`, for users' own training code."""

from pathlib import Path

import torch
from torch.utils.data import Dataset

from speechmill.contents import OUT_OF_DATE
from speechmill.errors import SpeechmillError
from speechmill.files import read_csv, read_json, read_lines
from speechmill.settings import Pictures
from speechmill.spectrogram.picture import png_name
from speechmill.store.database import ABOUT, close_stores, read_record
from speechmill.store.datum import datum_pixels


class SpectrogramDataset(Dataset[tuple[torch.Tensor, int]]):
    """One split's pictures, as (uint8 tensor [1, 256, width], label id).

    `labels[id]` is the language; a test clip with no answer has id -1. With `augmented`, each
    view of a clip is an item. The dataset holds no open store, so it is safe in forked and in
    spawned workers.
    """

    def __init__(self, output: Path | str, split: str = "train", kind: Pictures = "plain") -> None:
        root = Path(output).resolve()
        if not (table := root / f"splits/{split}.csv").exists():
            raise SpeechmillError(f"there is no {table}; run `prepare` first")
        _refuse_out_of_date(root, kind)
        close_stores()  # `prepare` may have replaced them since they were opened
        self.labels = read_lines(root / "splits/labels.txt")
        ids = {label: number for number, label in enumerate(self.labels)}
        rows = read_csv(table)
        self._clips = [(row["shard"], row["clip"], ids.get(row["label"], -1)) for row in rows]
        self._stores = {shard: root / "lmdb" / kind / shard for shard, _, _ in self._clips}
        self._kind = kind
        self._copies = _views_per_clip(self._stores[rows[0]["shard"]]) if rows else 0

    def __len__(self) -> int:
        return len(self._clips) * self._copies

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        clip, view = divmod(range(len(self))[index], self._copies)
        shard, name, label = self._clips[clip]
        record = read_record(self._stores[shard], png_name(self._kind, name, view))
        return torch.from_numpy(datum_pixels(record))[None], label


def _refuse_out_of_date(root: Path, kind: str) -> None:
    listed = read_lines(root / OUT_OF_DATE) if (root / OUT_OF_DATE).exists() else []
    if stale := [path for path in listed if path.startswith(("splits/", f"lmdb/{kind}/"))]:
        raise SpeechmillError(
            f"{root / stale[0]} is out of date: it was made from other recordings or settings; "
            f"run `prepare` with a model in `train` that is shown stored {kind} pictures"
        )


def _views_per_clip(store: Path) -> int:
    if not store.exists():
        raise SpeechmillError(
            f"there is no {store}; `prepare` stores {store.parent.name} pictures when "
            "augment.mode is stored and `train` names a model that is shown them"
        )
    views: int = read_json(store / ABOUT)["views"]
    return views
