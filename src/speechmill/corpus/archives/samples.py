"""Joins each recording in a tar or zip with the small files of its key, as WebDataset does."""

import json
import posixpath
from collections import defaultdict
from typing import NamedTuple

from speechmill.corpus.archives.members import Fields, Listing, Member, as_fields
from speechmill.corpus.suffixes import is_audio, stem, suffix

LARGEST_JSON, LARGEST_NOTE = 1 << 20, 256  # bytes


class Sidecar(NamedTuple):
    name: str
    fields: Fields | None  # None if it is damaged. Plain text stands under ""


def member_name(stored: str) -> str:
    """Without a leading `/` or `./`. Empty for hidden files, which are the system's."""
    parts = [part for part in stored.replace("\\", "/").split("/") if part not in ("", ".")]
    hidden = any(part == "__MACOSX" or (part[0] == "." and part != "..") for part in parts)
    return "" if hidden else "/".join(parts)


def may_describe(name: str, size: int) -> bool:
    return not is_audio(name) and size <= (LARGEST_JSON if suffix(name) == "json" else LARGEST_NOTE)


def sidecar(name: str, data: bytes) -> Sidecar:
    """Only JSON and text are understood. A pickle stays bytes."""
    try:
        value = json.loads(data) if suffix(name) == "json" else data.decode("utf-8-sig")
    except ValueError, RecursionError:
        return Sidecar(name, None if suffix(name) == "json" else {})
    return Sidecar(name, as_fields(value if isinstance(value, dict) else {"": value}))


def joined(members: list[Member], sidecars: list[Sidecar], problem: str) -> Listing:
    by_key = defaultdict(list)
    for member in members:
        for key in _keys(member.name):
            by_key[key].append(member)
    others, damaged = [], {}
    for name, fields in sidecars:
        if not (key := next((key for key in _keys(name) if key in by_key), "")):
            others.append(name)
        for member in by_key.get(key, []):
            if fields is None:
                damaged[member.name] = f"damaged: {posixpath.basename(name)} is not JSON"
            ending = name[len(key) + 1 :]
            member.fields.update({own or ending: text for own, text in (fields or {}).items()})
    members = [own._replace(problem=own.problem or damaged.get(own.name, "")) for own in members]
    return Listing(members, others, problem)


def _keys(name: str) -> list[str]:
    """WebDataset's key ends at the first dot, but most names that hold dots end at the last."""
    folder, slash, leaf = name.rpartition("/")
    return list(dict.fromkeys(folder + slash + key for key in (stem(leaf), leaf.partition(".")[0])))
