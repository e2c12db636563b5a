"""Sets all models' scores side by side. Models that differ only in their seed share a row."""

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
Settings = Mapping[str, Mapping[str, Any]]  # by model
Results = Mapping[tuple[str, str], Probabilities]  # by model and split


def compare(
    metrics: Mapping[str, Any], settings: Settings, results: Results
) -> list[dict[str, Any]]:
    """Return rows with `models`, `seeds`, the `settings` that differ, `figures` and `tests`.

    A figure is a mean and, for several seeds, a sample standard deviation. The tests set each row
    against the one that is best on validation.
    """
    groups = _grouped_by_recipe(metrics, settings)
    flat_settings = [_flat(settings.get(names[0], {})) for names in groups]
    differing = _differing_keys(flat_settings)

    def val_accuracy(names: list[str]) -> float:
        return fmean(metrics[name]["val"]["accuracy"] for name in names)

    best = max(groups, key=val_accuracy)
    return [
        {
            "models": names,
            "seeds": [settings[name]["seed"] for name in names if name in settings],
            "settings": {key: flat.get(key) for key in differing},
            "figures": _figures(names, metrics),
            "model_labelled": any(
                "model_labelled" in metrics[names[0]][part] for part in SCORED_PARTS
            ),
            "against": best,
            "tests": _tests(names, best, results),
        }
        for names, flat in zip(groups, flat_settings, strict=True)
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
    header += ["against", *rows[0]["tests"]]
    if rows[0]["model_labelled"]:
        return [*header, "labels"], [[*cells, "model-labelled"] for cells in table]
    return header, table


def _grouped_by_recipe(metrics: Mapping[str, Any], settings: Settings) -> list[list[str]]:
    """Return the models' names, in groups that differ only in their seeds."""
    by_recipe = defaultdict(list)
    for name in metrics:
        recipe = _recipe(name, settings) or name  # a model without settings stands alone
        by_recipe[json.dumps(recipe, sort_keys=True)].append(name)
    return list(by_recipe.values())


def _differing_keys(flat_settings: list[dict[str, Any]]) -> list[str]:
    """Return the settings, other than the seed, on which the models that have settings differ."""
    keys = dict.fromkeys(key for flat in flat_settings for key in flat if key != "seed")
    differing = []
    for key in keys:
        values = {str(flat.get(key)) for flat in flat_settings if flat}
        if len(values) > 1:
            differing.append(key)
    return differing


def _figures(
    names: list[str], metrics: Mapping[str, Any]
) -> dict[str, tuple[float | None, float | None]]:
    """Return the mean and standard deviation, over some models, of each figure on each split."""
    figures = {}
    for part in SCORED_PARTS:
        for figure in FIGURES:
            values = [metrics[name][part].get(figure) for name in names]
            figures[f"{part}_{figure}"] = _mean_and_deviation(values)
    return figures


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


def _recipe(name: str, settings: Settings) -> dict[str, Any]:
    """Return a model's settings without any seed, with those of the model that it starts from.

    The result is {} if `name` names nothing that has settings.
    """
    recipe = {key: value for key, value in settings.get(name, {}).items() if key != "seed"}
    if recipe.get("start_from") in settings:
        recipe["start_from"] = _recipe(recipe["start_from"], settings)
    return recipe


def _flat(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return a model's settings with `network` first, and each argument as `arguments.NAME`."""
    if not settings:
        return {}
    plain = {key: value for key, value in settings.items() if key != "arguments"}
    arguments = {f"arguments.{key}": value for key, value in settings.get("arguments", {}).items()}
    return {"network": settings["network"], **plain, **arguments}


def _mean_and_deviation(values: list[Any]) -> tuple[float | None, float | None]:
    """Return neither if any value is missing, and no deviation for a single value."""
    if None in values:
        return None, None
    return fmean(values), stdev(values) if len(values) > 1 else None
