"""Sets the enhancement models' scores side by side."""

from collections.abc import Mapping

import numpy as np

from speechmill.evaluation.measures import MEASURES, Qualities, independent_units, mean_quality
from speechmill.evaluation.side_by_side import Row, Settings, grouped_by_recipe, rows_of
from speechmill.evaluation.uncertainty import paired_difference
from speechmill.evaluation.versions import version_of
from speechmill.pairs.table import PairTable

TESTED = ("pesq", "stoi", "si_sdr", "dnsmos_ovrl")
TESTS = ("difference", "difference_low", "difference_high", "p")


def compare_enhancers(
    versions: Mapping[str, Qualities], settings: Settings, table: PairTable
) -> list[Row]:
    """Return the comparison's rows, for the models in `settings` whose version was scored.

    Each is tested against the first. To take the best instead would be to choose on the test set.
    """
    scores = {name: versions[version_of(name)] for name in settings if version_of(name) in versions}
    clips = list(next(iter(scores.values())))
    speakers = table.conditions(clips)["speaker"]
    groups = grouped_by_recipe(scores, settings)
    units = np.array(independent_units(speakers))

    def figures(name: str) -> dict[str, float | None]:
        means = mean_quality(scores[name].values())
        return {measure: means[measure] for measure in MEASURES}

    def over_seeds(names: list[str], measure: str) -> np.ndarray:
        """Return each utterance's mean score by some models, or NaN where one has none."""
        values = [[own.get(measure) for own in scores[name].values()] for name in names]
        return np.asarray(np.array(values, float).mean(0))

    def tests(names: list[str]) -> dict[str, float | None]:
        results: dict[str, float | None] = {}
        for measure in TESTED:
            differences = over_seeds(names, measure) - over_seeds(groups[0], measure)
            known = ~np.isnan(differences)
            is_compared = known.any() and names != groups[0]
            values = (
                paired_difference(differences[known], units[known]) if is_compared else [None] * 4
            )
            results |= {f"{measure}_{key}": own for key, own in zip(TESTS, values, strict=True)}
        return results

    return rows_of(groups, settings, groups[0], figures, tests)
