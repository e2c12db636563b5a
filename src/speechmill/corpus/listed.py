"""Reads one corpus: its layout's lists, then its paths, then its test set.

A corpus's *description* is its section of the config. What that leaves open is proposed.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from speechmill.config.settings import CorpusSettings, each
from speechmill.corpus.folder import Document, Folder
from speechmill.corpus.formats.frozen import is_clip_table, read_clip_table
from speechmill.corpus.lists import grid_of
from speechmill.corpus.paths import Paths, read_paths
from speechmill.corpus.propose import patterns
from speechmill.corpus.propose.choices import Choices
from speechmill.corpus.propose.layout import EMBEDDED, MANIFESTS, choose_layout
from speechmill.corpus.propose.published import published, with_defaults
from speechmill.corpus.propose.unread import refuse_blank_labels, refuse_unread_metadata
from speechmill.corpus.questions import ask, line
from speechmill.corpus.read_layouts import listed_recordings
from speechmill.corpus.read_test_set import read_test_set
from speechmill.corpus.recording import Recording
from speechmill.corpus.sides import Splits
from speechmill.corpus.tables.grid import Grid
from speechmill.corpus.unopened import unopened_recordings
from speechmill.runtime.errors import SpeechmillError, first_few

Roots = Mapping[str, Folder]  # by the names that `Recording.root` uses
RECIPES = ("kaldi", "lhotse")  # their folders hold much else, and their audio may lie anywhere


class Listed(NamedTuple):
    """One corpus as it was read: its recordings, its folders, and how it was understood."""

    layout: str
    rows: list[Recording]
    roots: Roots  # audio, and perhaps test_audio
    choices: Choices


def list_corpus(
    corpus: CorpusSettings, skip: Sequence[str], memory: Path | None, seed: int, *, afresh: bool
) -> Listed:
    """Read a corpus by its description, with proposals for what that leaves open."""
    assert corpus.audio is not None
    walk = partial(Folder, skip=skip, memory=memory, seed=seed)
    folder = walk(corpus.audio, sampled=bool(corpus.max_per_class))
    roots = {"audio": folder}
    if corpus.test_audio and not folder.root.samefile(corpus.test_audio):
        roots["test_audio"] = walk(corpus.test_audio)
        if not roots["test_audio"].audio:
            roots["test_audio"].open_archives()
    folder.may_open = corpus.read_archives is not False
    if corpus.read_archives is True or corpus.pattern:
        folder.open_archives()

    grids = {path: grid_of(Document.at(path), folder, corpus) for path in corpus.tables}
    if len(grids) == 1:
        (grid,) = grids.values()
        if is_clip_table(grid):
            return _frozen(grid, roots)

    layout, settings = choose_layout(folder, corpus)
    choices = Choices(afresh, {"layout": layout} | settings)
    choices.splits |= choices.settings.pop("splits", {})
    described = with_defaults(corpus, settings)
    rows = listed_recordings(layout, folder, described, choices, grids)
    rows = _with_paths(rows, layout, folder, described, choices)
    if not rows:
        problem = f"{first_few(corpus.tables) or corpus.audio} lists no recordings"
        if folder.rejects:
            file, reason = next(iter(folder.rejects.items()))
            problem += f"; {file}: {reason}"
        raise SpeechmillError(problem)
    _require_labels(rows, layout, folder)
    has_known_files = layout in (*RECIPES, *published("corpus"))
    if corpus.layout == "auto" and not has_known_files:
        tables_read = {*choices.columns, corpus.test_list or "", corpus.test_answers or ""}
        refuse_unread_metadata(folder, rows, tables_read, layout, described=bool(corpus.pattern))
    rows += read_test_set(corpus, roots, rows)
    for root, root_folder in roots.items():
        _reject_damaged_members(rows, root, root_folder)
        if not has_known_files:
            root_folder.unopened += unopened_recordings(root_folder)
    _mention_packed_archives(folder, layout, corpus, choices)
    return Listed(layout, rows, roots, choices)


def _frozen(grid: Grid, roots: Roots) -> Listed:
    """Read an earlier run's clips.csv, which takes the place of the corpus's description."""
    rows = read_clip_table(grid, roots)
    if not rows:
        raise SpeechmillError(f"{grid.path} lists no recordings")
    return Listed("table", rows, roots, Choices(settings={"layout": "table"}, is_frozen=True))


def _with_paths(
    rows: list[Recording], layout: str, folder: Folder, corpus: CorpusSettings, choices: Choices
) -> list[Recording]:
    """Return the rows with what the pattern says, which is proposed if the config has none."""
    texts = list(each(corpus.pattern))
    splits = Splits(corpus.splits)
    is_published = layout in published("corpus")
    labelled = any(row.label for row in rows)
    label_in_paths = "label" in Paths(texts, "corpus.pattern", folder.root).names
    if rows and not (labelled or texts):
        refuse_blank_labels(choices)
    may_add_unlisted = layout == "table" or layout in MANIFESTS or is_published
    if may_add_unlisted and (label_in_paths or (rows and not labelled)):
        rows = rows + _not_held_out(rows, folder)
    if rows and not (texts or is_published):
        if not labelled:
            texts = patterns.patterns_with_labels(rows, folder, splits, choices)
        elif not (layout in RECIPES and any(row.split for row in rows)):
            texts = patterns.patterns_beside_labels(rows, folder, splits, choices)
    if not texts:
        return rows
    choices.settings["pattern"] = texts
    paths = Paths(texts, "corpus.pattern", folder.root)
    rows = read_paths(rows, paths, choices.with_splits_of(corpus), sure=is_published)
    if layout == "folders" and not corpus.pattern:
        patterns.refuse_batches(rows, folder, splits)
    return rows


def _not_held_out(rows: list[Recording], folder: Folder) -> list[Recording]:
    """Return the unlisted files, if the lists name nothing to train on, as Speech Commands' do."""
    if any(row.split == "train" or (row.label and not row.split) for row in rows):
        return []
    listed = {row.file for row in rows}
    return [Recording(file) for file in folder.audio if file not in listed]


def _require_labels(rows: list[Recording], layout: str, folder: Folder) -> None:
    """Ask where the labels are, if nothing gave one."""
    wanted = [row for row in rows if not (row.rejected or row.unused or row.split == "test")]
    if not wanted or any(row.label for row in rows):
        return
    answers = {"corpus.pattern": "{label}/{_}", "corpus.labels": "labels.csv"}
    if layout in ("lhotse", *EMBEDDED):
        fields = list(dict.fromkeys(name for row in wanted[:1000] for name in row.columns))
        problem = f"{folder.root}: no label column among {first_few(fields, 12) or 'its columns'}"
        likely_column = fields[0] if fields else "language"
        raise ask(problem, {"corpus.label_column": likely_column} | answers)
    raise ask(
        f"no table and no {{label}} in a pattern gives the label of {wanted[0].file}", answers
    )


def _reject_damaged_members(rows: list[Recording], root: str, folder: Folder) -> None:
    """Reject, in place, the rows whose files are damaged members of the folder's archives."""
    if not folder.packed:
        return
    for at, row in enumerate(rows):
        if row.root != root:
            continue
        packed = folder.packed.get(row.file)
        if packed and packed.member.problem:
            rows[at] = row._replace(rejected=packed.member.problem)


def _mention_packed_archives(
    folder: Folder, layout: str, corpus: CorpusSettings, choices: Choices
) -> None:
    """Say which archives were passed over. A pattern would open them, so the choice is kept."""
    if corpus.read_archives != "auto":
        return
    archives = first_few(folder.still_packed(), 3)
    if not archives:
        return
    if "pattern" in choices.settings:
        choices.settings["read_archives"] = False
    if layout in ("folders", *published("corpus")):
        folder.notes.append(
            f"{archives} in {folder.root} is not read, as there are loose recordings; to read it "
            f"too, set {line('corpus.read_archives', True)}"
        )
