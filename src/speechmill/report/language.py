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

# How many of each the report lists.
MISTAKES = 8
SUSPECTS = 30  # of each problem
CONFUSIONS = 10

SMALL_MATRIX = 24  # classes; a larger confusion matrix gets an overview picture
LARGEST_MATRIX = 400  # classes; a larger one gets no table


class Sounds:
    """The clips' samples at the picture's rate, from each shard's WAVs or store of waveforms."""

    def __init__(self, shards: Sequence[Path], rate: int) -> None:
        self.shards = shards
        self.rate = rate  # of the store; 0 for the WAVs, which are at the picture's rate

    def of(self, clip: Clip | Suspect) -> Samples:
        samples = read_sound(self.shards, clip.shard, clip.clip)
        return resample(samples, self.rate or PICTURE_RATE, PICTURE_RATE)


def example_clip(
    clips: Sequence[Clip], sounds: Sounds, frontends: list[Frontend]
) -> dict[str, Any]:
    """Return the first training clip, with its sound and up to two pictures for each frontend."""
    clip = next(clip for clip in clips if clip.split == "train")
    samples = sounds.of(clip)
    kinds = []
    views = []
    for frontend in frontends:
        for number in range(min(frontend.views, 2)):
            kinds.append(frontend.shows)
            views.append(fixed_view(frontend, clip.clip, number))
    pictures = []
    for kind, view, pixels in zip(kinds, views, draw(samples, views), strict=True):
        image = media.image(figures.spectrogram(pixels, offset=view.offset))
        pictures.append({"kind": kind, "view": view, "image": image})
    return clip._asdict() | {"sound": media.sound(samples, PICTURE_RATE), "pictures": pictures}


def review_section(suspects: Sequence[Suspect], sounds: Sounds) -> dict[str, Any]:
    """Return how many suspect clips have each problem, and the first of each with their sound."""
    counts: Counter[str] = Counter()
    rows = []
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
    """Return the models' scores and confusions, and the best model's worst mistakes.

    `metrics` and `settings` are by model, and `probabilities` by model and split. Return None if
    no model was scored.
    """
    if not metrics:
        return None
    best = max(metrics, key=lambda name: metrics[name]["val"]["accuracy"])
    # Mistakes are shown from the test set, unless it is not scored or the best model made none.
    part = "test" if metrics[best]["test"].get("accuracy", 1) < 1 else "val"
    results = {key: read_probabilities(path) for key, path in probabilities.items()}
    networks = {name: scores for name, scores in metrics.items() if name in settings}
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
    """Return one model's confusion matrix, as a table or a picture, and its commonest errors."""
    labels = list(scores["languages"])
    counts = np.array(scores["confusion"])
    wrong = counts - np.diag(counts.diagonal())
    largest_cells = np.argsort(-wrong, axis=None, kind="stable")[:CONFUSIONS]
    commonest = []
    for spoken, guess in zip(*np.unravel_index(largest_cells, wrong.shape), strict=True):
        if wrong[spoken, guess]:
            commonest.append((labels[spoken], labels[guess], int(wrong[spoken, guess])))
    overview = None
    if len(labels) > SMALL_MATRIX:
        overview = media.image(figures.confusion_overview(counts))
    return {
        "languages": scores["languages"],
        "overview": overview,
        "rows": scores["confusion"] if len(labels) <= LARGEST_MATRIX else [],
        "commonest": commonest,
    }


def _worst_mistakes(
    result: Probabilities, clips: Sequence[Clip], sounds: Sounds
) -> list[dict[str, Any]]:
    """Return the wrong answers that gave the true language the least probability."""
    by_name = {clip.clip: clip for clip in clips}
    rows = [by_name[name] for name in result.clips]
    guesses = result.values.argmax(1)
    wrong = np.flatnonzero((result.truth >= 0) & (guesses != result.truth))
    worst_first = sorted(wrong, key=lambda at: result.values[at, result.truth[at]])
    mistakes = []
    for at in worst_first[:MISTAKES]:
        answer = {
            "guess": result.labels[guesses[at]],
            "probability": result.values[at].max(),
            "sound": media.sound(sounds.of(rows[at]), PICTURE_RATE),
        }
        mistakes.append(rows[at]._asdict() | answer)
    return mistakes
