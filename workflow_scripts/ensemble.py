"""The mean of several models' probabilities, calibrated again on the validation clips."""

from dataclasses import replace
from pathlib import Path

from speechmill.workflow.script import Output, run

import numpy as np

from speechmill.evaluation.probabilities import read_probabilities, write_predictions
from speechmill.training.calibration import calibrated, fit_temperature, fit_threshold


def main(
    val: list[Path], test: list[Path], tables: list[Output], probabilities: list[Output]
) -> None:
    temperature = threshold = None
    for models, table, saved in zip((val, test), tables, probabilities, strict=True):
        first, *_ = results = list(map(read_probabilities, models))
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
