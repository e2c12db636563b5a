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
    for number, line in enumerate(lines[:limit], 1):
        if number == limit and len(lines) > limit:
            line += f" (and {len(lines) - limit} more)"
        print(f"  {title:<9} {line}")


def show_choices(choices: Choices) -> None:
    """Print what was chosen in reading a corpus: its patterns, lists, columns and splits."""
    for key in ("pattern", "lists"):
        show(key, choices.settings.get(key, []))

    tables_by_columns = defaultdict(list)  # tables that were read alike share a line
    for table, roles in choices.columns.items():
        headings = [f"{heading}: {role or 'kept'}" for heading, role in roles.items()]
        columns = first_few(headings, 10) or "no header"
        tables_by_columns[columns].append(os.path.relpath(table))
    lines = [
        f"of {first_few(tables, 1)}: {columns}" for columns, tables in tables_by_columns.items()
    ]
    show("columns", lines, limit=2)

    splits = [
        f"{name}: {'no split' if split == 'none' else split}"
        for name, split in choices.splits.items()
    ]
    if splits:
        show("splits", [first_few(splits, 6)])


def show_left_out(reasons: Iterable[str]) -> None:
    """Print the commonest reasons for leaving a recording out. One that is used has ""."""
    counts = Counter(filter(None, reasons)).most_common()
    show("left out", (f"{count}: {reason}" for reason, count in counts))


def show_recordings(rows: Sequence[Recording]) -> None:
    """Print a few real files with what was read from each."""
    lines = []
    for row in _varied(rows):
        values = {"label": row.label, "speaker": row.speaker, "split": row.split}
        if row.span:
            values["seconds"] = f"{row.span[0]:g} to {row.span[1] or 'the end'}"
        values |= {name: as_text(value) for name, value in row.columns.items()}
        lines.append(_described(row.shown_file, values))
    show("e.g.", lines)


def show_pairs(pairs: Sequence[Pair]) -> None:
    """Print a few real pairs with what was read from each."""
    lines = []
    for pair in _varied(pairs):
        files = f"{pair.noisy} for {pair.clean}" if pair.noisy else pair.clean
        lines.append(_described(files, {"speaker": pair.speaker, "split": pair.split}))
    show("e.g.", lines)


def _varied[Row: (Recording, Pair)](rows: Sequence[Row]) -> list[Row]:
    """Choose a few rows from all over the corpus, of different splits if it has them."""
    by_split = defaultdict(list)
    for row in rows:
        by_split[row.split].append(row)
    groups = list(by_split.values())
    chosen = []
    for number in range(min(MOST_LINES, len(rows))):
        group = groups[number % len(groups)]
        at = (len(group) - 1) * number // (MOST_LINES - 1)  # from its first row to its last
        chosen.append(group[at])
    return chosen


def _described(file: str, values: dict[str, str]) -> str:
    """Return a line such as `en/a.wav -> label en, split train`, without the empty values."""
    facts = [f"{name} {_short(text)}" for name, text in values.items() if text]
    return f"{file} -> {first_few(facts, 5) or 'nothing'}"


def _short(text: str) -> str:
    """Return the text on one line, cut to `LONGEST_VALUE` characters."""
    text = " ".join(text.split())
    return text if len(text) <= LONGEST_VALUE else f"{text[: LONGEST_VALUE - 3]}..."
