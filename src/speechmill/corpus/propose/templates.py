"""Turns what some paths were taken to mean into the few patterns that say the same."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from speechmill.corpus.paths import Paths
from speechmill.corpus.pattern import DROPPED, escaped, literal
from speechmill.corpus.questions import ask


class Piece(NamedTuple):
    """A stretch of a path."""

    text: str
    role: str = ""  # the wildcard that it is; none for text that has to stand as it is
    regex: str = ""


Pieces = tuple[Piece, ...]
SLASH, ANY_NAME = Piece("/"), Piece("", DROPPED)


def patterns_for(examples: Mapping[str, Pieces], root: Path) -> list[str]:
    """Return patterns that cut each of the files into its pieces.

    Files that are cut alike share a pattern. A folder that those misread gets its own, before them.
    """
    alike: dict[Pieces, list[Pieces]] = defaultdict(list)
    for pieces in examples.values():
        shape = tuple(own._replace(text="") if own.role else own for own in pieces)
        alike[shape].append(pieces)
    shapes = sorted(alike, key=_strictness, reverse=True)
    patterns = [_general(alike[shape], is_alone=len(shapes) == 1) for shape in shapes]
    if folders := {file.rpartition("/")[0] for file in _misread(examples, patterns, root)}:
        odd = [own for file, own in examples.items() if file.rpartition("/")[0] in folders]
        odd.sort(key=_strictness, reverse=True)
        patterns = list(dict.fromkeys([*map(_exact, odd), *patterns]))
        if misread := _misread(examples, patterns, root):
            problem = f"cannot tell what the path {misread[0]} means"
            raise ask(problem, {"corpus.pattern": patterns[-1]})
    return patterns


def _strictness(pieces: Pieces) -> int:
    """Count the pieces that few paths fit. Patterns with more of them have to be tried first."""
    return sum(own != SLASH and (own.role in ("", "split") or bool(own.regex)) for own in pieces)


def _general(paths: list[Pieces], *, is_alone: bool) -> str:
    """Return the pattern for paths of one shape. A split is spelt out where others could fit it."""
    first, texts = paths[0], []
    for at, piece in enumerate(first):
        is_a_folder = first[at + 1 : at + 2] == (SLASH,) and first[at - 1 : at] in ((), (SLASH,))
        if piece.role == "split" and not (is_alone and is_a_folder):
            spellings = sorted({escaped(pieces[at].text) for pieces in paths})
            piece = piece._replace(regex="|".join(spellings))
        texts.append(_written(piece))
    return "".join(texts)


def _exact(pieces: Pieces) -> str:
    """Return the pattern for one folder's files."""
    return "".join(_written(own._replace(regex=own.regex or escaped(own.text))) for own in pieces)


def _written(piece: Piece) -> str:
    if not piece.role:
        return literal(piece.text)
    return f"{{{piece.role},{piece.regex}}}" if piece.regex else f"{{{piece.role}}}"


def _misread(examples: Mapping[str, Pieces], patterns: list[str], root: Path) -> list[str]:
    paths, wrong = Paths(patterns, "corpus.pattern", root), []
    for file, pieces in examples.items():
        wanted = {own.role: own.text for own in pieces if own.role not in ("", DROPPED)}
        found = paths.match(file, spanning=False)
        if not found or found.groupdict() != wanted:
            wrong.append(file)
    return wrong
