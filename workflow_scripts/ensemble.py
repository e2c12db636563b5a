"""Averages several models' probabilities, and calibrates them again on the validation clips."""

from dataclasses import replace
from pathlib import Path

from speechmill.workflow.script import Output, run

import numpy as np

from speechmill.evaluation.probabilities import read_probabilities, write_predictions
from speechmill.training.calibration import calibrated, fit_temperature, fit_threshold


def main(
    val: list[Path], test: list[Path], tables: list[Output], probabilities: list[Output]
) -> None:
    """Write the ensemble's predictions. `val` and `test` have each model's saved probabilities.

    `tables` and `probabilities` are for validation and then for test.
    """
    temperature = threshold = None  # fitted on validation, which comes first, and kept for test
    for models, table, saved in zip((val, test), tables, probabilities, strict=True):
        results = [read_probabilities(path) for path in models]
        first = results[0]
        logs = np.log(np.mean([result.values for result in results], axis=0) + 1e-30)
        confidence = np.mean([result.confidence for result in results], axis=0)
        if temperature is None or threshold is None:
            temperature = fit_temperature(logs, first.truth)
            threshold = fit_threshold(confidence[logs.argmax(1) == first.truth])
        values = calibrated(logs, temperature).astype(np.float32)
        mean = replace(
            first,
            values=values,
            confidence=confidence,
            threshold=threshold,
            stressed_values=np.mean([result.stressed_values for result in results], axis=0),
            stressed_confidence=np.mean([result.stressed_confidence for result in results], axis=0),
        )
        write_predictions(mean, probabilities=saved, table=table)


if __name__ == "__main__":
    run(main)
