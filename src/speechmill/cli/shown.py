"""Shows how a corpus was read, in a screenful however large it is."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from speechmill.corpus.propose.choices import Choices
from speechmill.corpus.recording import Pair, Recording
from speechmill.prepare.own_columns import as_text
from speechmill.runtime.errors import first_few

MOST_LINES = 3  # of each kind
LONGEST_VALUE = 24  # characters


def show(title: str, lines: Iterable[str], limit: int = MOST_LINES) -> None:
    """Print the first few lines under a title."""
    lines = list(lines)
    for at, line in enumerate(lines[:limit]):
        more = f" (and {len(lines) - limit} more)" if at + 1 == limit < len(lines) else ""
        print(f"  {title:<9} {line}{more}")


def show_choices(choices: Choices) -> None:
    for key in ("pattern", "lists"):
        show(key, choices.settings.get(key, []))
    tables = defaultdict(list)
    for table, roles in choices.columns.items():
        taken = first_few((f"{heading}: {role or 'kept'}" for heading, role in roles.items()), 10)
        tables[taken or "no header"].append(os.path.relpath(table))
    show("columns", (f"of {first_few(own, 1)}: {taken}" for taken, own in tables.items()), 2)
    sides = (f"{name}: {'no split' if s == 'none' else s}" for name, s in choices.splits.items())
    show("splits", filter(None, [first_few(sides, 6)]))


def show_left_out(reasons: Iterable[str]) -> None:
    counts = Counter(filter(None, reasons)).most_common()
    show("left out", (f"{count}: {reason}" for reason, count in counts))


def show_recordings(rows: Sequence[Recording]) -> None:
    """Print a few real files with what was read from each."""
    lines = []
    for row in _varied(rows):
        said = {"label": row.label, "speaker": row.speaker, "split": row.split}
        if row.span:
            said["seconds"] = f"{row.span[0]:g} to {row.span[1] or 'the end'}"
        said |= {name: as_text(value) for name, value in row.columns.items()}
        lines.append(_described(row.shown_file, said))
    show("e.g.", lines)


def show_pairs(pairs: Sequence[Pair]) -> None:
    chosen = _varied(pairs)
    said = ({"speaker": pair.speaker, "split": pair.split} for pair in chosen)
    files = (f"{pair.noisy} for {pair.clean}" if pair.noisy else pair.clean for pair in chosen)
    show("e.g.", map(_described, files, said, strict=True))


def _varied[Row: (Recording, Pair)](rows: Sequence[Row]) -> list[Row]:
    """Choose a few rows from all over the corpus, of different splits if it has them."""
    by_split = defaultdict(list)
    for row in rows:
        by_split[row.split].append(row)
    groups = list(by_split.values())
    chosen = []
    for number in range(min(MOST_LINES, len(rows))):
        own = groups[number % len(groups)]
        chosen.append(own[(len(own) - 1) * number // (MOST_LINES - 1)])
    return chosen


def _described(file: str, said: dict[str, str]) -> str:
    facts = [f"{name} {_short(text)}" for name, text in said.items() if text]
    return f"{file} -> {first_few(facts, 5) or 'nothing'}"


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= LONGEST_VALUE else f"{text[: LONGEST_VALUE - 3]}..."
