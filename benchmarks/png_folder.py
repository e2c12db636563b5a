"""A rival for loading: PNG files read with Pillow."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import Dataset

from speechmill.runtime.files import read_csv
from speechmill.spectrogram.picture import png_name


class PngFolder(Dataset):
    def __init__(self, output: Path, kind: str, views: int) -> None:
        self.paths = [
            output / "png" / kind / row["shard"] / png_name(kind, row["clip"], view)
            for row in read_csv(output / "splits/train.csv")
            for view in range(views)
        ]

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        return torch.from_numpy(np.array(Image.open(self.paths[index])))[None], 0
