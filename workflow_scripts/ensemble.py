"""The mean of several models' probabilities, calibrated again on the validation clips."""

from dataclasses import replace
from pathlib import Path

from speechmill.workflow.script import Output, run

import numpy as np

from speechmill.evaluation.probabilities import read_probabilities, write_predictions
from speechmill.training.calibration import calibrated, fit_temperature


def main(
    val: list[Path], test: list[Path], tables: list[Output], probabilities: list[Output]
) -> None:
    temperature = None
    for models, table, saved in zip((val, test), tables, probabilities, strict=True):
        results = list(map(read_probabilities, models))
        logs = np.log(np.mean([result.values for result in results], axis=0) + 1e-30)
        temperature = temperature or fit_temperature(logs, results[0].truth)
        mean = replace(results[0], values=calibrated(logs, temperature).astype(np.float32))
        write_predictions(mean, probabilities=saved, table=table)


if __name__ == "__main__":
    run(main)
