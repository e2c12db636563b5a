"""Joins the rows that list one recording."""

from speechmill.corpus.recording import Recording
from speechmill.corpus.sides import SIDES


def without_repeats(rows: list[Recording], paths: list[str]) -> list[Recording]:
    """Return one row for each recording, given the real path of each row's file.

    A file listed twice, by whatever path, counts once, on the side that is held out the most.
    """
    kept: dict[object, Recording] = {}
    for row, path in zip(rows, paths, strict=True):
        # Rejected rows may name no file, but they have names of their own.
        key = path, row.span, row.channel, row.rejected and row.name
        first = kept.setdefault(key, row)
        if first is row:
            continue
        other, best = sorted((first, row), key=_precedence)
        problem = best.rejected or other.rejected
        if first.label and row.label and first.label != row.label:
            problem = f"listed under two labels: {' and '.join(sorted([first.label, row.label]))}"
        kept[key] = best._replace(
            label=best.label or other.label,
            speaker=best.speaker or other.speaker,
            speaker_guessed=best.speaker_guessed if best.speaker else other.speaker_guessed,
            rejected=problem,
            columns={**other.columns, **best.columns} if other.columns else best.columns,
        )
    return list(kept.values())


def _precedence(row: Recording) -> tuple[object, ...]:
    """Return a sort key that puts last the row that counts, whichever was listed first."""
    return not row.unused, SIDES.index(row.split), row.label, row.speaker, row.file
