"""What speechmill reads from the project in the working folder. Every release can run this."""

import json
import zlib
from pathlib import Path

import lmdb
import numpy as np
import torch

from speechmill.dataset import SpectrogramDataset
from speechmill.evaluation.denoiser import Denoiser
from speechmill.evaluation.identifier import Identifier
from speechmill.settings import ComputeSettings
from speechmill.store.database import close_stores, read_record

try:
    from speechmill.networks.file import load_model
except ImportError:
    from speechmill.models.file import load_model  # where 0.1.0 had it

FLOAT32 = ComputeSettings("cpu", "float32")


def stores():
    """A checksum of each record of each store."""
    found = {}
    for store in sorted(Path("results/lmdb").glob("*/000")):
        close_stores()
        with lmdb.open(str(store), readonly=True, lock=False) as env, env.begin() as records:
            keys = [key.decode() for key in records.cursor().iternext(values=False)]
        found[store.parent.name] = {k: zlib.crc32(read_record(store.resolve(), k)) for k in keys}
    close_stores()
    return found


def pictures():
    """A checksum of each training picture, with its label."""
    return [
        [zlib.crc32(picture.numpy()), label]
        for kind in ("plain", "augmented")
        for picture, label in SpectrogramDataset("results", "train", kind)
    ]


def language_models():
    """Each one's logits for a stored input, and its probabilities for a recording."""
    found = {}
    for path in sorted(Path("results/models").glob("*/model.pt")):
        if (name := path.parent.name) == "phasen":
            continue
        own = {"network": "mine:make"} if name == "own" else {}
        model = load_model(path, *own.values())
        if model.frontend.shows in ("plain", "augmented"):
            stored = SpectrogramDataset("results", "val", model.frontend.shows)[0][0]
        else:
            stored = torch.tensor(np.resize(_samples("waveform16000", "m1_0"), (1, 51_200)))
        answer = Identifier(path, FLOAT32, **own).identify("results/wav/000/f1_1.wav")
        found[name] = {"logits": model.network(stored)[0].tolist(), "languages": answer.languages}
    return found


def enhanced():
    """Every hundredth sample."""
    blocks = Denoiser("results/models/phasen/model.pt", FLOAT32).denoise(
        [_samples("pairs", "m1_0/noisy")]
    )
    return np.concatenate(list(blocks))[::100].tolist()


def _samples(store, key):
    return np.frombuffer(read_record(Path("results/lmdb", store, "000").resolve(), key), "<i2")


if __name__ == "__main__":
    parts = (stores, pictures, language_models, enhanced)
    print(json.dumps({part.__name__: part() for part in parts}))
