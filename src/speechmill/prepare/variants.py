"""Finds the recordings that a corpus's owner made from one original, such as at other speeds.

Their sound does not show it, once the speed differs or a clip is short. Their names do.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from speechmill.corpus.names import without_tag
from speechmill.corpus.recording import Recording

# What augmentation adds to a name, as in u1_sp0.9, u1-snr10db or u1_reverb.
CHANGES = (
    r"(?:sp|speed|tempo|stretch|vp|vol)[_-]?[012]\.\d+",  # with a point, since sp01 is a speaker
    r"(?:pitch|snr)_?[+-]?\d+(?:\.\d+)?(?:db)?",
    r"aug(?:mented)?\d{0,2}|rev\d|rvb\d?|reverb\d?",
    r"noise|noisy|music|babble",
)
CHANGE = re.compile(rf"(?:^|[_ -])(?:{'|'.join(CHANGES)})(?=$|[_ -])", re.IGNORECASE)
SEPARATOR = re.compile(r"[_ .+-]")
MOST_VARIANTS = 20  # of one recording. More names that start with its own are a series


def variants(recordings: Iterable[Recording]) -> Iterator[list[str]]:
    """Yield the names of each set of recordings that have one original."""
    rows = [row for row in recordings if not (row.rejected or row.unused)]
    originals = [(row.label, _original(row)) for row in rows]
    pairs = list(zip(originals, rows, strict=True))
    # The originals that some recording other than themselves was made from.
    changed = {
        original for original, row in pairs if original != (row.label, without_tag(row.name))
    }
    sets = defaultdict(list)
    for original, row in pairs:
        if original in changed:
            sets[original].append(row.name)
    yield from (names for names in sets.values() if len(names) > 1)
    yield from _with_longer_names([row for row in rows if not CHANGE.search(row.name)])


def _with_longer_names(rows: list[Recording]) -> Iterator[list[str]]:
    """Yield each recording with the few whose names only add to its own, as u1_slow does to u1."""
    by_name = {(row.label, without_tag(row.name)): row.name for row in rows}
    additions = defaultdict(list)
    for row in rows:
        if row.span:  # spans of one file are named after it, and are tied as that file's
            continue
        for separator in SEPARATOR.finditer(without_tag(row.name)):
            prefix = row.name[: separator.start()]
            if original := by_name.get((row.label, prefix)):
                additions[original].append(row.name)
    for original, names in additions.items():
        if len(names) <= MOST_VARIANTS:
            yield [original, *names]


def _original(row: Recording) -> str:
    """Return the name of the recording that one was made from, or else its own."""
    if row.original:
        return row.original
    name = without_tag(row.name)
    if CHANGE.search(name):
        return CHANGE.sub("", name).strip("_ -") or name
    return name
