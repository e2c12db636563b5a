"""The column by which a table says that a model made its labels, as `speechmill label`'s does."""

from collections.abc import Iterable

from speechmill.corpus.words import simplified

MODEL_LABELLED = "model_labelled"  # its cells name the model. A blank one is for a checked row
UNLABELLED = "the model gave it no language"
CAVEAT = "model-labelled, so this is agreement with that model"


def marking_column(headings: Iterable[str]) -> str | None:
    """Return the heading of that column, however it is spelt, or None if there is none."""
    wanted = simplified(MODEL_LABELLED)
    return next((heading for heading in headings if simplified(heading) == wanted), None)
