"""The whole corpus as one list, in which every input is accounted for."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from speechmill.corpus.folder import Folder, stem
from speechmill.corpus.names import one_spelling, unique_names
from speechmill.corpus.readers import READERS, choose_layout, folders
from speechmill.corpus.readers.table import read_table
from speechmill.corpus.recording import Recording
from speechmill.errors import SpeechmillError
from speechmill.seeds import stable_hash
from speechmill.settings import CorpusSettings


class Manifest(NamedTuple):
    layout: str
    recordings: list[Recording]  # in the corpus's own order
    respelt: dict[str, str]  # labels that were merged into another spelling


def read_manifest(corpus: CorpusSettings, *, seed: int = 0, output: str = "") -> Manifest:
    assert corpus.audio is not None
    roots = {"audio": Folder(corpus.audio, skip=output)}
    if corpus.test_audio and corpus.test_audio != corpus.audio:
        roots["test_audio"] = Folder(corpus.test_audio, skip=output)
    layout = choose_layout(roots["audio"], corpus)
    listed = list(READERS[layout].read(roots["audio"], corpus))
    if "test_audio" in roots and corpus.labels is None:
        inside = os.path.relpath(roots["test_audio"].root, corpus.audio) + "/"
        listed = [row for row in listed if not row.file.startswith(inside)]
    if not listed:
        raise SpeechmillError(f"{corpus.labels or corpus.audio} lists no recordings")
    listed += _test_set(corpus, roots)

    labels = one_spelling(row.label for row in listed)
    speakers = one_spelling(row.speaker for row in listed if row.speaker) | {"": ""}
    for at, row in enumerate(listed):
        if labels[row.label] != row.label or speakers[row.speaker] != row.speaker:
            listed[at] = row._replace(label=labels[row.label], speaker=speakers[row.speaker])
    recordings = [
        row
        if row.label or row.rejected or row.split == "test"
        else row._replace(rejected="no label")
        for row in _named(_without_repeats(listed))
    ]
    if corpus.max_per_class:
        _cap(recordings, corpus.max_per_class, seed)
    recordings += _unlisted(recordings, roots)
    return Manifest(layout, recordings, {old: new for old, new in labels.items() if old != new})


def _test_set(corpus: CorpusSettings, roots: dict[str, Folder]) -> Iterator[Recording]:
    root = "test_audio" if "test_audio" in roots else "audio"
    folder = roots[root]
    rows: list[Recording] = []
    if corpus.test_list:
        names = read_table(Path(corpus.test_list), folder, CorpusSettings(), labelled=False)
        rows = list(names)
    elif root == "test_audio":
        rows = list(folders.read(folder, corpus))
    if corpus.test_answers:
        table = Path(corpus.test_answers)
        try:
            answers = list(read_table(table, folder, corpus))
        except SpeechmillError:  # the answers need not have the training table's columns
            answers = list(read_table(table, folder, CorpusSettings()))
        answered = {row.file for row in answers}
        asked = {row.file for row in rows} if corpus.test_list else answered
        rows = [row for row in answers if row.file in asked] + [
            row._replace(label="") for row in rows if row.file not in answered
        ]
    return (row._replace(split="test", root=root) for row in rows)


def _without_repeats(listed: list[Recording]) -> list[Recording]:
    """A file listed twice counts once, on the side that is held out the most."""
    rank = {"test": 3, "val": 2, "train": 1, "": 0}
    kept: dict[object, Recording] = {}
    for row in listed:
        first = kept.setdefault(key := (row.root, row.file, row.span), row)
        if first is row:
            continue
        best = max(first, row, key=lambda one: (rank[one.split], one.label, one.speaker))
        if first.label and row.label and first.label != row.label:
            both = " and ".join(sorted([first.label, row.label]))
            best = best._replace(rejected=f"listed under two labels: {both}")
        kept[key] = best._replace(rejected=best.rejected or first.rejected)
    return list(kept.values())


def _named(rows: list[Recording]) -> list[Recording]:
    names = unique_names(
        [row.name or stem(row.file) for row in rows],
        ((row.root, row.file, row.span) for row in rows),
    )
    # Positional, because `_replace` would take a second on a corpus of half a million.
    return [Recording(*row[:5], name, *row[6:]) for row, name in zip(rows, names, strict=True)]


def _cap(recordings: list[Recording], limit: int, seed: int) -> None:
    classes = defaultdict(list)
    for at, row in enumerate(recordings):
        if row.split != "test" and not row.rejected:
            classes[row.label, row.split == "val"].append(at)
    for members in classes.values():
        members.sort(key=lambda at: stable_hash(seed, "cap", recordings[at].name))
        for at in members[limit:]:
            recordings[at] = recordings[at]._replace(unused="over corpus.max_per_class")


def _unlisted(recordings: list[Recording], roots: dict[str, Folder]) -> list[Recording]:
    prefixes = {root: f"{folder.root}/" for root, folder in roots.items()}
    seen = {prefixes[row.root] + row.file for row in recordings}
    extra = []
    for root, folder in roots.items():
        for file in folder.audio:
            if (path := prefixes[root] + file) not in seen:
                seen.add(path)
                extra.append(Recording(file, root=root, unused="not in any list"))
    return extra
