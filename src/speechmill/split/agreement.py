"""Measures how often a clip shares a value, such as a part of its name, with its nearest clip."""

from typing import NamedTuple

import numpy as np

from speechmill.split.sources import Numbers


class Agreement(NamedTuple):
    """How much more often than by chance clips have the same value as their nearest neighbours."""

    share: float  # of the way from chance to always
    at_most: float  # that share, plus two standard errors
    errors: float  # standard errors above chance
    evidence: float  # grows with the agreements, and with how unlikely each is


def agreement_of(
    values: Numbers, neighbours: Numbers, labels: Numbers, groups: Numbers
) -> Agreement:
    """Measure how well the clips' values agree with those of their nearest neighbours.

    Each array has a number for every clip: its value, its neighbour's position, its class and its
    group. Chance is for a random clip of the neighbour's class, so that the label itself scores 0.
    """
    # A neighbour never comes from the clip's group, so each count leaves that group out.
    neighbour_labels = labels[neighbours]
    in_class = _count([labels], [neighbour_labels])
    in_class -= _count([labels, groups], [neighbour_labels, groups])
    in_class_with_value = _count([labels, values], [neighbour_labels, values])
    in_class_with_value -= _count([labels, values, groups], [neighbour_labels, values, groups])
    # Only a clip whose value also occurs in another group can agree.
    has_partner = _count([values], [values]) > _count([values, groups], [values, groups])
    chance = (in_class_with_value / in_class)[has_partner]
    agrees = (values == values[neighbours])[has_partner]

    excess = float(agrees.sum() - chance.sum())
    # Two clips are often each other's nearest, which doubles the variance.
    variance = 2 * float((chance * (1 - chance)).sum())
    possible_excess = max(1, float((1 - chance).sum()))
    standard_error = max(1, 2 * float(agrees.sum()), variance) ** 0.5
    return Agreement(
        share=excess / possible_excess,
        at_most=(excess + 2 * standard_error) / possible_excess,
        errors=excess / max(1, variance) ** 0.5,
        evidence=float(-np.log(chance[agrees]).sum()),
    )


def _count(columns: list[Numbers], wanted: list[Numbers]) -> Numbers:
    """For each row of the `wanted` columns, count the rows of `columns` that equal it."""
    shape = [len(columns[0])] * len(columns)
    rows = np.sort(np.ravel_multi_index(columns, shape))
    keys = np.ravel_multi_index(wanted, shape)
    return rows.searchsorted(keys, "right") - rows.searchsorted(keys, "left")
