"""Sorts scored clips by the values of a column, so that each value can get a score."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

MOST_VALUES = 30  # of a column, that get a score
BLANK = "(blank)"


def by_value(cells: Sequence[str]) -> dict[str, list[int]]:
    """Return the positions that have each value, or {} for a column that sorts nothing.

    Many numbers are cut into quarters, and of many texts the commonest are taken. A column in
    which most values stand only once, such as a transcript, sorts nothing.
    """
    places = defaultdict(list)
    for at, cell in enumerate(cells):
        places[cell.strip()].append(at)
    blank = {BLANK: places.pop("")} if "" in places else {}
    if len(places) + len(blank) < 2:
        return {}
    recur = 2 * len(places) <= sum(map(len, places.values()))
    numbers = _as_numbers(list(places))
    if numbers and (len(places) > MOST_VALUES or not recur):
        return _by_quarter(places, numbers) | blank
    if not recur:
        return {}
    commonest = sorted(places, key=lambda value: (-len(places[value]), value))[:MOST_VALUES]
    commonest.sort(key=lambda value: (numbers.get(value, 0), value))
    return {value: places[value] for value in commonest} | blank


def _as_numbers(texts: list[str]) -> dict[str, float]:
    """Return each text's number, or {} if any is not one."""
    try:
        numbers = {text: float(text) for text in texts}
    except ValueError:
        return {}
    return numbers if all(map(math.isfinite, numbers.values())) else {}


def _by_quarter(places: dict[str, list[int]], numbers: dict[str, float]) -> dict[str, list[int]]:
    every = [numbers[text] for text, own in places.items() for _ in own]
    edges = np.quantile(every, [0.25, 0.5, 0.75])
    quarters = defaultdict(list)
    for text in sorted(places, key=numbers.__getitem__):
        quarters[int(edges.searchsorted(numbers[text]))].append(text)
    return {
        f"{numbers[texts[0]]:g} to {numbers[texts[-1]]:g}": [at for t in texts for at in places[t]]
        for texts in quarters.values()
    }
