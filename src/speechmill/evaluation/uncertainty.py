"""Intervals and tests that take speakers, and not clips, to be independent."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Z = 1.959964  # for 95 %
RESAMPLES = 2000
Groups = NDArray[np.intp]


class Difference(NamedTuple):
    """The mean difference between two models' scores, with its interval and its p-value."""

    mean: float
    low: float  # these two bound a 95 % interval
    high: float
    p: float  # two-sided


def numbered(groups: ArrayLike) -> Groups:
    """Return the number of each clip's group, counting the groups from 0."""
    return np.unique(groups, return_inverse=True)[1]


def accuracy_interval(right: ArrayLike, groups: ArrayLike) -> tuple[float, float]:
    """Return the 95 % interval of an accuracy. `right` is each clip's score, from 0 to 1."""
    scores = np.asarray(right, float)
    effective_size = _independent_clips(scores, numbered(groups))
    return wilson_interval(scores.mean() * effective_size, effective_size)


def wilson_interval(right: float, total: float) -> tuple[float, float]:
    """Return the 95 % interval of an accuracy over independent trials."""
    centre = (right + Z * Z / 2) / (total + Z * Z)
    half = Z * math.sqrt(max(0, right * (total - right)) / total + Z * Z / 4) / (total + Z * Z)
    return max(0.0, float(centre - half)), min(1.0, float(centre + half))


def paired_difference(differences: ArrayLike, groups: ArrayLike) -> Difference:
    """Compare two models, from the difference of their scores on each clip.

    The interval comes from drawing groups with replacement. The p-value comes from swapping the
    two models within random groups, which stays exact when there are few.
    """
    numbers = numbered(groups)
    sums = np.bincount(numbers, np.asarray(differences, float))
    sizes = np.bincount(numbers)
    rng = np.random.default_rng(0)
    means = []
    as_large = 0  # how many swaps gave a difference at least as large as the real one
    for _ in range(RESAMPLES):
        drawn = rng.integers(len(sums), size=len(sums))
        means.append(sums[drawn].sum() / sizes[drawn].sum())
        swapped = sums @ rng.choice([-1, 1], len(sums))
        if abs(swapped) >= abs(sums.sum()) - 1e-9:
            as_large += 1
    low, high = np.quantile(means, [0.025, 0.975]).tolist()
    p_value = (as_large + 1) / (RESAMPLES + 1)
    return Difference(float(sums.sum() / sizes.sum()), low, high, p_value)


def _independent_clips(right: NDArray[np.float64], groups: Groups) -> float:
    """Return how many independent clips these are worth, by Korn and Graubard (1998).

    It is never less than if each group's clips were all right or all wrong together.
    """
    sizes = np.bincount(groups)
    accuracy = right.mean()
    least = len(right) ** 2 / np.square(sizes).sum()
    if least == len(right) or len(sizes) < 2 or accuracy in (0, 1):
        return float(least)
    from scipy.special import stdtrit  # it is slow to import

    errors = np.square(np.bincount(groups, right - accuracy)).sum() / len(right) ** 2
    variance = errors * len(sizes) / (len(sizes) - 1)
    effective_size = min(len(right), accuracy * (1 - accuracy) / max(variance, 1e-12))
    student_t = stdtrit(len(sizes) - 1, 0.975)  # few groups make the variance itself uncertain
    return float(max(least, effective_size * (Z / student_t) ** 2))


def mean_interval(values: ArrayLike, groups: ArrayLike) -> tuple[float, float] | None:
    """Return the 95 % interval of a mean, by Student's t. There is none for a single group."""
    from scipy.special import stdtrit  # it is slow to import

    scores = np.asarray(values, float)
    errors = np.bincount(numbered(groups), scores - scores.mean())
    count = len(errors)
    if count < 2:
        return None
    deviation = math.sqrt(np.square(errors).sum() * count / (count - 1)) / len(scores)
    half = stdtrit(count - 1, 0.975) * deviation
    return float(scores.mean() - half), float(scores.mean() + half)
