"""Gives the recordings that a corpus lists, for each layout. Their paths are read afterwards."""

from collections.abc import Iterator
from dataclasses import replace

from speechmill.config.settings import CorpusSettings, each
from speechmill.corpus.folder import Document, Folder, TooManyFiles
from speechmill.corpus.formats import kaldi, lhotse, sampled_release
from speechmill.corpus.formats.embedded import CLASS_NUMBER, grid_of_members
from speechmill.corpus.formats.exported import as_exported
from speechmill.corpus.lists import List, audio_of, grid_of, lists_in, places_of
from speechmill.corpus.paths import Paths
from speechmill.corpus.propose import list_sides
from speechmill.corpus.propose.choices import Choices
from speechmill.corpus.propose.layout import EMBEDDED, MANIFESTS, METADATA
from speechmill.corpus.propose.published import published
from speechmill.corpus.questions import which_split
from speechmill.corpus.read_tables import TableReader
from speechmill.corpus.recording import OVER_THE_CAP, Recording
from speechmill.corpus.sides import Splits
from speechmill.corpus.tables.grid import Grid
from speechmill.corpus.tables.headings import HEADINGS
from speechmill.corpus.words import simplified
from speechmill.runtime.errors import SpeechmillError

NO_AUDIO = "a list whose recordings are not there, or are still packed"


def listed_recordings(
    layout: str, folder: Folder, corpus: CorpusSettings, choices: Choices, grids: dict[str, Grid]
) -> list[Recording]:
    """Return a row for each recording. `grids` has the tables in `corpus.labels`, already read."""
    reader = TableReader(folder, corpus, choices, layout == "speechbrain", grids)
    if layout in published("corpus"):
        return _published(reader)
    if layout in EMBEDDED:
        return described_members(folder, corpus, choices)
    if layout in MANIFESTS:
        manifests = [List(folder.document(file), {}) for file in MANIFESTS[layout](folder)]
        return reader.users_tables(manifests, chosen=False)
    match layout:
        case "table":
            return _tables(reader)
        case "audiofolder":
            return _audio_folder(reader)
        case "kaldi":
            return _kaldi(reader)
        case "lhotse":
            return _lhotse(reader)
    return _with_sidecars([Recording(file) for file in folder.audio], folder)


def described_members(folder: Folder, corpus: CorpusSettings, choices: Choices) -> list[Recording]:
    """Return the archives' recordings, with their own fields and their archives' splits."""
    rows = {file: Recording(file) for file in folder.packed}
    if grid := grid_of_members(folder):
        headings = set(map(simplified, grid.rows[0][1]))
        has_label = corpus.label_column or not headings.isdisjoint(HEADINGS["label"])
        if CLASS_NUMBER in headings and not has_label and "{label" not in str(corpus.pattern):
            corpus = replace(corpus, label_column=CLASS_NUMBER)
        own = TableReader(folder, corpus, choices).unlabelled_table(grid, [folder.root])
        rows |= {row.file: row for row in own}
    unsplit = [row.file for row in rows.values() if not row.split]
    sides = list_sides.by_folders(unsplit, Splits(corpus.splits), choices)
    return [
        as_exported(row, folder.packed[file].member.fields, folder)._replace(
            split=row.split or sides[file]
        )
        for file, row in rows.items()
    ]


def _tables(reader: TableReader) -> list[Recording]:
    """The user's own. An archive's rows may hold the speakers and splits that they lack."""
    folder, corpus = reader.folder, reader.corpus
    if corpus.lists and not (folder.audio and lists_in(folder, corpus)):
        folder.open_archives()
    lists = lists_in(folder, corpus)
    if corpus.lists and not lists:
        raise Paths(each(corpus.lists), "corpus.lists", folder.root).no_match(folder.others)
    _refuse_unknown_splits(lists)
    rows = reader.users_tables([List(Document.at(path), {}) for path in corpus.tables] + lists)
    if not any(packed.member.fields for packed in folder.packed.values()):
        return rows
    unnamed = CorpusSettings(
        pattern=corpus.pattern, ignore_columns=corpus.ignore_columns, splits=corpus.splits
    )
    members = {row.file: row for row in described_members(folder, unnamed, reader.choices)}
    return [_filled(row, members.get(row.file, row)) for row in rows]


def _filled(row: Recording, member: Recording) -> Recording:
    return row._replace(
        speaker=row.speaker or member.speaker,
        split=row.split or member.split,
        columns={**member.columns, **row.columns},
    )


def _with_sidecars(rows: list[Recording], folder: Folder) -> list[Recording]:
    """Return the rows with the transcripts that lie beside them in their archives."""
    for at, row in enumerate(rows if folder.packed else []):
        if (packed := folder.packed.get(row.file)) and packed.member.fields:
            rows[at] = row._replace(columns=packed.member.fields)
    return rows


def _published(reader: TableReader) -> list[Recording]:
    """Such a corpus may have other tables, which name no split, and parts that were not fetched."""
    folder, corpus = reader.folder, reader.corpus
    lists = lists_in(folder, corpus)
    if "{split}" in str(corpus.listed_in):
        _refuse_unknown_splits([own for own in lists if audio_of(own, folder, corpus)])
    lists = [own for own in lists if own.side is not None]
    rows = []
    if corpus.listed_in and folder.audio and not folder.has_unlisted_clips:
        present = _with_audio(lists, folder, corpus)
        # A list that gives no split, such as validated.tsv, has no recordings of its own.
        lacking = [own for own in lists if own not in present and (own.side or not present)]
        absent = [folder.relative(own.document.path) for own in lacking]
        lists, rows = present, [Recording(file, unused=NO_AUDIO) for file in absent]
    grids: dict[str, Grid] = {}
    if corpus.max_per_class and (folder.has_unlisted_clips or sampled_release.is_large(folder)):
        sides = {folder.relative(own.document.path): own.side or "" for own in lists}
        grids, passed_over = sampled_release.sample(folder, sides, corpus.max_per_class)
        rows += _left_out(passed_over, lists, reader)
    elif sampled_release.is_large(folder, sampled_release.LARGEST_LIST):
        raise TooManyFiles(folder.root)
    for own in lists:
        rows += reader.published_list(own, grids.get(folder.relative(own.document.path)))
    return rows


def _with_audio(lists: list[List], folder: Folder, corpus: CorpusSettings) -> list[List]:
    """Return the lists that have audio. Beside one that has, another's may still be packed."""
    places = {own.document.path.parent for own in lists if audio_of(own, folder, corpus)}
    near = [own for own in lists if own.document.path.parent in places]
    if not all(audio_of(own, folder, corpus) for own in near):
        folder.open_archives()
    return [own for own in near if audio_of(own, folder, corpus)]


def _left_out(
    passed_over: dict[str, int], lists: list[List], reader: TableReader
) -> Iterator[Recording]:
    """Yield one row for all the clips of a locale that its sample leaves out."""
    folder = reader.folder
    locales = {folder.relative(own.document.path).rpartition("/")[0]: own for own in lists}
    for locale, own in locales.items():
        clips = places_of(own, folder, reader.corpus)[0]
        folder.counted_whole.add(clips)
        if passed_over[locale]:
            yield Recording(clips, own.values["label"], unused=OVER_THE_CAP)
    folder.notes.append(
        f"corpus.max_per_class leaves out {sum(passed_over.values()):,} clips of {folder.root}; "
        "they count as one input for each locale"
    )


def _refuse_unknown_splits(lists: list[List]) -> None:
    if unknown := sorted({own.values["split"] for own in lists if own.side is None}):
        raise which_split("the table", unknown)


def _audio_folder(reader: TableReader) -> list[Recording]:
    """Hugging Face's: a `metadata` table at the top, or in each split's folder."""
    folder, rows = reader.folder, list[Recording]()
    for table in (folder.document(file) for name in METADATA for file in folder.named(name)):
        grid = grid_of(table, folder, reader.corpus)
        rows += reader.unlabelled_table(grid, [table.path.parent, folder.root])
    return rows + list_sides.unlisted_test_set(rows, folder, Splits(reader.corpus.splits))


def _kaldi(reader: TableReader) -> list[Recording]:
    folder, rows = reader.folder, list[Recording]()
    found, in_paths = kaldi.data_folders(folder), "label" in reader.paths.names
    if not (in_paths or any(own.labels for own in found)):
        scp = folder.root / (found[0].scp if found else folder.named("wav.scp")[0])
        raise SpeechmillError(f"{scp.parent}/utt2lang is missing or empty, so there are no labels")
    splits = Splits(reader.corpus.splits)
    sides = list_sides.of_data_folders(found, splits, reader.choices, all_wanted=in_paths)
    for own, side in zip(found, sides, strict=True):
        if own.labels or in_paths or side == "test":
            rows += [row._replace(split=side) for row in own.recordings()]
        else:
            rows += [
                r._replace(unused="its Kaldi folder has no utt2lang") for r in own.recordings()
            ]
    return rows


def _lhotse(reader: TableReader) -> list[Recording]:
    found = lhotse.manifests_in(reader.folder)
    assert found
    files, splits = found.cuts + found.supervisions, Splits(reader.corpus.splits)
    sides = list_sides.of_manifests(files, splits, reader.choices)
    return lhotse.read(reader.folder, reader.corpus, found, sides)
