import numpy as np
import pytest

from speechmill.corpus.clips import Clip
from speechmill.evaluation.classifier import Verdict
from speechmill.evaluation.metrics import (
    average_cost,
    equal_error_rate,
    measure,
    scores_of,
)
from speechmill.evaluation.probabilities import Probabilities
from speechmill.evaluation.uncertainty import wilson_interval
from speechmill.training.calibration import calibrated, fit_temperature


def test_the_contests_score():
    values = np.tile([0.4, 0.3, 0.2, 0.1], (5, 1))
    scores = measure(values, np.array([0, 0, 1, 2, 3]), list("abcd"))
    assert (scores["score"], scores["max_score"]) == (1000 + 1000 + 400 + 160, 5000)
    assert (scores["accuracy"], scores["top3"]) == (0.4, 0.8)
    assert scores["languages"]["a"] == {"clips": 2, "precision": 0.4, "recall": 1}
    assert scores["languages"]["b"] == {"clips": 1, "precision": None, "recall": 0}
    assert [row[0] for row in scores["confusion"]] == [2, 1, 1, 1]


def test_cavg():
    # Accepted above 1/3: a's clips as {a} and {b}; b's as {b}; c's as {a, c}.
    values = np.array([[0.8, 0.1, 0.1], [0.2, 0.7, 0.1], [0.1, 0.8, 0.1], [0.4, 0.1, 0.5]])
    a = 0.5 * 0.5 + 0.25 * (0 + 1)  # half missed; all of c is a false alarm
    b = 0.5 * 0 + 0.25 * (0.5 + 0)
    assert average_cost(values, np.array([0, 0, 1, 2])) == pytest.approx((a + b + 0) / 3)


@pytest.mark.parametrize(
    ("targets", "rate"),
    # The other trial of each clip scores 1 - target. At 0.5, one in four of each kind is wrong.
    [([0.9, 0.8, 0.7, 0.4], 0.25), ([0.9, 0.6], 0), ([0.1, 0.3], 1), ([0.5, 0.5], 0.5)],
)
def test_eer(targets, rate):
    values = np.array([[target, 1 - target] for target in targets])
    assert equal_error_rate(values, np.zeros(len(targets), int)) == pytest.approx(rate)


def test_the_interval_is_wilsons():
    assert wilson_interval(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_the_interval_takes_speakers_as_independent():
    """Over made-up test sets whose speakers differ in how hard they are."""
    rng, covered = np.random.default_rng(0), {"speakers": 0, "clips": 0}
    for _ in range(200):
        right = rng.random((10, 20)) < rng.beta(2, 1, (10, 1))
        values, speakers = np.eye(2)[right.ravel().astype(int)], np.arange(200) // 20
        for unit, own in (("speakers", speakers), ("clips", None)):
            low, high = measure(values, np.ones(200, int), ["a", "b"], own)["accuracy_interval"]
            covered[unit] += low <= 2 / 3 <= high
    assert 185 <= covered["speakers"] < 200 and covered["clips"] < 150
    flawless = measure(np.eye(2)[[1] * 200], np.ones(200, int), ["a", "b"], speakers)
    assert flawless["accuracy_interval"] == pytest.approx(wilson_interval(10, 10))


def test_open_set_figures():
    clips = [Clip(f"{at}", "", label=label) for at, label in enumerate([*"aaBbxx", ""])]
    verdicts = [Verdict([0.8, 0.2], sure) for sure in (0.9, 0.4, 0.9, 0.7, 0.8, 0.1, 0.1)]
    assert scores_of(Probabilities.of(clips, ["a", "b"], verdicts, 0.5))["open_set"] == {
        "threshold": 0.5,
        "unseen_clips": 2,
        "unseen_declined": 0.5,
        "known_declined": 0.25,
        "known_named_rightly": 0.25,
        "auroc": 0.75,
    }


def test_calibration_undoes_overconfidence_but_never_claims_certainty():
    rng = np.random.default_rng(0)
    honest = rng.dirichlet(np.ones(4), 4000)
    truth = (rng.random((4000, 1)) > honest.cumsum(1)).sum(1)
    assert fit_temperature(3 * np.log(honest), truth) == pytest.approx(3, rel=0.08)
    flawless = np.log([[0.9, 0.1]] * 9)
    sure = calibrated(flawless, fit_temperature(flawless, np.zeros(9, int)))
    assert sure[0, 0] == pytest.approx(0.95, abs=0.001)
