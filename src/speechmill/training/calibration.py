"""Two numbers from the validation clips: how sure a model should be, and when it should decline."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
LOWEST, HIGHEST = 0.05, 20.0  # the range of temperatures that is searched
DECLINED = 0.02  # the share of rightly named clips that may fall below the threshold
OF_THE_MEDIAN = 0.75  # the highest threshold, as a share of those clips' median confidence


def calibrated(log_probabilities: Floats, temperature: float) -> Floats:
    """Return the probabilities after temperature scaling. Classes are along the last axis."""
    scaled = log_probabilities.astype(np.float64) / temperature
    odds = np.exp(scaled - scaled.max(axis=-1, keepdims=True))
    probabilities: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return probabilities


def ranked(values: Floats) -> NDArray[np.intp]:
    """Return label ids along the last axis, the likeliest first."""
    return np.argsort(-values, axis=-1, kind="stable")


def fit_threshold(confidences: Floats) -> float:
    """Return the least confidence at which a language is to be named.

    `confidences` are those of the validation clips that were named rightly. A few clips that are
    alike show too little spread, so the threshold also stays well below their median.
    """
    if not len(confidences):
        return 0.0
    low = np.quantile(confidences, DECLINED, method="weibull")
    return float(min(low, OF_THE_MEDIAN * np.median(confidences)))


def fit_temperature(log_probabilities: Floats, truth: NDArray[np.integer]) -> float:
    """Return the temperature that minimises the cross-entropy on validation clips.

    One clip's worth of doubt is spread over all classes, so that a small validation set with no
    mistake does not yield certainty.
    """
    logs = np.maximum(log_probabilities, -100).astype(np.float64)
    doubt = 1 / (len(truth) + 1)
    true_logs = logs[np.arange(len(truth)), truth]
    wanted = (1 - doubt) * true_logs.mean() + doubt * logs.mean()
    # The loss is least where the expected log-probability is the wanted one. Bisection finds that.
    low, high = LOWEST, HIGHEST
    for _ in range(20):
        middle = (low * high) ** 0.5
        expected = (calibrated(logs, middle) * logs).sum(axis=1).mean()
        if expected > wanted:  # the model is still too sure
            low = middle
        else:
            high = middle
    return float(middle)
