"""The `classes` settings: which classes a run has, under which names."""

from collections.abc import Sequence

from speechmill.config.settings import ClassSettings
from speechmill.corpus.names import folded
from speechmill.corpus.recording import Recording
from speechmill.runtime.errors import SpeechmillError, first_few


def choose_classes(rows: list[Recording], settings: ClassSettings) -> list[Recording]:
    """Return the rows with their classes renamed, and marked unused where a class is left out.

    `keep` and `drop` may call a class by its old name or by its new one.
    """
    if not (settings.keep or settings.drop or settings.rename):
        return rows
    renames = {folded(old): new for old, new in settings.rename.items()}
    new_labels = {row.label: renames.get(folded(row.label), row.label) for row in rows if row.label}
    old_and_new = [*new_labels, *new_labels.values()]
    _require_known("rename", list(settings.rename), list(new_labels))
    _require_known("keep", settings.keep, old_and_new)
    _require_known("drop", settings.drop, old_and_new)
    keep = set(map(folded, settings.keep))
    drop = set(map(folded, settings.drop))
    reasons = {}  # why a class is left out, by its old name
    for old, new in new_labels.items():
        names = {folded(old), folded(new)}
        if names & drop:
            reasons[old] = "its class is in classes.drop"
        elif keep and not names & keep:
            reasons[old] = "its class is not in classes.keep"
    if reasons and all(row.label in reasons for row in rows if row.label and row.split != "test"):
        raise SpeechmillError("classes: keep and drop leave no class to train on")
    return [
        row._replace(label=new_labels.get(row.label, ""), unused=reasons.get(row.label, row.unused))
        for row in rows
    ]


def _require_known(setting: str, names: Sequence[str], labels: Sequence[str]) -> None:
    """Raise an error if a setting names a class that is not among `labels`."""
    known = set(map(folded, labels))
    if unknown := [name for name in names if folded(name) not in known]:
        raise SpeechmillError(
            f"classes.{setting}: the corpus has no class {first_few(map(repr, unknown))}; "
            f"it has {first_few(sorted(set(labels)), 20)}"
        )
