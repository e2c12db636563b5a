"""Sorts scored clips by the values of a column, so that each value can get a score."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

MOST_VALUES = 30  # how many of a column's values get a score, at most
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
    filled_cells = sum(map(len, places.values()))
    values_recur = 2 * len(places) <= filled_cells
    numbers = _as_numbers(list(places))
    if numbers and (len(places) > MOST_VALUES or not values_recur):
        return _by_quarter(places, numbers) | blank
    if not values_recur:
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
    """Return the positions in each quartile of a numeric column, under names such as "1 to 4"."""
    column = [numbers[text] for text, positions in places.items() for _ in positions]
    edges = np.quantile(column, [0.25, 0.5, 0.75])
    quarters = defaultdict(list)
    for text in sorted(places, key=numbers.__getitem__):
        quarters[int(edges.searchsorted(numbers[text]))].append(text)
    by_range = {}
    for texts in quarters.values():
        name = f"{numbers[texts[0]]:g} to {numbers[texts[-1]]:g}"
        by_range[name] = [at for text in texts for at in places[text]]
    return by_range
