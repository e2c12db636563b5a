"""All models side by side. Those that differ only in their seed share a row."""

import json
from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean, stdev
from typing import Any

import numpy as np

from speechmill.corpus.clips import SCORED_PARTS
from speechmill.evaluation.probabilities import Probabilities
from speechmill.evaluation.uncertainty import accuracy_interval, paired_difference

FIGURES = ("accuracy", "top3", "cavg", "eer", "class_mean", "macro_f1")
TESTS = ("accuracy_low", "accuracy_high", "difference", "difference_low", "difference_high", "p")
Settings = Mapping[str, Mapping[str, Any]]  # of each model
Results = Mapping[tuple[str, str], Probabilities]  # by model and split


def compare(
    metrics: Mapping[str, Any], settings: Settings, results: Results
) -> list[dict[str, Any]]:
    """Return rows with `models`, `seeds`, the `settings` that differ, `figures` and `tests`.

    A figure is a mean and, for several seeds, a sample standard deviation. The tests set each row
    against the one that is best on validation.
    """
    by_recipe = defaultdict(list)
    for name in metrics:
        by_recipe[json.dumps(_recipe(name, settings) or name, sort_keys=True)].append(name)
    groups = list(by_recipe.values())
    flat = [_flat(settings.get(names[0], {})) for names in groups]
    keys = dict.fromkeys(key for row in flat for key in row if key != "seed")
    differing = [key for key in keys if len({str(row.get(key)) for row in flat if row}) > 1]
    best = max(groups, key=lambda names: fmean(metrics[n]["val"]["accuracy"] for n in names))
    return [
        {
            "models": names,
            "seeds": [settings[name]["seed"] for name in names if name in settings],
            "settings": {key: row.get(key) for key in differing},
            "figures": {
                f"{part}_{figure}": _summary([metrics[name][part].get(figure) for name in names])
                for part in SCORED_PARTS
                for figure in FIGURES
            },
            "against": best,
            "tests": _tests(names, best, results),
        }
        for names, row in zip(groups, flat, strict=True)
    ]


def as_table(rows: list[dict[str, Any]]) -> tuple[list[str], list[list[object]]]:
    """Return the header and the rows of `comparison.csv`."""
    figures = [f"{name}_{kind}" for name in rows[0]["figures"] for kind in ("mean", "sd")]
    header = ["models", "runs", "seeds", *rows[0]["settings"], *figures]
    table: list[list[object]] = []
    for row in rows:
        names = [" ".join(row["models"]), len(row["models"]), " ".join(map(str, row["seeds"]))]
        numbers = [_rounded(value) for pair in row["figures"].values() for value in pair]
        tests = [" ".join(row["against"]), *map(_rounded, row["tests"].values())]
        table.append([*names, *row["settings"].values(), *numbers, *tests])
    return [*header, "against", *rows[0]["tests"]], table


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


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 5)


def _recipe(name: str | None, settings: Settings) -> dict[str, Any]:
    """A model's settings without any seed, with those of the model that it starts from."""
    own = {key: value for key, value in settings.get(name or "", {}).items() if key != "seed"}
    return (
        own | {"start_from": _recipe(own["start_from"], settings)} if "start_from" in own else own
    )


def _flat(settings: Mapping[str, Any]) -> dict[str, Any]:
    own = {f"arguments.{key}": value for key, value in settings.get("arguments", {}).items()}
    first = {"network": settings["network"]} if settings else {}
    return first | {key: value for key, value in settings.items() if key != "arguments"} | own


def _summary(values: list[Any]) -> tuple[float | None, float | None]:
    if None in values:
        return None, None
    return fmean(values), stdev(values) if len(values) > 1 else None
