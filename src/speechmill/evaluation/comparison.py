"""Sets the language models' scores side by side."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

import numpy as np

from speechmill.corpus.clips import SCORED_PARTS
from speechmill.evaluation.probabilities import Probabilities
from speechmill.evaluation.side_by_side import Row, Settings, grouped_by_recipe, rows_of
from speechmill.evaluation.uncertainty import accuracy_interval, paired_difference

FIGURES = ("accuracy", "top3", "cavg", "eer", "class_mean", "macro_f1")
TESTS = ("accuracy_low", "accuracy_high", "difference", "difference_low", "difference_high", "p")
Results = Mapping[tuple[str, str], Probabilities]  # by model and split


def compare(metrics: Mapping[str, Any], settings: Settings, results: Results) -> list[Row]:
    """Return the comparison's rows. Each is tested against the one that is best on validation."""
    groups = grouped_by_recipe(metrics, settings)

    def val_accuracy(names: list[str]) -> float:
        return fmean(metrics[name]["val"]["accuracy"] for name in names)

    def figures(name: str) -> dict[str, float | None]:
        scores = metrics[name]
        return {f"{part}_{key}": scores[part].get(key) for part in SCORED_PARTS for key in FIGURES}

    best = max(groups, key=val_accuracy)
    rows = rows_of(groups, settings, best, figures, lambda names: _tests(names, best, results))
    is_marked = any("model_labelled" in metrics[best[0]][part] for part in SCORED_PARTS)
    return [row | {"model_labelled": is_marked} for row in rows]


def _tests(names: list[str], best: list[str], results: Results) -> dict[str, float | None]:
    """Return the intervals of some models' mean accuracy, and its difference from the best's."""
    tests: dict[str, float | None] = {}
    for part in SCORED_PARTS:
        first = results[names[0], part]
        answered = first.truth >= 0
        speakers = np.array(first.speakers)[answered]
        ours = np.mean([results[name, part].right[answered] for name in names], 0)
        theirs = np.mean([results[name, part].right[answered] for name in best], 0)
        interval = accuracy_interval(ours, speakers) if answered.any() else (None, None)
        is_compared = answered.any() and names != best
        difference = paired_difference(ours - theirs, speakers) if is_compared else [None] * 4
        values = [*interval, *difference]
        tests |= {f"{part}_{key}": value for key, value in zip(TESTS, values, strict=True)}
    return tests
