"""Recognises the published layouts in `layouts.yaml`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from speechmill.config.settings import CorpusSettings, each
from speechmill.corpus.folder import Folder
from speechmill.corpus.lists import audio_of, lists_in
from speechmill.corpus.paths import Paths
from speechmill.corpus.tables.headings import HEADINGS
from speechmill.corpus.tables.text import first_words
from speechmill.corpus.words import simplified

Row = dict[str, Any]  # one corpus's entry in layouts.yaml: the settings that describe it
# A corpus may start at the folder that was named, below it, or with that folder's own name.
STARTS = ("", "{_,.+}/", "../")
ROLE_HEADINGS = {heading for role in ("label", "speaker", "split") for heading in HEADINGS[role]}


@cache
def published(branch: str) -> dict[str, Row]:
    """Return the rows for `corpus` or for `enhancement`."""
    text = Path(__file__).with_name("layouts.yaml").read_text(encoding="utf-8")
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # the faster, where it is built
    rows: dict[str, Row] = yaml.load(text, loader)[branch]
    return rows


def fitted(row: Row, folder: Folder, corpus: CorpusSettings) -> Row | None:
    """Return the settings by which a row describes a folder, or None if it does not fit.

    It fits if its lists are there, with audio where they say, and if its pattern matches files.
    """
    settings = {key: value for key, value in row.items() if key != "holds"}
    settings["lists"] = _at_any_depth(row["lists"], folder.others, folder, whole_names=True)
    if not (settings["lists"] or corpus.lists):
        return None
    if "pattern" in row:
        one_of_each_folder = {file.rpartition("/")[0]: file for file in folder.audio}
        settings["pattern"] = _at_any_depth(row["pattern"], [*one_of_each_folder.values()], folder)
        if not (settings["pattern"] or corpus.pattern):
            return None
    described = with_defaults(corpus, settings)
    lists = [found for found in lists_in(folder, described) if found.side is not None]
    is_unlisted = folder.has_unlisted_clips or not (folder.audio or folder.archives)
    if "listed_in" in row and not ("holds" in row and is_unlisted):
        lists = [found for found in lists if audio_of(found, folder, described)]
    heads = (first_words(found.document) for found in lists)
    return settings if any(_is_its_list(head, row) for head in heads) else None


def with_defaults(corpus: CorpusSettings, settings: Row) -> CorpusSettings:
    """Return a description with `settings` wherever it has none of its own."""
    changes = {key: value for key, value in settings.items() if not getattr(corpus, key)}
    changes["splits"] = settings.get("splits", {}) | corpus.splits
    return replace(corpus, **changes)


def _at_any_depth(
    patterns: Any, files: Sequence[str], folder: Folder, *, whole_names: bool = False
) -> list[str]:
    """Return each pattern with every start from which it matches files that none before it do."""
    used = []
    seen: set[str] = set()
    for pattern in each(patterns):
        for start in STARTS:
            text = start + pattern
            matched = Paths([text], "layout", folder.root, whole_names=whole_names).among(files)
            if matched.keys() - seen:
                used.append(text)
                seen.update(matched)
    return used


def _is_its_list(head: str, row: Row) -> bool:
    """Tell whether a file that starts with `head` could be one of a published corpus's lists.

    It must match the row's `holds`. A row with `headings` is for lists that have no header, so a
    file whose first line heads a label, speaker or split is not one of them.
    """
    first_line = head.partition("\n")[0]
    headings = set(map(simplified, re.split("[\t,;]", first_line)))
    if "headings" in row and not ROLE_HEADINGS.isdisjoint(headings):
        return False
    return bool(re.search(row.get("holds", ""), head, re.IGNORECASE))
