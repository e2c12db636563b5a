"""A folder for each language, with or without levels for splits and speakers."""

import re
from collections import defaultdict

from speechmill.corpus.archives.names import as_unpacked
from speechmill.corpus.folder import Choices, Folder
from speechmill.corpus.recording import Recording
from speechmill.corpus.tree import Tree, answer_for, splits_in_file_names
from speechmill.corpus.words import is_container, split_named, without_split
from speechmill.errors import Question, first_few
from speechmill.settings import CorpusSettings

VIDEO_ID = re.compile(r"([\w-]{11})__(?=.*\d)")  # how VoxLingua107's names start


def recognises(folder: Folder, corpus: CorpusSettings) -> bool:
    places = {as_unpacked(file.rpartition("/")[0]) for file in folder.audio}
    levels = {name for place in places for name in place.split("/") if name}
    return any(
        not is_container(name) and (without_split(name) or not split_named(name)) for name in levels
    )


def read(folder: Folder, corpus: CorpusSettings) -> list[Recording]:
    rows = labelled_by_folders([Recording(file) for file in folder.audio], folder, corpus)
    _refuse_batches(rows, folder, corpus)
    return rows


def _refuse_batches(rows: list[Recording], folder: Folder, corpus: CorpusSettings) -> None:
    """Archives that each hold the same folders may be instalments of a corpus, not its classes."""
    inside = defaultdict(set)
    for row in (row for row in rows if row.speaker_guessed and row.file in folder.packed):
        is_class = as_unpacked(folder.packed[row.file].archive).endswith(row.label)
        if is_class and answer_for(corpus.splits, row.label) is None:
            inside[row.speaker].add(row.label)
    for name, labels in ((name, sorted(own)) for name, own in inside.items() if len(own) > 1):
        raise Question(
            f"the archives {first_few(labels, 3)} each hold a folder {name}, so the classes could "
            f"be either; list the archives in corpus.splits, as in {{{labels[0]!r}: none}} if they "
            "are the classes, or with train if the folders are"
        )


def labelled_by_folders(
    rows: list[Recording], folder: Folder, corpus: CorpusSettings
) -> list[Recording]:
    """Reads paths as `[split/]label/[split/][speaker/]name`, for what the rows do not say."""
    files = [row.file for row in rows]
    tree = Tree(files, corpus.splits, folder.choices, classes=True)
    by_name = splits_in_file_names(files) or [""] * len(rows)
    result = []
    for row, named in zip(rows, by_name, strict=True):
        place = tree.place_of(row.file)
        label, speaker, *_ = (*place.names, "", "")
        folder.choices.folders["classes"].add(label)
        folder.choices.folders["speakers"].add(speaker)
        known, split = row.speaker or _video(row.file), row.split or place.split or named
        guessed = bool(speaker and not known)
        result.append(Recording(row.file, label, known or speaker, split, *row[4:-1], guessed))
    return result


def with_what_paths_say(
    rows: list[Recording], folder: Folder, corpus: CorpusSettings
) -> list[Recording]:
    """A table's rows, with the splits and speakers that it leaves to the folders."""
    return _with_speakers(_with_splits(rows, folder, corpus), folder, corpus)


def _with_splits(rows: list[Recording], folder: Folder, corpus: CorpusSettings) -> list[Recording]:
    files = [row.file for row in rows if not (row.split or row.rejected)]
    tree = Tree(files, corpus.splits, folder.choices)
    sides = [tree.place_of(file).split for file in files]
    if len(set(sides)) < 2 and len(files) == sum(not row.rejected for row in rows):
        sides = splits_in_file_names(files) or [""] * len(files)  # one folder divides nothing
    if not any(sides):
        return rows
    side_of = {file: side for file, side in zip(files, sides, strict=True) if side}
    return [
        row._replace(split=side_of[row.file]) if not row.split and row.file in side_of else row
        for row in rows
    ]


def _with_speakers(
    rows: list[Recording], folder: Folder, corpus: CorpusSettings
) -> list[Recording]:
    """The first level of folders that divides the classes holds the speakers."""
    if any(row.speaker for row in rows):
        return rows
    tree = Tree((row.file for row in rows), corpus.splits, Choices(), asks="never")
    places = {(row.label, row.file.rpartition("/")[0]) for row in rows if row.label}
    names = {(label, path): tree.place_of(f"{path}/").names for label, path in places}
    inside: dict[tuple[str, str], str] = {}
    below_classes = False
    for level in range(max(map(len, names.values()), default=0)):
        here = {key: own[level] for key, own in names.items() if len(own) > level}
        found = {(label, name) for (label, _), name in here.items()}
        within_classes = len({name for _, name in found}) == len(found)
        if len(found) > len({label for label, _ in found}) and (within_classes or below_classes):
            inside = here
            break
        below_classes |= within_classes and len(found) > 1
    folder.choices.folders["speakers"].update(inside.values())
    if not (inside or any("__" in row.file for row in rows)):
        return rows
    videos = (_video(row.file) for row in rows)
    guesses = (inside.get((row.label, row.file.rpartition("/")[0]), "") for row in rows)
    return [
        row._replace(speaker=video or guess, speaker_guessed=bool(guess and not video))
        for row, video, guess in zip(rows, videos, guesses, strict=True)
    ]


def _video(file: str) -> str:
    video = VIDEO_ID.match(file.rpartition("/")[2])
    return video[1] if video else ""
