"""All models side by side. Those that differ only in their seed share a row."""

import json
from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean, stdev
from typing import Any

from speechmill.corpus.clips import SCORED_PARTS

FIGURES = ("accuracy", "top3", "cavg", "eer")
Settings = Mapping[str, Mapping[str, Any]]  # of each model


def compare(metrics: Mapping[str, Any], settings: Settings) -> list[dict[str, Any]]:
    """Each row has `models`, `seeds`, the `settings` that differ, and `figures`.

    A figure is a mean and, for several seeds, a sample standard deviation.
    """
    groups = defaultdict(list)
    for name in metrics:
        groups[json.dumps(_recipe(name, settings) or name, sort_keys=True)].append(name)
    own = [_flat(settings.get(names[0], {})) for names in groups.values()]
    keys = dict.fromkeys(key for row in own for key in row if key != "seed")
    differing = [key for key in keys if len({str(row.get(key)) for row in own if row}) > 1]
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
        }
        for names, row in zip(groups.values(), own, strict=True)
    ]


def as_table(rows: list[dict[str, Any]]) -> tuple[list[str], list[list[object]]]:
    figures = [f"{name}_{kind}" for name in rows[0]["figures"] for kind in ("mean", "sd")]
    header = ["models", "runs", "seeds", *rows[0]["settings"], *figures]
    return header, [
        [
            " ".join(row["models"]),
            len(row["models"]),
            " ".join(map(str, row["seeds"])),
            *row["settings"].values(),
            *(value and round(value, 5) for pair in row["figures"].values() for value in pair),
        ]
        for row in rows
    ]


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
