"""Measures how far clips share a value, such as a part of their names, with the likest clip."""

from typing import NamedTuple

import numpy as np

from speechmill.split.sources import Numbers


class Agreement(NamedTuple):
    share: float  # of the way from chance to always
    at_most: float  # that share, plus two standard errors
    errors: float  # standard errors above chance
    evidence: float  # grows with the agreements, and with how unlikely each is


def agreement_of(
    values: Numbers, neighbours: Numbers, labels: Numbers, groups: Numbers
) -> Agreement:
    """Measure it, given each clip's value, nearest neighbour, class and group as numbers.

    Chance is for a random clip of the neighbour's class, so that the label itself scores 0.
    """
    theirs = labels[neighbours]
    in_class = _count([labels], [theirs]) - _count([labels, groups], [theirs, groups])
    fitting = _count([labels, values], [theirs, values])
    fitting -= _count([labels, values, groups], [theirs, values, groups])
    has_partner = _count([values], [values]) > _count([values, groups], [values, groups])
    chance = (fitting / in_class)[has_partner]
    agrees = (values == values[neighbours])[has_partner]
    excess = float(agrees.sum() - chance.sum())
    # Two clips are often each other's nearest, which doubles the variance.
    variance = 2 * float((chance * (1 - chance)).sum())
    possible = max(1, float((1 - chance).sum()))
    spread = max(1, 2 * float(agrees.sum()), variance) ** 0.5
    return Agreement(
        share=excess / possible,
        at_most=(excess + 2 * spread) / possible,
        errors=excess / max(1, variance) ** 0.5,
        evidence=float(-np.log(chance[agrees]).sum()),
    )


def _count(columns: list[Numbers], wanted: list[Numbers]) -> Numbers:
    """For each row of the `wanted` columns, count the rows of `columns` that equal it."""
    shape = [len(columns[0])] * len(columns)
    rows = np.sort(np.ravel_multi_index(columns, shape))
    keys = np.ravel_multi_index(wanted, shape)
    return rows.searchsorted(keys, "right") - rows.searchsorted(keys, "left")
