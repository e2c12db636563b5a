"""Kaldi's and ESPnet's data folders: `wav.scp`, with `utt2lang`, `utt2spk`, `segments` and more."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from speechmill.corpus.archives.ark import OFFSET
from speechmill.corpus.folder import Document, Folder
from speechmill.corpus.formats.pipes import Sound, read_pipe
from speechmill.corpus.locate import locate
from speechmill.corpus.recording import MISSING, NO_COLUMNS, Recording
from speechmill.corpus.tables.spans import span_of, within
from speechmill.corpus.tables.text import numbered_lines, read_text
from speechmill.runtime.errors import SpeechmillError, UnusableAudio

JOB_COPY = re.compile(r"(^|/)split\d+(utt)?/\d+/")  # Kaldi's scripts leave these behind
IN_ARK = re.compile(r"(.+\.ark):(\d+)", re.IGNORECASE)
# A table that becomes one of the user's columns. The group that matches is the column's name.
EXTRA_TABLE = re.compile(r"(text)|(?:utt|spk)2(?!lang$|spk$|utt$)(\w+)")
CHANNELS = {"A": 0, "B": 1, "a": 0, "b": 1}


class DataFolder:
    """The tables that lie beside one `wav.scp`."""

    def __init__(self, folder: Folder, scp: str) -> None:
        self._folder = folder
        self.scp = scp
        self.place = (folder.root / scp).parent
        self.labels = self.table("utt2lang")

    def table(self, name: str, *, may_be_empty: bool = True) -> dict[str, str]:
        """Read one of its tables. A missing one is empty."""
        file = posixpath.join(posixpath.dirname(self.scp), name)
        if file not in self._folder.files:
            return {}
        document = self._folder.document(file)
        mapping = read_mapping(document)
        if not (mapping or may_be_empty):
            raise SpeechmillError(
                f"{document.path} is empty; restore it, or remove it if it is not needed"
            )
        return mapping

    def recordings(self) -> Iterator[Recording]:
        """Yield a row for each utterance, and a rejected one for each label that has none."""
        sources = self.table(posixpath.basename(self.scp), may_be_empty=False)
        segments = self.table("segments", may_be_empty=False)
        sounds = self._sounds(sources)
        speakers = self._speakers()
        extra_tables = self._extra_tables()
        # Each utterance's key in wav.scp. Without segments, each entry there is an utterance.
        if segments:
            source_of = {name: _first_word(text) for name, text in segments.items()}
        else:
            source_of = {key: key for key in sources}
        if speakers and speakers.keys().isdisjoint([*source_of, *source_of.values()]):
            raise SpeechmillError(f"{self.place}/utt2spk names none of the utterances beside it")
        strays = sorted(self.labels.keys() - source_of.keys() - set(source_of.values()))
        for utterance in [*source_of, *strays]:
            key = source_of.get(utterance, utterance)
            sound, problem = sounds.get(key) or (Sound(key), f"{key} is not in wav.scp")
            if key in sounds and utterance not in source_of:
                problem = f"{key} is not in segments"
            # Some corpora label whole recordings, and not their segments.
            label = self.labels.get(utterance) or self.labels.get(key, "")
            speaker = speakers.get(utterance) or speakers.get(key, "")
            columns = {
                heading: table.get(utterance) or table.get(speaker, "")
                for heading, table in extra_tables.items()
            }
            row = Recording(sound.file, label, speaker, name=utterance, rejected=problem)
            if utterance in segments:
                row = _segment(row, segments[utterance])
            yield row._replace(
                span=within(sound.span, row.span),
                channel=row.channel if sound.channel is None else sound.channel,
                original=extra_tables.get("uniq", {}).get(utterance, ""),
                columns=columns or NO_COLUMNS,
            )

    def _speakers(self) -> dict[str, str]:
        """Return each utterance's speaker, from `utt2spk` or else from `spk2utt`."""
        spk2utt = self.table("spk2utt")
        utt2spk = self.table("utt2spk", may_be_empty=False)
        if utt2spk:
            return utt2spk
        return {name: speaker for speaker, names in spk2utt.items() for name in names.split()}

    def _extra_tables(self) -> dict[str, dict[str, str]]:
        """Read `text`, `utt2accent`, `spk2gender` and the like, by their columns' names."""
        place = posixpath.dirname(self.scp)
        names = [
            Path(file).name for file in self._folder.others if posixpath.dirname(file) == place
        ]
        tables = {}
        for name in names:
            found = EXTRA_TABLE.fullmatch(name)
            if not found:
                continue
            heading = found[1] or found[2]
            try:
                tables[heading] = self.table(name)
            except SpeechmillError as problem:  # the audio and its labels do not depend on it
                self._folder.notes.append(f"{problem}; that table is not read")
        return tables

    def _sounds(self, sources: dict[str, str]) -> dict[str, tuple[Sound, str]]:
        """Return where each entry of wav.scp lies, and why it cannot be read ("" if it can)."""
        sounds, offsets, unknown_pipes = _parse_sources(sources)
        results: dict[str, tuple[Sound, str]] = {}
        for key in unknown_pipes:
            problem = f"wav.scp gives {key} as a shell pipe that does more than convert one file"
            results[key] = Sound(key), problem

        # Kaldi's paths start from wherever its recipe ran, usually two levels above the table.
        bases = [self.place, *self.place.parents[:5], self._folder.root, Path.cwd()]
        files = locate(self._folder, [sound.file for sound in sounds.values()], bases)
        in_arks: dict[str, tuple[str, int]] = {}
        for (key, sound), file in zip(sounds.items(), files, strict=True):
            if not file:
                results[key] = sound, MISSING
            elif key in offsets:
                in_arks[key] = file, offsets[key]
            else:
                results[key] = sound._replace(file=file), ""

        members = _members_of({ark for ark, _ in in_arks.values()}, self._folder)
        for key, (ark, offset) in in_arks.items():
            if member := members.get((ark, offset)):
                results[key] = Sound(member), ""
            else:
                problem = self._folder.damaged.get(ark, "missing: no recording starts at that byte")
                results[key] = Sound(f"{ark}:{offset}"), problem
        return results


def data_folders(folder: Folder) -> list[DataFolder]:
    """Return a data folder for each `wav.scp`, less the copies that Kaldi makes for its jobs."""
    lists = folder.named("wav.scp")
    return [DataFolder(folder, scp) for scp in lists if not JOB_COPY.search(scp)]


def read_mapping(document: Document) -> dict[str, str]:
    """Read a Kaldi table, in which a line is an id and then its value."""
    mapping: dict[str, str] = {}
    for number, line in numbered_lines(read_text(document)):
        if line.lstrip().startswith("#"):
            continue
        parts = line.split(maxsplit=1)
        key = parts[0].strip('"')
        value = parts[1].strip() if len(parts) > 1 else ""
        if document.path.name != "text":
            value = value.strip('"')
        if mapping.setdefault(key, value) != value:
            raise SpeechmillError(
                f"{document.path}, line {number}: {key} already has another value"
            )
    return mapping


def _first_word(text: str) -> str:
    words = text.split()
    return words[0] if words else ""


def _parse_sources(sources: dict[str, str]) -> tuple[dict[str, Sound], dict[str, int], list[str]]:
    """Parse the entries of wav.scp, each of which is a path, `file.ark:offset` or a shell pipe.

    Returns each key's sound, the offsets of those in arks, and the keys of the pipes that are not
    understood. A key with no value is left out.
    """
    sounds: dict[str, Sound] = {}
    offsets: dict[str, int] = {}
    unknown_pipes: list[str] = []
    for key, source in sources.items():
        if not source:
            continue
        if in_ark := IN_ARK.fullmatch(source):
            sounds[key] = Sound(in_ark[1])
            offsets[key] = int(in_ark[2])
        elif not source.endswith("|"):
            sounds[key] = Sound(source)
        elif sound := read_pipe(source):
            sounds[key] = sound
        else:
            unknown_pipes.append(key)
    return sounds, offsets, unknown_pipes


def _members_of(arks: set[str], folder: Folder) -> dict[tuple[str, int], str]:
    """Open ark files, and return the recording at each offset of each."""
    if not arks:
        return {}
    opened = {packed.archive for packed in folder.packed.values()}
    unopened = arks - opened - set(folder.damaged)
    if unopened:
        folder.open_archives(sorted(unopened))
    return {
        (packed.archive, packed.member.fields[OFFSET]): file
        for file, packed in folder.packed.items()
        if packed.archive in arks
    }


def _segment(row: Recording, text: str) -> Recording:
    """Return a row with the span and channel of `text`, which is `recording start end [channel]`.

    The row is rejected if the text is not that.
    """
    try:
        _, start, end, *extra = text.split()
        channel = -1  # none is named
        if extra:
            [word] = extra
            channel = int(CHANNELS.get(word, word))
        span = span_of(start, end) or (0.0, None)
    except ValueError:
        problem = f"bad segment: expected a recording, a start and an end, not {text!r}"
        return row._replace(rejected=row.rejected or problem)
    except UnusableAudio as reason:
        return row._replace(rejected=row.rejected or str(reason))
    return row._replace(span=span, channel=channel if channel >= 0 else None)
