"""The mean of several models' probabilities, calibrated again on validation clips."""

from dataclasses import replace

import numpy as np

from speechmill.evaluation.probabilities import publish_predictions, read_probabilities
from speechmill.job import Job
from speechmill.layout import ENSEMBLE, SCORED_PARTS
from speechmill.training.calibration import calibrated, fit_temperature


def combine(job: Job, *, members: list[str]) -> None:
    for part in SCORED_PARTS:
        results = [read_probabilities(job.layout.probabilities(name, part)) for name in members]
        logs = np.log(np.mean([result.values for result in results], axis=0) + 1e-30)
        if part == "val":
            temperature = fit_temperature(logs, results[0].truth)
        values = calibrated(logs, temperature).astype(np.float32)
        publish_predictions(job, ENSEMBLE, part, replace(results[0], values=values))
