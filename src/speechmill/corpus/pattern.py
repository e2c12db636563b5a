"""One pattern for paths, in Snakemake's syntax: `{split}/{label}/{speaker,p\\d+}_{_}.wav`."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from speechmill.corpus.suffixes import without_suffix
from speechmill.runtime.errors import SpeechmillError

DROPPED = "_"  # the name of the wildcard whose value is not kept
MEANINGFUL = ("label", "speaker", "split", "recording")  # any other name is a column of its own
# A doubled brace is text. A wildcard's regex may hold repeats, such as {11}.
TOKEN = re.compile(r"\{\{|\}\}|\{\s*(\w+)\s*(?:,\s*((?:[^{}]|\{\d+(?:,\d*)?\})*))?\}")
Values = dict[str, str]  # of a path's wildcards, by name


class Wildcard(NamedTuple):
    """A `{name}` or a `{name,regex}` in a pattern."""

    name: str
    regex: str | None


class Pattern:
    """A compiled pattern, in which a named wildcard takes as little as it can, and `{_}` as much.

    With `whole_names`, or if its last part has a dot, it has to match the file's suffix too.
    """

    def __init__(self, text: str, setting: str, *, whole_names: bool = False) -> None:
        self.text = text
        without_dot_slash = re.sub(r"^\.[/\\]", "", text.strip())
        self._parts = _parse(without_dot_slash, setting)
        wildcards = [part for part in self._parts if isinstance(part, Wildcard)]
        self.names = list(dict.fromkeys(w.name for w in wildcards if w.name != DROPPED))
        # The pattern with * for each wildcard.
        self.outline = "".join(part if isinstance(part, str) else "*" for part in self._parts)
        self._has_suffix = whole_names or "." in self.outline.rpartition("/")[2]
        try:
            self._regexes = {
                (spanning, greedy): re.compile(self._regex(spanning, greedy), re.DOTALL)
                for spanning in (False, True)
                for greedy in (False, True)
            }
        except re.PatternError as error:
            raise SpeechmillError(f"{setting}: {error.msg}, in {text}") from None
        # A {label} with no regex, beside another wildcard, may fit one name in several ways.
        self.label_may_vary = any(
            Wildcard("label", None) in level and len(level) > 1 for level in _levels(self._parts)
        )

    def match(
        self, path: str, *, spanning: bool = False, greedy: bool = False
    ) -> re.Match[str] | None:
        """Match a whole path.

        With `spanning`, wildcards not in `MEANINGFUL` may take in several folders. `greedy` gives
        the opposite reading, in which named wildcards take as much as they can.
        """
        subject = path if self._has_suffix else without_suffix(path)
        return self._regexes[spanning, greedy].fullmatch(subject)

    def readings(self, path: str) -> Iterator[Values]:
        """Yield every way in which the path fits. This is slow, and seldom needed."""
        subject = path if self._has_suffix else without_suffix(path)
        yield from self._readings(0, subject, {})

    def _readings(self, at: int, rest: str, values: Values) -> Iterator[Values]:
        """Yield each way in which the parts from `at` on fit `rest`, given the `values` so far."""
        if at == len(self._parts):
            if not rest:
                yield values
            return
        part = self._parts[at]
        source = (
            _text_regex(part) if isinstance(part, str) else _wildcard_regex(part, spanning=True)
        )
        regex = re.compile(source, re.DOTALL)
        for length in range(len(rest) + 1):
            taken = rest[:length]
            if not regex.fullmatch(taken):
                continue
            if isinstance(part, str) or part.name == DROPPED:
                yield from self._readings(at + 1, rest[length:], values)
            elif values.get(part.name, taken) == taken:
                yield from self._readings(at + 1, rest[length:], values | {part.name: taken})

    def _regex(self, spanning: bool, greedy: bool) -> str:
        """Return the regex for the whole pattern, for one of the ways that `match` offers."""
        pieces = []
        seen = set[str]()
        for part in self._parts:
            if isinstance(part, str):
                pieces.append(_text_regex(part))
                continue
            if part.name in seen:  # a repeated name must take the same text again
                pieces.append(f"(?P={part.name})")
                continue
            regex = _wildcard_regex(part, spanning)
            takes_little = greedy if part.name == DROPPED else not greedy
            if part.regex is None and takes_little:
                regex += "?"
            if part.name == DROPPED:
                pieces.append(f"(?:{regex})")
            else:
                pieces.append(f"(?P<{part.name}>{regex})")
                seen.add(part.name)
        return "".join(pieces)


def literal(text: str) -> str:
    """Return the pattern that matches just this text."""
    if "\\" in text:  # outside a regex, it would be read as a slash
        return f"{{_,{escaped(text)}}}"
    return text.replace("{", "{{").replace("}", "}}")


def escaped(text: str) -> str:
    """Return a regex for just this text, that can stand inside a wildcard."""
    regex = re.escape(text).replace(r"\{", r"\x7b").replace(r"\}", r"\x7d").replace(r"\-", "-")
    return f"(?:{regex})" if regex[:1].isspace() else regex  # space after the comma is dropped


def _levels(parts: list[str | Wildcard]) -> list[list[Wildcard]]:
    """Return the wildcards of each folder's name, and of the file's."""
    levels: list[list[Wildcard]] = [[]]
    for part in parts:
        if isinstance(part, Wildcard):
            levels[-1].append(part)
        elif "/" in part:
            levels.append([])
    return levels


def _wildcard_regex(wildcard: Wildcard, spanning: bool) -> str:
    """Return the regex for what a wildcard may take."""
    if wildcard.regex is not None:
        return wildcard.regex
    return ".+" if spanning and wildcard.name not in MEANINGFUL else "[^/]+"


def _text_regex(text: str) -> str:
    """Return a regex for text in any letter case, with its accents as any system stores them."""
    forms = {re.escape(unicodedata.normalize(form, text)) for form in ("NFC", "NFD")}
    return f"(?i:{'|'.join(sorted({*forms, re.escape(text)}))})"


def _parse(text: str, setting: str) -> list[str | Wildcard]:
    """Cut a pattern into wildcards and the text between them."""
    if re.search("[{}]", TOKEN.sub("", text)):
        raise SpeechmillError(
            f"{setting}: a brace opens or closes no wildcard in {text}; write {{name}} or "
            "{name,regex}, and double a brace that is text"
        )
    parts: list[str | Wildcard] = []
    end = 0
    for token in TOKEN.finditer(text):
        parts.append(text[end : token.start()].replace("\\", "/"))
        name, regex = token.groups()
        if name:
            parts.append(Wildcard(name, regex))
        else:  # a doubled brace stands for one
            parts.append(token[0][0])
        end = token.end()
    parts.append(text[end:].replace("\\", "/"))
    return [part for part in parts if part]
