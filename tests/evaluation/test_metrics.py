from types import SimpleNamespace

import numpy as np
import pytest
import torch

from speechmill.audio.conditions import condition_names, in_noise, over_telephone
from speechmill.corpus.clips import Clip
from speechmill.evaluation.breakdown import by_value
from speechmill.evaluation.metrics import (
    average_cost,
    equal_error_rate,
    measure,
    scores_of,
)
from speechmill.evaluation.probabilities import Probabilities
from speechmill.evaluation.uncertainty import paired_difference, wilson_interval
from speechmill.inference.listener import Verdict
from speechmill.inference.short_speech import fit_short_speech
from speechmill.networks.judge import Judge
from speechmill.prepare.own_columns import OwnColumns
from speechmill.report.summary import score_lines
from speechmill.training.calibration import calibrated, fit_temperature
from speechmill.training.data import Clips
from speechmill.training.task import Model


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


def test_the_mean_over_classes_and_macro_f1():
    truth, guesses = [0] * 6 + [1, 1, 2, 2], [0] * 6 + [1, 0, 0, 1]
    scores = measure(np.eye(4)[guesses], np.array(truth), list("abcd"))
    assert (scores["accuracy"], scores["class_mean"]) == (0.7, 0.5)
    assert scores["macro_f1"] == pytest.approx((12 / 14 + 2 / 4 + 0) / 3)
    assert scores["never_recognised"] == ["c"]


def test_the_paired_test_counts_speakers_and_not_clips():
    gains = np.repeat([1, 1, 1, 0], 25)
    by_clip = paired_difference(gains, np.arange(100))
    by_speaker = paired_difference(gains, np.arange(100) // 25)
    assert by_clip.mean == by_speaker.mean == 0.75
    assert by_clip.p < 0.001 and (by_clip.low, by_clip.high) == pytest.approx(
        (0.66, 0.83), abs=0.015
    )
    assert by_speaker.p == pytest.approx(2 / 8, abs=0.03) and by_speaker.low == 0.25


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        (["f", "m", "f", "m", ""], {"f": [0, 2], "m": [1, 3], "(blank)": [4]}),
        (["10", "5", "10", "5"], {"5": [1, 3], "10": [0, 2]}),
        ([*"81234567"], {"1 to 2": [1, 2], "3 to 4": [3, 4], "5 to 6": [5, 6], "7 to 8": [7, 0]}),
        (["a cat", "a dog", "a cow"], {}),
        (["same", "same"], {}),
    ],
)
def test_a_column_sorts_clips_by_its_values_or_by_quarters(cells, wanted):
    assert list(by_value(cells).items()) == list(wanted.items())


def test_scores_by_column_and_condition_and_how_speakers_are_known():
    clips = [Clip(n, n, label="a", file_hash=n, recording=n[0]) for n in ("p", "p@2", "q", "r")]
    right, wrong, unsure = Verdict([1, 0], 0.9), Verdict([0, 1], 0.9), Verdict([0, 1], 0.1)
    result = Probabilities.of(clips, ["a", "b"], [right, right, wrong, right], 0.5)
    result = result.with_stressed(["1 s"], {0: [wrong], 1: [unsure], 2: [unsure], 3: [right]})
    scores = scores_of(result, OwnColumns(["sex"], {"p": ["f"], "q": ["m"], "r": ["m"]}))
    assert {k: v["accuracy"] for k, v in scores["columns"]["sex"].items()} == {"f": 1, "m": 0.5}
    short = scores["conditions"]["1 s"]
    assert (short["accuracy"], short["declined"], short["named_wrongly"]) == (0.25, 0.5, 0.25)
    assert scores["conditions"]["whole"]["accuracy"] == 0.75
    assert "speakers unknown" in next(score_lines(scores, "test"))
    for change, known in (({"tied_by": "source"}, "inferred"), ({"speaker": "ann"}, "named")):
        changed = [clip._replace(**change) for clip in clips]
        assert Probabilities.of(changed, ["a", "b"], [right] * 4, 0.5).speakers_are == known


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_the_telephone_keeps_its_band_and_the_noise_has_its_level(rate):
    tones = np.sin(2 * np.pi * np.outer([100, 1000, 5000], np.arange(rate) / rate))
    samples = (5000 * tones.sum(0)).astype(np.int16)
    levels = np.abs(np.fft.rfft(over_telephone(samples, rate)))[[100, 1000, 5000]] * 2 / rate
    assert levels == pytest.approx([0, 5000, 0], abs=50)
    noise = in_noise(samples, rate) - samples
    assert 20 * np.log10(samples.std() / noise.std()) == pytest.approx(10, abs=0.05)
    assert condition_names(4) == ["1 s", "3 s", "telephone", "noise at 10 dB"]


def test_short_speech_is_declined_as_often_as_it_is_mistaken():
    """A made-up model, which is wrong about four in ten pieces of a second, and then less sure."""
    rate, rows = 100, [Clip(str(n), "", seconds=10) for n in range(100)]
    model = Model(torch.nn.Identity(), SimpleNamespace(rate=rate), open_set={"threshold": 0.2})

    def predict(samples):
        is_wrong = len(samples) == rate and samples[0] < 40
        return Verdict(np.eye(2)[int(is_wrong)], 0.4 + samples[0] / 200)

    classifier = SimpleNamespace(frontend=model.frontend, threshold=0.2, predict=predict)
    val = Clips([row._replace(label="a", shard="0") for row in rows], ["a"], [None], None)
    fitted = fit_short_speech(classifier, val, lambda clip: np.full(1000, int(clip.clip)), 1.0)
    assert fitted == [[1, pytest.approx(0.408, abs=0.002)], [3, 0], [10, 0]]
    model.open_set["short_speech"] = fitted
    for seconds, less in ((0.5, 0.408), (1, 0.408), (3**0.5, 0.204), (3, 0), (20, 0)):
        sure = Judge(model).confidence(None, torch.tensor([0.7]), torch.tensor(seconds * rate))
        assert float(sure) == pytest.approx(0.7 - less, abs=0.002)
