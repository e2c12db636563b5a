"""What one corpus lists, with its test set."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from speechmill.corpus.archives.names import as_unpacked
from speechmill.corpus.folder import Choices, Folder
from speechmill.corpus.label_table import read_table
from speechmill.corpus.readers import READERS, choose_layout
from speechmill.corpus.readers.embedded import described_members
from speechmill.corpus.readers.folders import labelled_by_folders
from speechmill.corpus.readers.unread import refuse_unread_metadata
from speechmill.corpus.recording import Recording
from speechmill.corpus.repeats import without_repeats
from speechmill.corpus.unopened import unopened_recordings
from speechmill.corpus.words import is_container, split_named
from speechmill.errors import SpeechmillError, first_few
from speechmill.settings import CorpusSettings

Roots = Mapping[str, Folder]
FIXED_LAYOUTS = ("common_voice", "fleurs", "kaldi", "lhotse")  # their other files are known


class Listed(NamedTuple):
    layout: str
    rows: list[Recording]
    roots: Roots  # audio, and perhaps test_audio
    choices: Choices


def list_corpus(
    corpus: CorpusSettings, skip: Sequence[str], memory: Path | None, seed: int
) -> Listed:
    assert corpus.audio is not None
    walk = partial(Folder, skip=skip, memory=memory, seed=seed)
    audio = walk(corpus.audio, sampled=bool(corpus.max_per_class))
    roots = {"audio": audio}
    if corpus.test_audio and not audio.root.samefile(corpus.test_audio):
        roots["test_audio"] = walk(corpus.test_audio)
        if not roots["test_audio"].audio:
            roots["test_audio"].open_archives()
    layout = choose_layout(audio, corpus)
    if not (rows := list(READERS[layout].read(audio, corpus))):
        cause = "".join(f"; {row.file}: {row.rejected}" for row in audio.rejects[:1])
        raise SpeechmillError(
            f"{first_few(corpus.tables) or corpus.audio} lists no recordings{cause}"
        )
    if corpus.layout == "auto" and layout not in FIXED_LAYOUTS:
        read = {*audio.choices.columns, *_test_tables(corpus)}
        refuse_unread_metadata(audio, rows, read, layout)
    rows += _test_set(corpus, roots, {row.speaker.casefold() for row in rows} - {""})
    for root, folder in roots.items():
        for at, row in enumerate(rows if folder.packed else []):
            if row.root == root and (packed := folder.packed.get(row.file)):
                rows[at] = row._replace(rejected=packed.member.problem or row.rejected)
        if layout not in FIXED_LAYOUTS:
            folder.unopened += unopened_recordings(folder)
        if layout == "folders" and (archives := first_few(folder.still_packed(), 3)):
            folder.choices.notes.append(
                f"{archives} in {folder.root} is not read, as there are loose recordings; to read "
                "archives too, move them to a folder of their own and list it under `corpus`"
            )
    return Listed(layout, rows, roots, audio.choices)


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
        unique = without_repeats(found, [folder.real_path(row.file) for row in found])
        return {folder.real_path(row.file): row for row in unique}

    listed, answers = (
        table(corpus.test_list, labelled=False),
        table(corpus.test_answers, labelled=True),
    )
    present: dict[str, Recording] = {}
    if root == "test_audio":
        roots["audio"].choices.columns |= folder.choices.columns
        # Everything here is for testing, so no folder's name needs asking about.
        places = {as_unpacked(file.rpartition("/")[0]) for file in folder.audio}
        levels = {name for place in places for name in place.split("/")}
        sides = {name: "test" if split_named(name) else "none" for name in levels}
        all_test = replace(corpus, splits=sides)  # type: ignore[arg-type]
        rows = [Recording(file) for file in folder.audio]
        if any(packed.member.fields for packed in folder.packed.values()):
            rows = described_members(folder, all_test)
        if not any(row.label for row in rows):
            rows = labelled_by_folders(rows, folder, all_test)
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
