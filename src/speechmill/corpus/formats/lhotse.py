"""Lhotse's manifests: cuts, also in the Shar format, or recordings with their supervisions."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from speechmill.config.settings import CorpusSettings
from speechmill.corpus.archives.members import as_cell
from speechmill.corpus.folder import Folder
from speechmill.corpus.formats.exported import as_exported
from speechmill.corpus.formats.json_lists import json_lists
from speechmill.corpus.formats.pipes import Sound, read_pipe
from speechmill.corpus.locate import locate
from speechmill.corpus.recording import MISSING, Recording, Span
from speechmill.corpus.tables.records import Faults, Record, read_records
from speechmill.corpus.tables.spans import within
from speechmill.runtime.errors import UnusableAudio

KINDS = {
    "cuts": re.compile(r'"supervisions"\s*:\s*\[|"type"\s*:\s*"\w*Cut"'),
    "supervisions": re.compile(r'(?s)(?=.*"recording_id"\s*:)(?=.*"duration").*"start"\s*:'),
    "recordings": re.compile(r'"sources"\s*:\s*\[\s*\{\s*"type"'),
}
NAMED = re.compile(r"(cuts|supervisions|recordings)[^/]*\.jsonl\.gz$")
SLACK = 0.01  # seconds by which a span may miss a recording's ends and still be all of it
SHAR_AUDIO = ("wav", "flac", "mp3", "opus", "ogg")
PLACING = ("id", "recording_id", "start", "duration", "channel", "custom")  # a supervision's keys
OF_CUT = "cut."  # starts the name of a column that belongs to the cut, and not to its supervision


class Manifests(NamedTuple):
    """The files of a folder that are Lhotse's manifests, by their kind."""

    cuts: list[str]
    supervisions: list[str]
    recordings: list[str]


def manifests_in(folder: Folder) -> Manifests | None:
    """Return a folder's manifests, or None if they lead to no audio.

    JSON files are sorted by what they hold; or by name, for those too damaged to tell.
    """
    found: dict[str, list[str]] = {kind: [] for kind in KINDS}
    for file, head in json_lists(folder).items():
        kinds = [kind for kind, pattern in KINDS.items() if pattern.search(head)]
        if not head:
            kinds = NAMED.findall(file)
        if kinds:
            found[kinds[0]].append(file)
    has_audio = found["cuts"] or (found["supervisions"] and found["recordings"])
    return Manifests(**found) if has_audio else None


def read(
    folder: Folder, corpus: CorpusSettings, found: Manifests, sides: Mapping[str, str]
) -> list[Recording]:
    """Return a row for each supervision. `sides` has the split of each manifest.

    Cuts are made from supervisions, so those count only for a split that has no cuts.
    """
    with_cuts = {sides[file] for file in found.cuts}
    supervisions = [file for file in found.supervisions if sides[file] not in with_cuts]
    recordings: dict[str, Record] = {}  # for each manifest, its recordings by id
    if supervisions:
        for file in found.recordings:
            records = _records(folder, file)
            recordings[file] = {str(record.get("id")): record for _, record in records}
    rows = []
    for file in found.cuts + supervisions:
        known = _recordings_for(file, recordings) if file in supervisions else None
        listed = list(_rows(folder, corpus, file, known))
        rows += [row._replace(split=sides[file]) for row in _located(folder, file, listed)]
    return rows


def _recordings_for(supervisions: str, recordings: dict[str, Record]) -> Record:
    """Return the recordings that a manifest of supervisions may refer to, by id.

    Those are the ones in the manifest that is named like it, or else all.
    """
    partner = "recordings".join(supervisions.rsplit("supervisions", 1))
    if recordings.get(partner):
        return recordings[partner]
    return {name: record for by_id in recordings.values() for name, record in by_id.items()}


def _records(folder: Folder, file: str) -> Iterator[tuple[int, Record]]:
    """Yield each record of a manifest with its line, and then reject the lines that are damaged."""
    faults: Faults = []
    yield from read_records(folder.document(file), faults)
    for place, reason in faults:
        folder.reject(file + place, reason)


def _rows(
    folder: Folder, corpus: CorpusSettings, file: str, recordings: Record | None
) -> Iterator[Recording]:
    """Yield a row for each supervision in a manifest, and for each cut that has none.

    `recordings` has the recordings by id, or is None for a manifest of cuts, which hold theirs.
    """
    for line, record in _records(folder, file):
        try:
            cut = _unpadded(record) if recordings is None else _as_cut(record, recordings)
            supervisions = cut.get("supervisions") or [{"start": 0, "duration": cut["duration"]}]
            alone = len(supervisions) == 1
            # All are made before any is yielded, so that a bad one rejects the whole cut.
            rows = [_row(cut, each, corpus, file, alone=alone) for each in supervisions]
            for row in rows:
                yield as_exported(row, {"language": row.label, "speaker": row.speaker}, folder)
        except UnusableAudio as reason:
            folder.reject(f"{file}, line {line}", str(reason))
        except AttributeError, LookupError, TypeError, ValueError:
            folder.reject(f"{file}, line {line}", "damaged: it is no cut or supervision of audio")


def _as_cut(supervision: Record, recordings: Record) -> Record:
    """Return a cut of a supervision's whole recording, with that supervision alone."""
    name = str(supervision["recording_id"])
    recording = recordings.get(name)
    if not recording:
        raise UnusableAudio(f"missing: no manifest has the recording {name}")
    whole = {"start": 0, "duration": math.inf, "channel": 0, "recording": recording}
    return whole | {"id": supervision["id"], "supervisions": [supervision]}


def _unpadded(cut: Record) -> Record:
    """Return the one cut that a padded cut holds. A true mixture raises `UnusableAudio`."""
    if "tracks" not in cut:
        return cut
    tracks: list[Record] = [
        track["cut"] for track in cut["tracks"] if track.get("type") != "PaddingCut"
    ]
    if len(tracks) != 1:
        raise UnusableAudio("mixed: the cut is made of several recordings")
    return _unpadded(tracks[0])


def _row(
    cut: Record, supervision: Record, corpus: CorpusSettings, file: str, *, alone: bool
) -> Recording:
    """Return the row for one supervision of a cut. One that is `alone` takes the cut's id."""
    recording = cut["recording"]
    label, speaker, columns = _annotations(cut, supervision, corpus)
    sound = _sound(recording, (cut | supervision)["channel"], file, cut["id"])
    span = within(sound.span, _span(cut, supervision))
    name = str(cut["id"] if alone else supervision["id"])
    changed = any(change["name"] != "Resample" for change in recording.get("transforms") or [])
    unused = "an augmented copy of a recording" if changed else ""
    row = Recording(sound.file, label, speaker, span=span, name=name, unused=unused)
    # A Shar holds each cut as a file of its own, so only the id tells where it was cut from.
    is_packed = any(source["type"] == "shar" for source in recording["sources"])
    cut_from = str(recording.get("id", "")) if is_packed else ""
    return row._replace(channel=sound.channel, cut_from=cut_from, columns=columns)


def _annotations(
    cut: Record, supervision: Record, corpus: CorpusSettings
) -> tuple[str, str, Record]:
    """Return a supervision's label and speaker, and its other fields as the user's columns."""
    label_key = corpus.label_column or "language"
    speaker_key = corpus.speaker_column or "speaker"
    of_cut = cut.get("custom") or {}
    standard = {
        key: value for key, value in supervision.items() if key not in PLACING and value is not None
    }
    fields = (supervision.get("custom") or {}) | standard
    columns = {key: value for key, value in fields.items() if key not in (label_key, speaker_key)}
    columns |= {OF_CUT + key: value for key, value in of_cut.items()}
    values = of_cut | supervision | fields
    return as_cell(values.get(label_key)), as_cell(values.get(speaker_key)), columns


def _span(cut: Record, supervision: Record) -> Span | None:
    """Return the part of the recording that a supervision covers, or None for all of it."""
    start = cut["start"] + max(0.0, supervision["start"])
    end = cut["start"] + min(cut["duration"], supervision["start"] + supervision["duration"])
    if not 0 <= start < end < math.inf:
        raise UnusableAudio(f"empty: the supervision is from {start:g} to {end:g} s")
    if start <= SLACK and end >= cut["recording"]["duration"] - SLACK:
        return None
    return round(start, 6), round(end, 6)


def _sound(recording: Record, channels: int | list[int], manifest: str, cut: str) -> Sound:
    """Return the file and the channel that hold a recording's `channels`.

    If they are all the channels of one source, those are mixed. Otherwise the first is read.
    """
    wanted = channels if isinstance(channels, list) else [channels]
    sources = [source for source in recording["sources"] if wanted[0] in source["channels"]]
    if not sources:
        raise UnusableAudio(f"missing: the recording has no channel {wanted[0]}")
    kind = sources[0]["type"]
    present = sources[0]["channels"]
    place = sources[0]["source"]  # a path, a command or a URL, as `kind` says
    channel = None if set(present) <= set(wanted) else present.index(wanted[0])
    if kind == "file":
        return Sound(str(place), channel)
    if kind == "shar":  # cuts.000000.jsonl.gz goes with recording.000000.tar
        tar = re.sub(r"cuts(\.\d+)?\.jsonl(\.gz)?$", r"recording\1.tar", manifest)
        return Sound(f"{tar}/{cut}", channel)
    if kind == "command" and (sound := read_pipe(place)):
        return sound._replace(channel=channel if sound.channel is None else sound.channel)
    raise UnusableAudio(f"not a file: its audio is a {kind}, which is never run or fetched")


def _located(folder: Folder, manifest: str, rows: list[Recording]) -> Iterator[Recording]:
    """Yield the rows with their files as the folder names them, or rejected as missing.

    Paths start from wherever the recipe ran. A Shar's members go by the cut's id.
    """
    if any(".tar/" in row.file for row in rows):
        folder.open_archives()
    place = (folder.root / manifest).parent
    bases = [folder.root, place, *place.parents[:3], Path.cwd()]
    members = [_shar_member(folder, row.file) for row in rows]
    others = [row.file for row, member in zip(rows, members, strict=True) if not member]
    files = iter(locate(folder, others, bases))
    for row, member in zip(rows, members, strict=True):
        file = member or next(files)
        yield row._replace(file=file or row.file, rejected="" if file else MISSING)


def _shar_member(folder: Folder, stem: str) -> str | None:
    """Return the archive's member whose path is `stem` and an audio suffix, if there is one."""
    for ending in SHAR_AUDIO:
        file = f"{stem}.{ending}"
        if file in folder.packed:
            return file
    return None
