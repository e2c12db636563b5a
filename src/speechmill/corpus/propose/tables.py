"""Describes a table: which column has which role, and what its splits stand for."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from speechmill.config.settings import CorpusSettings
from speechmill.corpus.folder import Folder
from speechmill.corpus.formats import nemo
from speechmill.corpus.model_labels import MODEL_LABELLED
from speechmill.corpus.propose import columns
from speechmill.corpus.propose.choices import Choices
from speechmill.corpus.propose.header import find_table, no_column
from speechmill.corpus.questions import SIDES, ask
from speechmill.corpus.sides import Splits, split_named
from speechmill.corpus.tables.grid import FILE, Grid
from speechmill.corpus.tables.headings import HEADINGS
from speechmill.corpus.tables.table import Table
from speechmill.corpus.words import is_container, simplified
from speechmill.runtime.errors import first_few

VAGUE_LABELS = ("category", "target")  # headings that may as well be a topic's or a transcript's


def describe_table(
    grid: Grid,
    folder: Folder,
    corpus: CorpusSettings,
    choices: Choices,
    *,
    labelled: bool,
    in_paths: Collection[str] = (),
) -> Table:
    """Describe one of the user's tables, asking about each column that may matter.

    With `labelled`, it must give labels. `in_paths` has the roles that a pattern gives anyway.
    """
    vague = VAGUE_LABELS if "label" in in_paths else ()
    table = find_table(grid, folder, corpus, labelled=labelled, passed_over=vague)
    if grid.records is not None and nemo.FILE in table.columns:
        nemo.adapt(table)
        corpus = replace(corpus, ignore_columns=(*corpus.ignore_columns, *nemo.KNOWN))
    if labelled and "label" not in table.roles:
        raise no_column(str(grid.path), "label", list(table.columns), corpus.label_column)
    if not corpus.label_column:
        _refuse_vague_label(table)

    name = str(table.path)
    splits = Splits(corpus.splits)
    lacks_split = len(set(table.cells("split"))) < 2 and "split" not in in_paths
    if lacks_split:
        heading = columns.find_split(name, unread_columns(table, corpus), splits)
        if heading:
            table.roles["split"] = heading
    if not any(table.cells("speaker")) and "speaker" not in in_paths:
        folders = [file.rpartition("/")[0] for file in table.cells("file")]
        classes = table.cells("label") if "label" in table.roles else folders
        unread = unread_columns(table, corpus)
        choices.possible_speakers += columns.possible_speakers(name, unread, classes)
    if grid.records is None and FILE not in table.columns:
        _fill_merged_cells(table, folder)
    add_sides(table, splits, choices)
    return table


def describe_published_table(
    grid: Grid,
    folder: Folder,
    corpus: CorpusSettings,
    choices: Choices,
    *,
    labelled: bool,
    in_paths: Collection[str] = (),
) -> Table:
    """Describe a published layout's list, whose other columns are known to mean nothing."""
    passed_over = HEADINGS["label"] if "label" in in_paths and not labelled else ()
    table = find_table(grid, folder, corpus, labelled=labelled, passed_over=passed_over)
    add_sides(table, choices.with_splits_of(corpus), choices)
    return table


def describe_test_table(
    grid: Grid, folder: Folder, corpus: CorpusSettings, *, labelled: bool, speakers: Collection[str]
) -> Table:
    """Describe a table of test files, which needs no questions, and none of the named columns.

    `speakers` are those of the training set, in lower case.
    """
    table = find_table(grid, folder, corpus, labelled=labelled, binding=False)
    if grid.records is not None and nemo.FILE in table.columns:
        nemo.adapt(table)
    if labelled and "label" not in table.roles:
        raise no_column(str(grid.path), "label", list(table.columns), corpus.label_column)
    if heading := columns.find_known_speakers(unread_columns(table, corpus), speakers):
        table.roles.setdefault("speaker", heading)
    if grid.records is None:
        _fill_merged_cells(table, folder)
    table.sides = {value: split_named(value) for value in set(table.cells("split"))}
    return table


def add_sides(table: Table, splits: Splits, choices: Choices) -> None:
    """Work out what each value in the split column stands for."""
    values = sorted(set(table.cells("split")) - {""})
    # A side is "" where the config says `none`, and None where nothing says what the value means.
    sides = {value: splits.side_of(value) for value in values}
    unknown = [value for value, side in sides.items() if side is None]
    if unknown:
        shown = first_few(map(repr, unknown))
        heading = table.roles["split"]
        likely = columns.likely_sides(heading, unknown[:10], has_others=len(unknown) < len(sides))
        raise ask(
            f"{table.path}: the split column holds {shown}, which should stand for {SIDES}",
            {"corpus.splits": likely, "corpus.ignore_columns": [heading]},
        )
    table.sides = {value: side or "" for value, side in sides.items()}
    choices.splits |= {value: side or "none" for value, side in sides.items()}


def unread_columns(table: Table, corpus: CorpusSettings) -> dict[str, list[str]]:
    """Return the columns that have no role, and that the config does not say should have none."""
    ignored = set(map(simplified, (*corpus.ignore_columns, MODEL_LABELLED)))
    others = table.others()
    return {heading: others[heading] for heading in others if simplified(heading) not in ignored}


def _fill_merged_cells(table: Table, folder: Folder) -> None:
    """Fill the blanks that a spreadsheet's merged cells left in the speakers and the split."""
    filled = {
        "speaker": columns.unmerged(table.cells("speaker"), table.cells("label")),
        "split": columns.unmerged_splits(table.cells("split")),
    }
    changed = [role for role, cells in filled.items() if cells != table.cells(role)]
    if changed:
        table.columns |= {table.roles[role]: filled[role] for role in changed}
        folder.notes.append(f"{table.path}: blank cells repeat the speaker or split above them")


def _refuse_vague_label(table: Table) -> None:
    """Ask about a column such as `category`, if the files' folders cut across it."""
    heading = table.roles.get("label", "")
    if simplified(heading) not in VAGUE_LABELS:
        return
    labels_by_folder = defaultdict(set)
    for file, label in zip(table.cells("file"), table.cells("label"), strict=True):
        names = file.replace("\\", "/").split("/")[:-1]
        telling = tuple(name for name in names if not (is_container(name) or split_named(name)))
        labels_by_folder[telling].add(label)
    if len(labels_by_folder) > 1 and any(len(labels) > 1 for labels in labels_by_folder.values()):
        folders = first_few(sorted("/".join(names) for names in labels_by_folder), 3)
        raise ask(
            f"{table.path}: the classes could be the column {heading} "
            f"({first_few(sorted(set(table.cells('label'))), 3)}) or the folders ({folders})",
            {"corpus.label_column": heading, "corpus.ignore_columns": [heading]},
        )
