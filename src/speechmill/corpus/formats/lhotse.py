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
from speechmill.corpus.recording import MISSING, Recording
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
    cuts: list[str]
    supervisions: list[str]
    recordings: list[str]


def manifests_in(folder: Folder) -> Manifests | None:
    """Sort the JSON files by what they hold; or by name, for those too damaged to tell."""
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
    recordings = {
        file: {str(record.get("id")): record for _, record in _records(folder, file)}
        for file in (found.recordings if supervisions else [])
    }
    rows = []
    for file in found.cuts + supervisions:
        known = recordings.get("recordings".join(file.rsplit("supervisions", 1))) or {
            name: record for own in recordings.values() for name, record in own.items()
        }
        own = list(_rows(folder, corpus, file, known if file in supervisions else None))
        rows += [row._replace(split=sides[file]) for row in _located(folder, file, own)]
    return rows


def _records(folder: Folder, file: str) -> Iterator[tuple[int, Record]]:
    faults: Faults = []
    yield from read_records(folder.document(file), faults)
    for place, reason in faults:
        folder.reject(file + place, reason)


def _rows(
    folder: Folder, corpus: CorpusSettings, file: str, recordings: Record | None
) -> Iterator[Recording]:
    """One for each supervision. `recordings` is None for a manifest of cuts."""
    for line, record in _records(folder, file):
        try:
            cut = _unpadded(record) if recordings is None else _as_cut(record, recordings)
            parts = cut.get("supervisions") or [{"start": 0, "duration": cut["duration"]}]
            for row in [_row(cut, part, corpus, file, alone=len(parts) == 1) for part in parts]:
                yield as_exported(row, {"language": row.label, "speaker": row.speaker}, folder)
        except UnusableAudio as reason:
            folder.reject(f"{file}, line {line}", str(reason))
        except AttributeError, LookupError, TypeError, ValueError:
            folder.reject(f"{file}, line {line}", "damaged: it is no cut or supervision of audio")


def _as_cut(supervision: Record, recordings: Record) -> Record:
    if not (recording := recordings.get(name := str(supervision["recording_id"]))):
        raise UnusableAudio(f"missing: no manifest has the recording {name}")
    whole = {"start": 0, "duration": math.inf, "channel": 0, "recording": recording}
    return whole | {"id": supervision["id"], "supervisions": [supervision]}


def _unpadded(cut: Record) -> Record:
    if "tracks" not in cut:
        return cut
    tracks: list[Record] = [own["cut"] for own in cut["tracks"] if own.get("type") != "PaddingCut"]
    if len(tracks) != 1:
        raise UnusableAudio("mixed: the cut is made of several recordings")
    return _unpadded(tracks[0])


def _row(cut: Record, part: Record, corpus: CorpusSettings, file: str, *, alone: bool) -> Recording:
    recording, of_cut = cut["recording"], cut.get("custom") or {}
    said = {key: value for key, value in part.items() if key not in PLACING and value is not None}
    said = (part.get("custom") or {}) | said
    label, speaker = corpus.label_column or "language", corpus.speaker_column or "speaker"
    columns = {key: value for key, value in said.items() if key not in (label, speaker)}
    columns |= {OF_CUT + key: value for key, value in of_cut.items()}
    label, speaker = (as_cell((of_cut | part | said).get(key)) for key in (label, speaker))
    sound = _sound(recording, (cut | part)["channel"], file, cut["id"])
    start = cut["start"] + max(0.0, part["start"])
    end = cut["start"] + min(cut["duration"], part["start"] + part["duration"])
    if not 0 <= start < end < math.inf:
        raise UnusableAudio(f"empty: the supervision is from {start:g} to {end:g} s")
    whole = start <= SLACK and end >= recording["duration"] - SLACK
    span = within(sound.span, None if whole else (round(start, 6), round(end, 6)))
    name = str(cut["id"] if alone else part["id"])
    changed = any(change["name"] != "Resample" for change in recording.get("transforms") or [])
    unused = "an augmented copy of a recording" if changed else ""
    row = Recording(sound.file, label, speaker, span=span, name=name, unused=unused)
    # A Shar holds each cut as a file of its own, so only the id tells where it was cut from.
    is_packed = any(source["type"] == "shar" for source in recording["sources"])
    cut_from = str(recording.get("id", "")) if is_packed else ""
    return row._replace(channel=sound.channel, cut_from=cut_from, columns=columns)


def _sound(recording: Record, channels: int | list[int], manifest: str, cut: str) -> Sound:
    """Of several channels, all of one source's are mixed; otherwise the first is read."""
    wanted = channels if isinstance(channels, list) else [channels]
    sources = [own for own in recording["sources"] if wanted[0] in own["channels"]]
    if not sources:
        raise UnusableAudio(f"missing: the recording has no channel {wanted[0]}")
    kind, own, place = sources[0]["type"], sources[0]["channels"], sources[0]["source"]
    channel = None if set(own) <= set(wanted) else own.index(wanted[0])
    if kind == "file":
        return Sound(str(place), channel)
    if kind == "shar":  # cuts.000000.jsonl.gz goes with recording.000000.tar
        tar = re.sub(r"cuts(\.\d+)?\.jsonl(\.gz)?$", r"recording\1.tar", manifest)
        return Sound(f"{tar}/{cut}", channel)
    if kind == "command" and (sound := read_pipe(place)):
        return sound._replace(channel=channel if sound.channel is None else sound.channel)
    raise UnusableAudio(f"not a file: its audio is a {kind}, which is never run or fetched")


def _located(folder: Folder, manifest: str, rows: list[Recording]) -> Iterator[Recording]:
    """Paths start from wherever the recipe ran. A Shar's members go by the cut's id."""
    if any(".tar/" in row.file for row in rows):
        folder.open_archives()
    place = (folder.root / manifest).parent
    bases = [folder.root, place, *place.parents[:3], Path.cwd()]
    members = [
        next((f for f in (f"{row.file}.{end}" for end in SHAR_AUDIO) if f in folder.packed), None)
        for row in rows
    ]
    others = [row.file for row, member in zip(rows, members, strict=True) if not member]
    files = iter(locate(folder, others, bases))
    for row, member in zip(rows, members, strict=True):
        file = member or next(files)
        yield row._replace(file=file or row.file, rejected=MISSING * (not file))
