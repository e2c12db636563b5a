"""Proposes the split that each of a toolkit's lists, or each archive, stands for.

A side is train, val, test or unused, and "" for a file that is in no split.
"""

import posixpath
from collections.abc import Sequence

from speechmill.corpus.folder import Folder
from speechmill.corpus.formats.kaldi import DataFolder
from speechmill.corpus.propose.choices import Choices
from speechmill.corpus.propose.tree import Tree
from speechmill.corpus.questions import which_split
from speechmill.corpus.recording import Recording
from speechmill.corpus.sides import Splits, split_named


def by_folders(files: Sequence[str], splits: Splits, choices: Choices) -> dict[str, str]:
    """Return the side of each file, by the folders and archives that it lies in."""
    tree = Tree(files, splits)
    choices.splits |= tree.sides
    return {file: tree.place_of(file).split for file in files}


def of_data_folders(
    found: Sequence[DataFolder], splits: Splits, choices: Choices, *, all_wanted: bool
) -> list[str]:
    """Return the side of each of Kaldi's folders. One with no labels is not asked about."""
    wanted = [
        data.scp for data in found if all_wanted or data.labels or split_named(data.scp) == "test"
    ]
    tree = Tree(wanted, splits, asks="beside any")
    choices.splits |= tree.sides
    return [tree.place_of(data.scp).split for data in found]


def of_manifests(files: Sequence[str], splits: Splits, choices: Choices) -> dict[str, str]:
    """Return the side of each of Lhotse's manifests, by its name or else its folders."""
    sides = by_folders(files, splits, choices)
    unknown = []
    for file in files:
        name = posixpath.basename(file)
        side = splits.side_of(file, name.partition(".")[0], name)
        if side is not None:
            sides[file] = side
            choices.splits[name] = side or "none"
        elif not sides[file]:
            unknown.append(name)
    with_split = [posixpath.basename(file) for file in files if sides[file]]
    if unknown and with_split:
        raise which_split("the manifest", unknown, with_split)
    return sides


def unlisted_test_set(rows: Sequence[Recording], folder: Folder, splits: Splits) -> list[Recording]:
    """Return the files of an audio folder's test set, if none of `rows` lists them.

    A test set may have no table because it has no labels. A file in a folder that is named after a
    class gets that label.
    """
    tree = Tree(folder.audio, splits, asks="never")
    tests = [file for file in folder.audio if tree.place_of(file).split == "test"]
    if not set(tests).isdisjoint(row.file for row in rows):
        return []
    labels = {row.label for row in rows} - {""}
    recordings = []
    for file in tests:
        folders = file.split("/")[:-1]
        label = min(labels.intersection(folders), default="")
        recordings.append(Recording(file, label))
    return recordings
