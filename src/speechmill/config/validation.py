"""Checks values against a dataclass of settings, and says in one line what is wrong."""

from collections.abc import Collection, Mapping
from dataclasses import fields, is_dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_type_hints

import yaml
from pydantic import TypeAdapter, ValidationError

from speechmill.runtime.errors import SpeechmillError


def refuse_repeated_keys(file: Path, sections: Collection[str]) -> None:
    """Raise if a YAML file gives a key twice, since YAML silently keeps only the last.

    Top-level keys outside `sections` are not ours to check.
    """

    def check(node: yaml.Node | None, prefix: str) -> None:
        if isinstance(node, yaml.SequenceNode):
            for at, entry in enumerate(node.value):
                check(entry, f"{prefix.rstrip('.')}[{at}].")
        if not isinstance(node, yaml.MappingNode):
            return
        lines: dict[str, int] = {}
        for key, value in node.value:
            is_merge_key = key.value == "<<"
            is_ours = prefix != "" or str(key.value) in sections
            if is_merge_key or not is_ours:
                continue
            name = f"{prefix}{key.value}"
            line = key.start_mark.line + 1
            if name in lines:
                raise SpeechmillError(
                    f"{file}: {name} is given twice, on lines {lines[name]} and "
                    f"{line}; join them into one"
                )
            lines[name] = line
            check(value, f"{name}.")

    text = file.read_text(encoding="utf-8").replace("\t", " ")
    check(yaml.compose(text, yaml.SafeLoader), prefix="")


def validate[T](kind: type[T], values: Mapping[str, Any], prefix: str) -> T:
    """Return the values as the dataclass `kind`, or raise an error about the first wrong one.

    `prefix` goes before a setting's name in that error, as in `models.main.`.
    """
    _refuse_unknown_keys(kind, values, prefix)
    try:
        return TypeAdapter(kind).validate_python(values)
    except ValidationError as error:
        # A union fails once for each of its members; together they say what is allowed.
        first = error.errors()[0]
        key = _key(kind, first["loc"])
        allowed = [
            problem["msg"].removeprefix("Input ").split(", unable")[0]
            for problem in error.errors()
            if _key(kind, problem["loc"]) == key
        ]
        expected = " or ".join(dict.fromkeys(allowed)).replace(" or should be", " or")
        raise SpeechmillError(f"{prefix}{key}: {expected}, not {first['input']!r}") from None


def _key(kind: Any, location: tuple[int | str, ...]) -> str:
    """Return the dotted name of the setting that a pydantic error's location lies in."""
    inner = get_type_hints(kind)[str(location[0])]
    if is_dataclass(inner) and len(location) > 1:
        return f"{location[0]}.{_key(inner, location[1:])}"
    return str(location[0])


def _refuse_unknown_keys(kind: Any, values: Mapping[str, Any], prefix: str) -> None:
    """Raise for a key, at any depth, that is no setting, or a section that is no mapping."""
    hints = get_type_hints(kind)
    known = {setting.name: hints[setting.name] for setting in fields(kind)}
    for key, value in values.items():
        if key not in known:
            close = get_close_matches(str(key).lower(), known, n=1)
            hint = f"did you mean {close[0]}?" if close else f"known here: {', '.join(known)}"
            raise SpeechmillError(f"{prefix}{key} is not a setting; {hint}")
        if is_dataclass(known[key]):
            if not isinstance(value, Mapping):
                keys = ", ".join(setting.name for setting in fields(known[key]))
                raise SpeechmillError(f"{prefix}{key}: expected a section ({keys}), not {value!r}")
            _refuse_unknown_keys(known[key], value, f"{prefix}{key}.")
