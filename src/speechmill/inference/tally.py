"""Adds up the verdicts on a recording's windows, in constant memory."""

from dataclasses import dataclass

import numpy as np

from speechmill.inference.listener import Verdict
from speechmill.training.calibration import Floats


@dataclass(frozen=True)
class Tally:
    """Sums over windows, each weighted by its share of sound.

    Windows without speech count only for as long as none has any.
    """

    has_speech: bool = False
    weight: float = 0.0
    probability_sums: Floats | float = 0.0
    confidence_sum: float = 0.0
    highest_sum: float = 0.0  # of each window's highest probability

    @classmethod
    def of(cls, verdict: Verdict | None) -> Tally:
        """Return the tally of one window. A verdict of None stands for silence."""
        if not verdict:
            return cls()
        weight = verdict.sounding
        weighted = weight * verdict.probabilities
        highest = float(weighted.max())
        return cls(verdict.is_speech, weight, weighted, weight * verdict.confidence, highest)

    def __add__(self, other: Tally) -> Tally:
        if self.has_speech != other.has_speech:
            return self if self.has_speech else other
        return Tally(
            self.has_speech,
            self.weight + other.weight,
            self.probability_sums + other.probability_sums,
            self.confidence_sum + other.confidence_sum,
            self.highest_sum + other.highest_sum,
        )

    @property
    def probabilities(self) -> Floats:
        """Each language's mean probability, or none if all was silent."""
        return np.asarray(self.probability_sums) / self.weight if self.weight else np.zeros(0)

    @property
    def confidence(self) -> float:
        """The mean confidence that the speech is in some language of the model's."""
        return self.confidence_sum / self.weight

    @property
    def confidence_in_likeliest(self) -> float:
        """That confidence, lowered by as much as the windows disagree about the language."""
        return float(self.confidence + self.probabilities.max() - self.highest_sum / self.weight)
