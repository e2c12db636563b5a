"""Narrows a model's choice to some of its languages."""

from collections.abc import Iterable, Sequence

from speechmill.corpus.languages import language_named
from speechmill.corpus.names import folded
from speechmill.inference.listener import Verdict
from speechmill.runtime.errors import SpeechmillError, first_few

# The languages that were left out are taken to be so much rarer, but not impossible. Otherwise
# speech in one of them would get another's name, with full confidence.
RARER = 0.05


def positions_of(wanted: Iterable[str] | str, labels: Sequence[str]) -> list[int]:
    """Return the positions of some languages among the labels. Text is split at its commas.

    A language may be given in any letter case, and by its code or its English name.
    """
    texts = wanted.split(",") if isinstance(wanted, str) else wanted
    positions = set()
    for text in filter(None, map(str.strip, texts)):
        found = [at for at, label in enumerate(labels) if folded(label) == folded(text)]
        if not found and (language := language_named(text)):
            found = [at for at, label in enumerate(labels) if language_named(label) == language]
        if not found:
            known = first_few(sorted(labels), 12)
            raise SpeechmillError(f"languages: the model has no {text}; it has {known}")
        positions.update(found)
    if not positions:
        raise SpeechmillError("languages: name at least one")
    return sorted(positions)


def narrowed(verdict: Verdict, positions: list[int]) -> Verdict:
    """Return a verdict among the languages at those positions.

    The confidence moves by as much as the highest probability does.
    """
    chosen = verdict.probabilities[positions] + 1e-30
    share = chosen.sum()
    highest = chosen.max() / (share + RARER * (1 - share))
    confidence = verdict.confidence + highest - verdict.probabilities.max()
    return verdict._replace(probabilities=chosen / share, confidence=float(confidence))
