"""The whole corpus as one list of recordings, in which every input is accounted for."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from speechmill.corpus.classes import choose_classes
from speechmill.corpus.folder import Choices, Folder
from speechmill.corpus.label_table import read_table
from speechmill.corpus.names import one_spelling, one_spelling_of_speakers, unique_names
from speechmill.corpus.readers import READERS, choose_layout
from speechmill.corpus.readers.folders import labelled_by_folders
from speechmill.corpus.readers.unread import refuse_unread_metadata
from speechmill.corpus.recording import Recording
from speechmill.corpus.suffixes import stem
from speechmill.corpus.words import HELD_OUT, is_container, split_named
from speechmill.errors import Question, SpeechmillError, first_few
from speechmill.seeds import stable_hash
from speechmill.settings import ClassSettings, CorpusSettings

Roots = Mapping[str, Folder]


class Manifest(NamedTuple):
    layout: str
    recordings: list[Recording]  # in the corpus's own order
    choices: Choices
    folders: set[str]  # where the files really lie, links resolved
    roots: Roots


def read_manifest(
    corpus: CorpusSettings,
    classes: ClassSettings = ClassSettings(),
    *,
    seed: int = 0,
    output: str = "",
) -> Manifest:
    assert corpus.audio is not None
    audio = Folder(corpus.audio, skip=[output, corpus.test_audio or ""])
    roots = {"audio": audio}
    if corpus.test_audio and not audio.root.samefile(corpus.test_audio):
        roots["test_audio"] = Folder(corpus.test_audio, skip=[output, corpus.audio])
    layout = choose_layout(audio, corpus)
    if not (listed := list(READERS[layout].read(audio, corpus))):
        raise SpeechmillError(f"{first_few(corpus.tables) or corpus.audio} lists no recordings")
    if corpus.layout == "auto" and layout in ("audiofolder", "folders", "table"):
        read = {*audio.choices.columns, *_test_tables(corpus)}
        refuse_unread_metadata(audio, listed, read, layout)
    listed += _test_set(corpus, roots, {row.speaker.casefold() for row in listed} - {""})
    listed = choose_classes(listed, classes)

    paths = [roots[row.root].real_path(row.file) for row in listed]
    recordings = _named(_without_repeats(_tidied(listed, audio.choices), paths))
    if not any(row.split in ("", "train") for row in recordings):
        raise Question(
            f"everything in {corpus.audio} is held out or left out, as "
            f"{first_few(audio.choices.splits) or 'the test set'}; to train on some of it, give "
            "that name in corpus.splits with train"
        )
    if corpus.max_per_class:
        _cap(recordings, corpus.max_per_class, seed)
    seen = set(paths)
    recordings += _unlisted(roots, listed, seen)
    folders = {path.rpartition("/")[0] for path in seen}
    return Manifest(layout, recordings, audio.choices, folders, roots)


def _test_tables(corpus: CorpusSettings) -> list[str]:
    return [table for table in (corpus.test_list, corpus.test_answers) if table]


def _test_set(corpus: CorpusSettings, roots: Roots, speakers: set[str]) -> Iterator[Recording]:
    """A test file's speaker may be in the list, in the answers or in its path."""
    root = "test_audio" if "test_audio" in roots else "audio"
    folder = roots[root]

    def table(path: str | None, *, labelled: bool) -> dict[str, Recording]:
        if not path:
            return {}
        rows = read_table(Path(path), folder, corpus, labelled=labelled, training_speakers=speakers)
        found = list(rows)
        unique = _without_repeats(found, [folder.real_path(row.file) for row in found])
        return {folder.real_path(row.file): row for row in unique}

    listed, answers = (
        table(corpus.test_list, labelled=False),
        table(corpus.test_answers, labelled=True),
    )
    present: dict[str, Recording] = {}
    if root == "test_audio":
        roots["audio"].choices.columns |= folder.choices.columns
        # Everything here is for testing, so no folder's name needs asking about.
        levels = {name for file in folder.audio for name in file.split("/")[:-1]}
        sides = {name: "test" if split_named(name) else "none" for name in levels}
        all_test = replace(corpus, splits=sides)  # type: ignore[arg-type]
        rows = labelled_by_folders([Recording(file) for file in folder.audio], folder, all_test)
        present = {folder.real_path(row.file): row for row in rows}
    for path in listed if corpus.test_list else answers | present:
        routes = [route[path] for route in (answers, listed, present) if path in route]
        row = routes[0]
        in_path = [name for name in row.file.split("/")[:-1] if not is_container(name)]
        named = [route.speaker for route in routes if route.speaker]
        known = [name for name in named + in_path if name.casefold() in speakers]
        yield row._replace(
            label="" if corpus.test_answers and path not in answers else row.label,
            speaker=[*known, *named, ""][0],
            split="test",
            root=root,
        )


def _tidied(rows: list[Recording], choices: Choices) -> list[Recording]:
    """One spelling for each label and speaker."""
    labels = one_spelling(row.label for row in rows)
    speakers = one_spelling_of_speakers(row.speaker for row in rows if row.speaker) | {"": ""}
    if merged := first_few(f"{old!r} as {new!r}" for old, new in labels.items() if old != new):
        choices.notes.append(f"labels that differ only by case or spacing are one class: {merged}")
    return [
        row
        if labels[row.label] == row.label and speakers[row.speaker] == row.speaker
        else row._replace(label=labels[row.label], speaker=speakers[row.speaker])
        for row in rows
    ]


def _without_repeats(rows: list[Recording], paths: list[str]) -> list[Recording]:
    """A file listed twice, by whatever path, counts once, on the side that is held out the most."""
    rank = HELD_OUT | {"unused": len(HELD_OUT)}
    kept: dict[object, Recording] = {}
    for row, path in zip(rows, paths, strict=True):
        # Rejected rows may name no file, but they have names of their own.
        key = path, row.span, row.channel, row.rejected and row.name
        if (first := kept.setdefault(key, row)) is row:
            continue
        other, best = sorted(
            (first, row), key=lambda r: (not r.unused, rank[r.split], r.label, r.speaker, r.file)
        )
        problem = best.rejected or other.rejected
        if first.label and row.label and first.label != row.label:
            problem = f"listed under two labels: {' and '.join(sorted([first.label, row.label]))}"
        kept[key] = best._replace(
            label=best.label or other.label,
            speaker=best.speaker or other.speaker,
            speaker_guessed=(best if best.speaker else other).speaker_guessed,
            rejected=problem,
        )
    return list(kept.values())


def _named(rows: list[Recording]) -> list[Recording]:
    def origin(at: int) -> object:
        row = rows[at]
        return row.root, row.file, row.span, *filter(None, [row.channel, row.rejected and row.name])

    wanted = [row.name or stem(row.file) for row in rows]
    names = unique_names(wanted, origin, [row.split == "test" for row in rows])
    # Positional, because `_replace` would take a second on a corpus of half a million.
    rows = [
        Recording._make((*row[:5], name, *row[6:])) for row, name in zip(rows, names, strict=True)
    ]
    for at, row in enumerate(rows):
        if row.split == "unused":
            rows[at] = row._replace(unused="left out by corpus.splits")
        elif not (row.label or row.rejected or row.unused or row.split == "test"):
            rows[at] = row._replace(rejected="no label")
    return rows


def _cap(recordings: list[Recording], limit: int, seed: int) -> None:
    classes = defaultdict(list)
    for at, row in enumerate(recordings):
        if row.split != "test" and not (row.rejected or row.unused):
            classes[row.label, row.split == "val"].append(at)
    for members in classes.values():
        members.sort(key=lambda at: stable_hash(seed, "cap", recordings[at].name))
        for at in members[limit:]:
            recordings[at] = recordings[at]._replace(unused="over corpus.max_per_class")


def _unlisted(roots: Roots, listed: list[Recording], seen: set[str]) -> Iterator[Recording]:
    """The audio that no list names. Its real paths are added to `seen`."""
    for root, folder in roots.items():
        named = {row.file for row in listed if row.root == root}
        for file in folder.audio:
            if file not in named and (path := folder.real_path(file)) not in seen:
                seen.add(path)
                yield Recording(file, root=root, unused="not in any list")
