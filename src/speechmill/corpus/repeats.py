"""Joins the rows that list one recording."""

from speechmill.corpus.recording import Recording
from speechmill.corpus.words import HELD_OUT


def without_repeats(rows: list[Recording], paths: list[str]) -> list[Recording]:
    """A file listed twice, by whatever path, counts once, on the side that is held out the most."""
    rank = HELD_OUT | {"unused": len(HELD_OUT)}
    kept: dict[object, Recording] = {}
    for row, path in zip(rows, paths, strict=True):
        # Rejected rows may name no file, but they have names of their own.
        key = path, row.span, row.channel, row.rejected and row.name
        if (first := kept.setdefault(key, row)) is row:
            continue
        other, best = sorted(
            (first, row), key=lambda r: (not r.unused, rank[r.split], r.label, r.speaker, r.file)
        )
        problem = best.rejected or other.rejected
        if first.label and row.label and first.label != row.label:
            problem = f"listed under two labels: {' and '.join(sorted([first.label, row.label]))}"
        kept[key] = best._replace(
            label=best.label or other.label,
            speaker=best.speaker or other.speaker,
            speaker_guessed=(best if best.speaker else other).speaker_guessed,
            rejected=problem,
        )
    return list(kept.values())
