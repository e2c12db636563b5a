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
OWN_TABLE = re.compile(r"(text)|(?:utt|spk)2(?!lang$|spk$|utt$)(\w+)")  # and its column's name
CHANNELS = {"A": 0, "B": 1, "a": 0, "b": 1}


class DataFolder:
    """The tables that lie beside one `wav.scp`."""

    def __init__(self, folder: Folder, scp: str) -> None:
        self._folder, self.scp = folder, scp
        self.place = (folder.root / scp).parent
        self.labels = self.table("utt2lang")

    def table(self, name: str, *, may_be_empty: bool = True) -> dict[str, str]:
        """Read one of its tables. A missing one is empty."""
        file = posixpath.join(posixpath.dirname(self.scp), name)
        if file not in self._folder.files:
            return {}
        mapping = read_mapping(document := self._folder.document(file))
        if not (mapping or may_be_empty):
            raise SpeechmillError(
                f"{document.path} is empty; restore it, or remove it if it is not needed"
            )
        return mapping

    def recordings(self) -> Iterator[Recording]:
        """Yield a row for each utterance, and a rejected one for each label that has none."""
        sources = self.table(posixpath.basename(self.scp), may_be_empty=False)
        segments = self.table("segments", may_be_empty=False)
        sounds, speakers, own = self._sounds(sources), self._speakers(), self._own_tables()
        source_of = {name: [*text.split(), ""][0] for name, text in segments.items()}
        source_of = source_of or {key: key for key in sources}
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
                for heading, table in own.items()
            }
            row = Recording(sound.file, label, speaker, name=utterance, rejected=problem)
            row = _segment(row, segments[utterance]) if utterance in segments else row
            yield row._replace(
                span=within(sound.span, row.span),
                channel=row.channel if sound.channel is None else sound.channel,
                original=own.get("uniq", {}).get(utterance, ""),
                columns=columns or NO_COLUMNS,
            )

    def _speakers(self) -> dict[str, str]:
        inverse = self.table("spk2utt").items()
        return self.table("utt2spk", may_be_empty=False) or {
            name: speaker for speaker, utterances in inverse for name in utterances.split()
        }

    def _own_tables(self) -> dict[str, dict[str, str]]:
        """Read `text`, `utt2accent`, `spk2gender` and the like, by their columns' names."""
        place = posixpath.dirname(self.scp)
        names = [
            Path(file).name for file in self._folder.others if posixpath.dirname(file) == place
        ]
        found = filter(None, map(OWN_TABLE.fullmatch, names))
        tables = {}
        for name in found:
            try:
                tables[name[1] or name[2]] = self.table(name[0])
            except SpeechmillError as problem:  # the audio and its labels do not depend on it
                self._folder.notes.append(f"{problem}; that table is not read")
        return tables

    def _sounds(self, sources: dict[str, str]) -> dict[str, tuple[Sound, str]]:
        """Return where each entry of wav.scp lies, and why it cannot be read, if it cannot."""
        sounds, offsets, piped = dict[str, Sound](), dict[str, int](), {}
        for key, source in sources.items():
            if in_ark := IN_ARK.fullmatch(source):
                sounds[key], offsets[key] = Sound(in_ark[1]), int(in_ark[2])
            elif sound := read_pipe(source) if source.endswith("|") else source and Sound(source):
                sounds[key] = sound
            elif source:
                problem = (
                    f"wav.scp gives {key} as a shell pipe that does more than convert one file"
                )
                piped[key] = Sound(key), problem
        # Kaldi's paths start from wherever its recipe ran, usually two levels above the table.
        bases = [self.place, *self.place.parents[:5], self._folder.root, Path.cwd()]
        found = locate(self._folder, [sound.file for sound in sounds.values()], bases)
        files = dict(zip(sounds, found, strict=True))
        results = piped | {
            key: (sounds[key]._replace(file=file), "") if file else (sounds[key], MISSING)
            for key, file in files.items()
        }
        places = {key: (ark, offset) for key, offset in offsets.items() if (ark := files[key])}
        members = _members_of({ark for ark, _ in places.values()}, self._folder)
        for key, (ark, offset) in places.items():
            if member := members.get((ark, offset)):
                results[key] = Sound(member), ""
            else:
                problem = self._folder.damaged.get(ark, "missing: no recording starts at that byte")
                results[key] = Sound(f"{ark}:{offset}"), problem
        return results


def data_folders(folder: Folder) -> list[DataFolder]:
    lists = folder.named("wav.scp")
    return [DataFolder(folder, scp) for scp in lists if not JOB_COPY.search(scp)]


def read_mapping(document: Document) -> dict[str, str]:
    """Read a Kaldi table, in which a line is an id and then its value."""
    mapping: dict[str, str] = {}
    for number, line in numbered_lines(read_text(document)):
        if line.lstrip().startswith("#"):
            continue
        key, value, *_ = [*line.split(maxsplit=1), ""]
        key, value = key.strip('"'), value.strip()
        if document.path.name != "text":
            value = value.strip('"')
        if mapping.setdefault(key, value) != value:
            raise SpeechmillError(
                f"{document.path}, line {number}: {key} already has another value"
            )
    return mapping


def _members_of(arks: set[str], folder: Folder) -> dict[tuple[str, int], str]:
    """Open ark files, and return the recording at each offset of each."""
    if not arks:
        return {}
    if unopened := arks - {packed.archive for packed in folder.packed.values()} - {*folder.damaged}:
        folder.open_archives(sorted(unopened))
    return {
        (packed.archive, packed.member.fields[OFFSET]): file
        for file, packed in folder.packed.items()
        if packed.archive in arks
    }


def _segment(row: Recording, text: str) -> Recording:
    """`text` is `recording start end [channel]`."""
    try:
        _, start, end, *extra = text.split()
        [channel] = [int(CHANNELS.get(word, word)) for word in extra] or [-1]
        span = span_of(start, end) or (0.0, None)
    except ValueError:
        problem = f"bad segment: expected a recording, a start and an end, not {text!r}"
        return row._replace(rejected=row.rejected or problem)
    except UnusableAudio as reason:
        return row._replace(rejected=row.rejected or str(reason))
    return row._replace(span=span, channel=channel if channel >= 0 else None)
