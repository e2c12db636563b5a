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
    reader = TableReader(folder, corpus, choices, eager_times=layout == "speechbrain", grids=grids)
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
        described = TableReader(folder, corpus, choices).unlabelled_table(grid, [folder.root])
        rows |= {row.file: row for row in described}
    unsplit = [row.file for row in rows.values() if not row.split]
    sides = list_sides.by_folders(unsplit, Splits(corpus.splits), choices)
    members = []
    for file, row in rows.items():
        member = as_exported(row, folder.packed[file].member.fields, folder)
        members.append(member._replace(split=row.split or sides[file]))
    return members


def _tables(reader: TableReader) -> list[Recording]:
    """Read the user's tables. An archive's rows may hold the speakers and splits that they lack."""
    folder, corpus = reader.folder, reader.corpus
    if corpus.lists and not (folder.audio and lists_in(folder, corpus)):
        folder.open_archives()
    lists = lists_in(folder, corpus)
    if corpus.lists and not lists:
        raise Paths(each(corpus.lists), "corpus.lists", folder.root).no_match(folder.others)
    _refuse_unknown_splits(lists)
    label_tables = [List(Document.at(path), {}) for path in corpus.tables]
    rows = reader.users_tables(label_tables + lists)
    if not any(packed.member.fields for packed in folder.packed.values()):
        return rows
    # The settings that name columns are meant for the user's tables, not for the archives.
    unnamed = CorpusSettings(
        pattern=corpus.pattern, ignore_columns=corpus.ignore_columns, splits=corpus.splits
    )
    members = {row.file: row for row in described_members(folder, unnamed, reader.choices)}
    return [_filled(row, members.get(row.file, row)) for row in rows]


def _filled(row: Recording, member: Recording) -> Recording:
    """Return a table's row with the speaker, split and columns that only its archive gives."""
    return row._replace(
        speaker=row.speaker or member.speaker,
        split=row.split or member.split,
        columns={**member.columns, **row.columns},
    )


def _with_sidecars(rows: list[Recording], folder: Folder) -> list[Recording]:
    """Return the rows with the transcripts that lie beside them in their archives."""
    if not folder.packed:
        return rows
    for at, row in enumerate(rows):
        packed = folder.packed.get(row.file)
        if packed and packed.member.fields:
            rows[at] = row._replace(columns=packed.member.fields)
    return rows


def _published(reader: TableReader) -> list[Recording]:
    """Read the lists of a corpus in a published layout, such as Common Voice's.

    Such a corpus may have other tables, which name no split, and parts that were not fetched.
    """
    folder, corpus = reader.folder, reader.corpus
    lists = lists_in(folder, corpus)
    if "{split}" in str(corpus.listed_in):
        _refuse_unknown_splits([table for table in lists if audio_of(table, folder, corpus)])
    lists = [table for table in lists if table.side is not None]
    rows = []
    if corpus.listed_in and folder.audio and not folder.has_unlisted_clips:
        present = _with_audio(lists, folder, corpus)
        # A list that gives no split, such as validated.tsv, has no recordings of its own.
        lacking = [table for table in lists if table not in present and (table.side or not present)]
        absent = [folder.relative(table.document.path) for table in lacking]
        rows = [Recording(file, unused=NO_AUDIO) for file in absent]
        lists = present
    grids: dict[str, Grid] = {}
    if corpus.max_per_class and (folder.has_unlisted_clips or sampled_release.is_large(folder)):
        sides = {folder.relative(table.document.path): table.side or "" for table in lists}
        grids, passed_over = sampled_release.sample(folder, sides, corpus.max_per_class)
        rows += _left_out(passed_over, lists, reader)
    elif sampled_release.is_large(folder, sampled_release.LARGEST_LIST):
        raise TooManyFiles(folder.root)
    for table in lists:
        sample = grids.get(folder.relative(table.document.path))
        rows += reader.published_list(table, sample)
    return rows


def _with_audio(lists: list[List], folder: Folder, corpus: CorpusSettings) -> list[List]:
    """Return the lists that have audio. Beside one that has, another's may still be packed."""
    places = {table.document.path.parent for table in lists if audio_of(table, folder, corpus)}
    near = [table for table in lists if table.document.path.parent in places]
    if not all(audio_of(table, folder, corpus) for table in near):
        folder.open_archives()
    return [table for table in near if audio_of(table, folder, corpus)]


def _left_out(
    passed_over: dict[str, int], lists: list[List], reader: TableReader
) -> Iterator[Recording]:
    """Yield one row for all the clips of a locale that its sample leaves out."""
    folder = reader.folder
    locales = {folder.relative(table.document.path).rpartition("/")[0]: table for table in lists}
    for locale, table in locales.items():
        clips = places_of(table, folder, reader.corpus)[0]
        folder.counted_whole.add(clips)
        if passed_over[locale]:
            yield Recording(clips, table.values["label"], unused=OVER_THE_CAP)
    folder.notes.append(
        f"corpus.max_per_class leaves out {sum(passed_over.values()):,} clips of {folder.root}; "
        "they count as one input for each locale"
    )


def _refuse_unknown_splits(lists: list[List]) -> None:
    if unknown := sorted({table.values["split"] for table in lists if table.side is None}):
        raise which_split("the table", unknown)


def _audio_folder(reader: TableReader) -> list[Recording]:
    """Read Hugging Face's layout: a `metadata` table at the top, or in each split's folder."""
    folder = reader.folder
    rows: list[Recording] = []
    for name in METADATA:
        for file in folder.named(name):
            table = folder.document(file)
            grid = grid_of(table, folder, reader.corpus)
            rows += reader.unlabelled_table(grid, [table.path.parent, folder.root])
    return rows + list_sides.unlisted_test_set(rows, folder, Splits(reader.corpus.splits))


def _kaldi(reader: TableReader) -> list[Recording]:
    """Read Kaldi's data folders, with labels from their `utt2lang` or from the paths."""
    folder = reader.folder
    found = kaldi.data_folders(folder)
    label_in_paths = "label" in reader.paths.names
    if not (label_in_paths or any(data_folder.labels for data_folder in found)):
        scp = folder.root / (found[0].scp if found else folder.named("wav.scp")[0])
        raise SpeechmillError(f"{scp.parent}/utt2lang is missing or empty, so there are no labels")
    splits = Splits(reader.corpus.splits)
    sides = list_sides.of_data_folders(found, splits, reader.choices, all_wanted=label_in_paths)
    rows: list[Recording] = []
    for data_folder, side in zip(found, sides, strict=True):
        recordings = data_folder.recordings()
        if data_folder.labels or label_in_paths or side == "test":
            rows += [row._replace(split=side) for row in recordings]
        else:
            rows += [row._replace(unused="its Kaldi folder has no utt2lang") for row in recordings]
    return rows


def _lhotse(reader: TableReader) -> list[Recording]:
    """Read Lhotse's manifests, each on the side of the split that it belongs to."""
    found = lhotse.manifests_in(reader.folder)
    assert found
    files = found.cuts + found.supervisions
    splits = Splits(reader.corpus.splits)
    sides = list_sides.of_manifests(files, splits, reader.choices)
    return lhotse.read(reader.folder, reader.corpus, found, sides)
