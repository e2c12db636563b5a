"""What the two branches' comparisons share. Models that differ only in their seed share a row."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from statistics import fmean, stdev
from typing import Any

Settings = Mapping[str, Mapping[str, Any]]  # by model
Row = dict[str, Any]


def rows_of(
    groups: list[list[str]],
    settings: Settings,
    against: list[str],
    figures: Callable[[str], Mapping[str, float | None]],
    tests: Callable[[list[str]], Mapping[str, float | None]],
) -> list[Row]:
    """Return a row for each group, with `models`, `seeds` and the `settings` that differ.

    Its `figures` are the mean and, for several seeds, the sample standard deviation of what that
    function gives for each model. Its `tests` set it `against` one of the groups.
    """
    flat_settings = [_flat(settings.get(names[0], {})) for names in groups]
    differing = _differing_keys(flat_settings)
    rows = []
    for names, flat in zip(groups, flat_settings, strict=True):
        by_model = list(map(figures, names))
        spreads = {key: _mean_and_deviation([own[key] for own in by_model]) for key in by_model[0]}
        row = {
            "models": names,
            "seeds": [settings[name]["seed"] for name in names if name in settings],
            "settings": {key: flat.get(key) for key in differing},
            "figures": spreads,
            "against": against,
            "tests": tests(names),
        }
        rows.append(row)
    return rows


def as_table(rows: list[Row]) -> tuple[list[str], list[list[object]]]:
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
    if rows[0].get("model_labelled"):
        return [*header, "labels"], [[*cells, "model-labelled"] for cells in table]
    return header, table


def grouped_by_recipe(names: Iterable[str], settings: Settings) -> list[list[str]]:
    """Return the models' names, in groups that differ only in their seeds."""
    by_recipe = defaultdict(list)
    for name in names:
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
