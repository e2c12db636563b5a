"""What the report shows of the language branch."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from speechmill.audio.resampling import resample
from speechmill.audio.samples import Samples
from speechmill.config.sampling import PICTURE_RATE
from speechmill.config.settings import Frontend
from speechmill.corpus.clips import Clip
from speechmill.evaluation.comparison import compare
from speechmill.evaluation.probabilities import Probabilities, read_probabilities
from speechmill.evaluation.suspects import Suspect
from speechmill.report import figures, media
from speechmill.spectrogram.draw import draw
from speechmill.spectrogram.picture import fixed_view
from speechmill.store.sounds import read_sound

MISTAKES = 8
SUSPECTS = 30  # of each problem
CONFUSIONS = 10
SMALL_MATRIX, LARGEST_MATRIX = 24, 400


class Sounds:
    """The clips' samples at the picture's rate, from each shard's WAVs or store of waveforms."""

    def __init__(self, shards: Sequence[Path], rate: int) -> None:
        self.shards, self.rate = shards, rate

    def of(self, clip: Clip | Suspect) -> Samples:
        samples = read_sound(self.shards, clip.shard, clip.clip)
        return resample(samples, self.rate or PICTURE_RATE, PICTURE_RATE)


def example_clip(
    clips: Sequence[Clip], sounds: Sounds, frontends: list[Frontend]
) -> dict[str, Any]:
    clip = next(clip for clip in clips if clip.split == "train")
    samples = sounds.of(clip)
    views = [
        (f.shows, fixed_view(f, clip.clip, k)) for f in frontends for k in range(min(f.views, 2))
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
    return clip._asdict() | {"sound": media.sound(samples, PICTURE_RATE), "pictures": pictures}


def review_section(suspects: Sequence[Suspect], sounds: Sounds) -> dict[str, Any]:
    counts, rows = Counter[str](), []
    for suspect in suspects:
        counts[suspect.problem] += 1
        if counts[suspect.problem] <= SUSPECTS:
            sound = media.sound(sounds.of(suspect), PICTURE_RATE)
            rows.append(suspect._asdict() | {"sound": sound})
    return {"counts": counts, "rows": rows}


def models_section(
    metrics: Mapping[str, Any],
    probabilities: Mapping[tuple[str, str], Path],
    clips: Sequence[Clip],
    sounds: Sounds,
    settings: Mapping[str, Any],
) -> dict[str, Any] | None:
    """`metrics` and `settings` are by model, and `probabilities` by model and split."""
    if not metrics:
        return None
    best = max(metrics, key=lambda name: metrics[name]["val"]["accuracy"])
    part = "test" if metrics[best]["test"].get("accuracy", 1) < 1 else "val"  # where it errs
    results = {key: read_probabilities(path) for key, path in probabilities.items()}
    networks = {name: own for name, own in metrics.items() if name in settings}
    return {
        "metrics": metrics,
        "comparison": compare(networks, settings, results) if networks else [],
        "leading": "test" if "accuracy" in metrics[best]["test"] else "val",
        "best": best,
        "part": part,
        "confusions": {name: _confusion(scores[part]) for name, scores in metrics.items()},
        "mistakes": _worst_mistakes(results[best, part], clips, sounds),
    }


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


def _worst_mistakes(
    result: Probabilities, clips: Sequence[Clip], sounds: Sounds
) -> list[dict[str, Any]]:
    """The wrong answers that gave the true language the least probability."""
    by_name = {clip.clip: clip for clip in clips}
    rows = [by_name[name] for name in result.clips]
    guesses = result.values.argmax(1)
    wrong = np.flatnonzero((result.truth >= 0) & (guesses != result.truth))
    return [
        rows[at]._asdict()
        | {
            "guess": result.labels[guesses[at]],
            "probability": result.values[at].max(),
            "sound": media.sound(sounds.of(rows[at]), PICTURE_RATE),
        }
        for at in sorted(wrong, key=lambda at: result.values[at, result.truth[at]])[:MISTAKES]
    ]
