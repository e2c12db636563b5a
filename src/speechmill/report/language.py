"""What the report shows of the language branch."""

from typing import Any

import numpy as np

from speechmill.audio.decode import resample
from speechmill.audio.samples import Samples, read_wav
from speechmill.evaluation.probabilities import read_probabilities
from speechmill.files import read_csv, read_json
from speechmill.layout import ENSEMBLE, Layout
from speechmill.report import figures, media
from speechmill.sampling import PICTURE_RATE
from speechmill.settings import Frontend
from speechmill.spectrogram.draw import draw
from speechmill.spectrogram.picture import fixed_view
from speechmill.store.waveforms import read_waveform

MISTAKES = 8
CONFUSIONS = 10
SMALL_MATRIX, LARGEST_MATRIX = 24, 400


def corpus_section(layout: Layout, decoded_to: str, frontends: list[Frontend]) -> dict[str, Any]:
    row = read_csv(layout.split("train"))[0]
    samples = _clip(layout, decoded_to, row)
    views = [
        (f.shows, fixed_view(f, row["clip"], k)) for f in frontends for k in range(min(f.views, 2))
    ]
    pictures = [
        {
            "kind": kind,
            "view": view,
            "image": media.image(figures.spectrogram(pixels, offset=view.offset)),
        }
        for (kind, view), pixels in zip(
            views, draw(samples, [view for _, view in views]), strict=True
        )
    ]
    return {
        "split": read_json(layout.split_summary),
        "audit": read_json(layout.audit),
        "example": row | {"sound": media.sound(samples, PICTURE_RATE), "pictures": pictures},
    }


def models_section(layout: Layout, decoded_to: str, models: list[str]) -> dict[str, Any] | None:
    names = [*models, ENSEMBLE] if len(models) > 1 else models
    metrics = {
        name: read_json(layout.metrics(name)) for name in names if layout.metrics(name).exists()
    }
    if not metrics:
        return None
    best = max(metrics, key=lambda name: metrics[name]["val"]["accuracy"])
    part = "test" if metrics[best]["test"].get("accuracy", 1) < 1 else "val"  # where it errs
    return {
        "metrics": metrics,
        "best": best,
        "part": part,
        "confusions": {name: _confusion(scores[part]) for name, scores in metrics.items()},
        "mistakes": _worst_mistakes(layout, decoded_to, best, part),
    }


def _clip(layout: Layout, decoded_to: str, row: dict[str, str]) -> Samples:
    if decoded_to == "wav":
        return read_wav(layout.wavs(row["shard"]) / f"{row['clip']}.wav")
    samples = read_waveform(layout.store(decoded_to, row["shard"]), row["clip"])
    return resample(samples, int(decoded_to.removeprefix("waveform")), PICTURE_RATE)


def _confusion(scores: dict[str, Any]) -> dict[str, Any]:
    labels, counts = list(scores["languages"]), np.array(scores["confusion"])
    wrong = counts - np.diag(counts.diagonal())
    commonest = np.unravel_index(
        np.argsort(-wrong, axis=None, kind="stable")[:CONFUSIONS], wrong.shape
    )
    return {
        "languages": scores["languages"],
        "overview": len(labels) > SMALL_MATRIX and media.image(figures.confusion_overview(counts)),
        "rows": scores["confusion"] if len(labels) <= LARGEST_MATRIX else [],
        "commonest": [
            (labels[spoken], labels[guess], int(wrong[spoken, guess]))
            for spoken, guess in zip(*commonest, strict=True)
            if wrong[spoken, guess]
        ],
    }


def _worst_mistakes(layout: Layout, decoded_to: str, name: str, part: str) -> list[dict[str, Any]]:
    """The wrong answers that gave the true language the least probability."""
    result, rows = (
        read_probabilities(layout.probabilities(name, part)),
        read_csv(layout.split(part)),
    )
    guesses = result.values.argmax(1)
    wrong = np.flatnonzero((result.truth >= 0) & (guesses != result.truth))
    return [
        rows[at]
        | {
            "guess": result.labels[guesses[at]],
            "sureness": result.values[at].max(),
            "sound": media.sound(_clip(layout, decoded_to, rows[at]), PICTURE_RATE),
        }
        for at in sorted(wrong, key=lambda at: result.values[at, result.truth[at]])[:MISTAKES]
    ]
