"""Two numbers from the validation clips: how sure a model should be, and when it should decline."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
LOWEST, HIGHEST = 0.05, 20.0
DECLINED, OF_THE_MEDIAN = 0.02, 0.75


def calibrated(log_probabilities: Floats, temperature: float) -> Floats:
    scaled = log_probabilities.astype(np.float64) / temperature
    odds = np.exp(scaled - scaled.max(axis=-1, keepdims=True))
    probabilities: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return probabilities


def ranked(values: Floats) -> NDArray[np.intp]:
    """Return label ids along the last axis, the likeliest first."""
    return np.argsort(-values, axis=-1, kind="stable")


def fit_threshold(confidences: Floats) -> float:
    """The least confidence at which a language is named, from the clips that were named rightly.

    A few clips that are alike show too little spread, so it also stays well below their median.
    """
    if not len(confidences):
        return 0.0
    low = np.quantile(confidences, DECLINED, method="weibull")
    return float(min(low, OF_THE_MEDIAN * np.median(confidences)))


def fit_temperature(log_probabilities: Floats, truth: NDArray[np.integer]) -> float:
    """Minimise the cross-entropy on validation clips.

    One clip's worth of doubt is spread over all classes, so that a small validation set with no
    mistake does not yield certainty.
    """
    logs = np.maximum(log_probabilities, -100).astype(np.float64)
    doubt = 1 / (len(truth) + 1)
    wanted = (1 - doubt) * logs[np.arange(len(truth)), truth].mean() + doubt * logs.mean()
    low, high = LOWEST, HIGHEST
    for _ in range(20):  # the loss is least where the expected log-probability is the wanted one
        middle = (low * high) ** 0.5
        too_sure = (calibrated(logs, middle) * logs).sum(axis=1).mean() > wanted
        low, high = (middle, high) if too_sure else (low, middle)
    return float(middle)
