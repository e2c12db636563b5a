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

Rows = dict[tuple[str, Span | None, int | None], Recording]  # by real path, span and channel


def read_test_set(
    corpus: CorpusSettings, roots: Mapping[str, Folder], training: Sequence[Recording]
) -> Iterator[Recording]:
    """Yield the test recordings. A speaker may be in the list, in the answers or in the path."""
    if not (corpus.test_audio or corpus.test_list or corpus.test_answers):
        return
    root = "test_audio" if "test_audio" in roots else "audio"
    folder = roots[root]
    speakers = {row.speaker.casefold() for row in training} - {""}
    listed = _table(corpus.test_list, folder, corpus, speakers, labelled=False)
    answers = _table(corpus.test_answers, folder, corpus, speakers, labelled=True)
    present = _in_folder(folder, corpus, training) if root == "test_audio" else {}
    if corpus.test_list:
        wanted = listed
    else:  # every answer, and every other file that the answers do not cut into parts
        in_parts = {path for path, span, channel in answers if span or channel is not None}
        wanted = answers | {key: row for key, row in present.items() if key[0] not in in_parts}
    for path, span, channel in wanted:
        whole = path, None, None
        fitting = [(path, span, channel), (path, span, None), whole]
        answer = next((answers[key] for key in fitting if key in answers), None)
        in_list = listed.get((path, span, channel))
        in_folder = present.get(whole)
        sources = [source for source in (answer, in_list, in_folder) if source]  # the surest first
        row = in_list if in_list and (span or channel is not None) else sources[0]
        columns: dict[str, object] = {}
        for source in reversed(sources):
            columns.update(source.columns)
        yield row._replace(
            label="" if corpus.test_answers and not answer else sources[0].label,
            speaker=_speaker(row.file, sources, speakers),
            split="test",
            root=root,
            cut_from=sources[-1].cut_from,
            columns=columns,
        )


def _speaker(file: str, sources: Sequence[Recording], in_training: Collection[str]) -> str:
    """Return a test recording's speaker, or "" if nothing names one.

    A speaker who is also `in_training` comes first, even if only a folder's name says so.
    """
    named = [source.speaker for source in sources if source.speaker]
    in_path = [name for name in file.split("/")[:-1] if not is_container(name)]
    for name in named + in_path:
        if name.casefold() in in_training:
            return name
    return named[0] if named else ""


def _table(
    path: str | None,
    folder: Folder,
    corpus: CorpusSettings,
    speakers: Collection[str],
    *,
    labelled: bool,
) -> Rows:
    """Read the test list or the answers. There are no rows if the setting gives no `path`."""
    if not path:
        return {}
    grid = read_grid(Document.at(path), folder)
    table = describe_test_table(grid, folder, corpus, labelled=labelled, speakers=speakers)
    files = table.cells("file")
    found = locate(folder, files, likely_bases(folder, grid.path.parent, files))
    add_times(table, found, folder, corpus, eager=False)
    rows = recordings_in(table, found, folder)
    unique = without_repeats(rows, [folder.real_path(row.file) for row in rows])
    return {(folder.real_path(row.file), row.span, row.channel): row for row in unique}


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
    return {(folder.real_path(row.file), None, None): row for row in rows}


def _by_corpus_pattern(
    rows: list[Recording], folder: Folder, corpus: CorpusSettings, training: Sequence[Recording]
) -> list[Recording]:
    """Read the paths by `corpus.pattern`, if that gives labels or speakers that training has."""
    paths = Paths(each(corpus.pattern), "corpus.pattern", folder.root)
    matches = [paths.match(row.file, spanning=False) for row in rows]
    wildcards = [found.groupdict() if found else {} for found in matches]
    role = "label" if "label" in paths.names else "speaker"
    in_training = {getattr(row, role) for row in training}
    if in_training.isdisjoint(values.get(role) for values in wildcards):
        return rows
    return [
        row._replace(
            label=values.get("label", row.label),
            speaker=values.get("speaker", row.speaker),
            cut_from=values.get("recording", ""),
        )
        for row, values in zip(rows, wildcards, strict=True)
    ]
