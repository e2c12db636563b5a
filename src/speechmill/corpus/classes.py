"""The `classes` settings: which classes a run has, under which names."""

from collections.abc import Sequence

from speechmill.config.settings import ClassSettings
from speechmill.corpus.names import folded
from speechmill.corpus.recording import Recording
from speechmill.runtime.errors import SpeechmillError, first_few


def choose_classes(rows: list[Recording], settings: ClassSettings) -> list[Recording]:
    """Renamed, and marked unused where they are left out. A class goes by its old or new name."""
    if not (settings.keep or settings.drop or settings.rename):
        return rows
    renames = {folded(old): new for old, new in settings.rename.items()}
    labels = {row.label: renames.get(folded(row.label), row.label) for row in rows if row.label}
    _require_known("rename", list(settings.rename), list(labels))
    _require_known("keep", settings.keep, [*labels, *labels.values()])
    _require_known("drop", settings.drop, [*labels, *labels.values()])
    keep, drop = set(map(folded, settings.keep)), set(map(folded, settings.drop))
    reasons = {}
    for old, new in labels.items():
        if (names := {folded(old), folded(new)}) & drop:
            reasons[old] = "its class is in classes.drop"
        elif keep and not names & keep:
            reasons[old] = "its class is not in classes.keep"
    if reasons and all(row.label in reasons for row in rows if row.label and row.split != "test"):
        raise SpeechmillError("classes: keep and drop leave no class to train on")
    return [
        row._replace(label=labels.get(row.label, ""), unused=reasons.get(row.label, row.unused))
        for row in rows
    ]


def _require_known(setting: str, names: Sequence[str], labels: Sequence[str]) -> None:
    known = set(map(folded, labels))
    if unknown := [name for name in names if folded(name) not in known]:
        raise SpeechmillError(
            f"classes.{setting}: the corpus has no class {first_few(map(repr, unknown))}; "
            f"it has {first_few(sorted(set(labels)), 20)}"
        )
