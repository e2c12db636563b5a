"""Turns example paths, cut into pieces that have roles, into the few patterns that cut them so."""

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
    regex: str = ""  # what the wildcard must match; none if anything will do


Pieces = tuple[Piece, ...]
SLASH = Piece("/")
ANY_NAME = Piece("", DROPPED)


def patterns_for(examples: Mapping[str, Pieces], root: Path) -> list[str]:
    """Return patterns that cut each of the files into its pieces.

    Files that are cut alike share a pattern. A folder that those misread gets its own, before them.
    """
    by_shape: dict[Pieces, list[Pieces]] = defaultdict(list)
    for pieces in examples.values():
        shape = tuple(piece._replace(text="") if piece.role else piece for piece in pieces)
        by_shape[shape].append(pieces)
    shapes = sorted(by_shape, key=_strictness, reverse=True)
    patterns = [_general(by_shape[shape], is_alone=len(shapes) == 1) for shape in shapes]

    odd_folders = {file.rpartition("/")[0] for file in _misread(examples, patterns, root)}
    if not odd_folders:
        return patterns
    odd = [pieces for file, pieces in examples.items() if file.rpartition("/")[0] in odd_folders]
    odd.sort(key=_strictness, reverse=True)
    patterns = list(dict.fromkeys([*map(_exact, odd), *patterns]))
    if misread := _misread(examples, patterns, root):
        problem = f"cannot tell what the path {misread[0]} means"
        raise ask(problem, {"corpus.pattern": patterns[-1]})
    return patterns


def _strictness(pieces: Pieces) -> int:
    """Count the pieces that few paths fit. Patterns with more of them have to be tried first."""
    strict = [piece for piece in pieces if piece.role in ("", "split") or piece.regex]
    return len(strict) - strict.count(SLASH)


def _general(paths: list[Pieces], *, is_alone: bool) -> str:
    """Return the pattern for paths of one shape. A split is spelt out where others could fit it."""
    first = paths[0]
    texts = []
    for at, piece in enumerate(first):
        starts_a_name = at == 0 or first[at - 1] == SLASH
        is_before_slash = at + 1 < len(first) and first[at + 1] == SLASH
        is_a_folder = starts_a_name and is_before_slash
        if piece.role == "split" and not (is_alone and is_a_folder):
            spellings = sorted({escaped(pieces[at].text) for pieces in paths})
            piece = piece._replace(regex="|".join(spellings))
        texts.append(_written(piece))
    return "".join(texts)


def _exact(pieces: Pieces) -> str:
    """Return the pattern for one folder's files."""
    pinned = (piece._replace(regex=piece.regex or escaped(piece.text)) for piece in pieces)
    return "".join(map(_written, pinned))


def _written(piece: Piece) -> str:
    """Return a piece as a pattern spells it: plain text, `{role}` or `{role,regex}`."""
    if not piece.role:
        return literal(piece.text)
    return f"{{{piece.role},{piece.regex}}}" if piece.regex else f"{{{piece.role}}}"


def _misread(examples: Mapping[str, Pieces], patterns: list[str], root: Path) -> list[str]:
    """Return the files that the patterns do not match, or cut otherwise than the examples do."""
    paths = Paths(patterns, "corpus.pattern", root)
    wrong = []
    for file, pieces in examples.items():
        wanted = {piece.role: piece.text for piece in pieces if piece.role not in ("", DROPPED)}
        found = paths.match(file, spanning=False)
        if not found or found.groupdict() != wanted:
            wrong.append(file)
    return wrong
