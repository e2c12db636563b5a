"""Questions about a corpus. Each offers a line of config that answers it."""

import math
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import yaml

from speechmill.corpus.sides import likely_side
from speechmill.runtime.errors import Question, first_few

SIDES = "train, val, test, unused or none"


def line(setting: str, value: object) -> str:
    """Return a setting's name and a line to paste, such as: corpus.splits with `splits: {a: b}`."""
    text = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=math.inf)
    in_yaml = text.strip()[1:-1]  # without the brackets of the list that it was dumped in
    key = setting.rpartition(".")[2]
    return f"{setting} with `{key}: {in_yaml}`"


def ask(problem: str, answers: Mapping[str, object]) -> Question:
    """Return a question that any one of `answers` settles. Each is a setting and a likely value."""
    offers = ", or ".join(line(setting, value) for setting, value in answers.items())
    return Question(f"{problem}; set {offers}")


def which_split(
    what: str, names: Sequence[str], beside: Iterable[str] = (), setting: str = "corpus.splits"
) -> Question:
    """Return the question about folders, tables or values that name no known split."""
    others = first_few(sorted(set(beside) - set(names)), 3)
    among = f", beside {others}" if others else ""
    problem = f"cannot tell which split {what} {first_few(names)} belongs to{among} ({SIDES})"
    return ask(problem, {setting: {name: likely_side(name, "test") for name in names[:5]}})


def with_labelling(problem: str, folder: Path) -> str:
    """Add to a problem with a folder's labels that a model can make them."""
    command = f"speechmill label {shlex.quote(str(folder))} labels.csv"
    return f"{problem} (for unlabelled audio, `{command}` writes a table of languages)"
