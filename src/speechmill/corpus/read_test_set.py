"""Reads the test set that `test_audio`, `test_list` and `test_answers` give."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from speechmill.config.settings import CorpusSettings, each
from speechmill.corpus.archives.names import as_unpacked
from speechmill.corpus.folder import Document, Folder
from speechmill.corpus.locate import likely_bases, locate
from speechmill.corpus.paths import Paths, read_paths
from speechmill.corpus.propose.choices import Choices
from speechmill.corpus.propose.patterns import patterns_with_labels
from speechmill.corpus.propose.tables import describe_test_table
from speechmill.corpus.propose.times import add_times
from speechmill.corpus.read_layouts import described_members
from speechmill.corpus.recording import Recording, Span
from speechmill.corpus.repeats import without_repeats
from speechmill.corpus.sides import Splits, split_named
from speechmill.corpus.tables.grid import read_grid
from speechmill.corpus.tables.table import recordings_in
from speechmill.corpus.words import is_container

Rows = dict[tuple[str, Span | None], Recording]  # by their real paths and spans


def read_test_set(
    corpus: CorpusSettings, roots: Mapping[str, Folder], training: Sequence[Recording]
) -> Iterator[Recording]:
    """Yield the test recordings. A speaker may be in the list, in the answers or in the path."""
    if not (corpus.test_audio or corpus.test_list or corpus.test_answers):
        return
    root = "test_audio" if "test_audio" in roots else "audio"
    folder, speakers = roots[root], {row.speaker.casefold() for row in training} - {""}
    listed = _table(corpus.test_list, folder, corpus, speakers, labelled=False)
    answers = _table(corpus.test_answers, folder, corpus, speakers, labelled=True)
    present = _in_folder(folder, corpus, training) if root == "test_audio" else {}
    in_parts = {path for path, span in answers if span}
    everything = answers | {key: row for key, row in present.items() if key[0] not in in_parts}
    for path, span in listed if corpus.test_list else everything:
        answer = answers.get((path, span)) or answers.get((path, None))
        routes = list(filter(None, [answer, listed.get((path, span)), present.get((path, None))]))
        row = listed.get((path, span), routes[0]) if span else routes[0]
        named = [route.speaker for route in routes if route.speaker]
        in_path = [name for name in row.file.split("/")[:-1] if not is_container(name)]
        known = [name for name in named + in_path if name.casefold() in speakers]
        yield row._replace(
            label="" if corpus.test_answers and not answer else routes[0].label,
            speaker=[*known, *named, ""][0],
            split="test",
            root=root,
            cut_from=routes[-1].cut_from,
            columns={name: value for own in routes[::-1] for name, value in own.columns.items()},
        )


def _table(
    path: str | None,
    folder: Folder,
    corpus: CorpusSettings,
    speakers: Collection[str],
    *,
    labelled: bool,
) -> Rows:
    if not path:
        return {}
    grid = read_grid(Document.at(path), folder)
    table = describe_test_table(grid, folder, corpus, labelled=labelled, speakers=speakers)
    files = table.cells("file")
    found = locate(folder, files, likely_bases(folder, grid.path.parent, files))
    add_times(table, found, folder, corpus, eager=False)
    rows = recordings_in(table, found, folder)
    unique = without_repeats(rows, [folder.real_path(row.file) for row in rows])
    return {(folder.real_path(row.file), row.span): row for row in unique}


def _in_folder(folder: Folder, corpus: CorpusSettings, training: Sequence[Recording]) -> Rows:
    """Return every recording of a test folder, with what its archive or its path says."""
    # Everything here is for testing, so no folder's name needs asking about.
    places = {as_unpacked(file.rpartition("/")[0]) for file in folder.audio}
    names = {name for place in places for name in place.split("/")}
    all_test = replace(
        corpus, splits={name: "test" if split_named(name) else "none" for name in names}
    )
    rows = [Recording(file) for file in folder.audio]
    if any(packed.member.fields for packed in folder.packed.values()):
        rows = described_members(folder, all_test, Choices())
    rows = [row._replace(split="test") for row in rows]
    if rows and not any(row.label for row in rows):
        splits = Splits(all_test.splits)
        texts = patterns_with_labels(rows, folder, splits, Choices())
        rows = read_paths(rows, Paths(texts, "corpus.pattern", folder.root), splits)
    rows = _by_corpus_pattern(rows, folder, corpus, training)
    return {(folder.real_path(row.file), None): row for row in rows}


def _by_corpus_pattern(
    rows: list[Recording], folder: Folder, corpus: CorpusSettings, training: Sequence[Recording]
) -> list[Recording]:
    """Read the paths as the corpus's own are read, if that gives labels or speakers that it has."""
    paths = Paths(each(corpus.pattern), "corpus.pattern", folder.root)
    matches = [paths.match(row.file, spanning=False) for row in rows]
    said = [found.groupdict() if found else {} for found in matches]
    role = "label" if "label" in paths.names else "speaker"
    if {getattr(row, role) for row in training}.isdisjoint(own.get(role) for own in said):
        return rows
    return [
        row._replace(
            label=own.get("label", row.label),
            speaker=own.get("speaker", row.speaker),
            cut_from=own.get("recording", ""),
        )
        for row, own in zip(rows, said, strict=True)
    ]
