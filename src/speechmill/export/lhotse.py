"""Lhotse's Shar format: a manifest of cuts, and a tar of their recordings in the same order."""

import gzip
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from speechmill.config.sampling import SPEECH_RATE
from speechmill.corpus.formats.lhotse import OF_CUT
from speechmill.corpus.tables.records import Record
from speechmill.export.shards import Item, Shard
from speechmill.export.tar import add_member, json_line, open_tar
from speechmill.runtime.files import sync

# The field of a cut that holds each of an item's WAVs.
FIELDS = {"audio": "recording", "noisy": "recording", "clean": "target_recording"}
TRANSCRIPTS = ("transcript", "transcription", "sentence")  # also become Lhotse's text


def write_shard(folder: Path, shard: Shard) -> None:
    """Write a shard's tars and its manifest of cuts, in a subfolder named after its split."""
    folder = folder / shard.split  # Lhotse reads a folder as one set
    folder.mkdir(exist_ok=True)
    cuts = []
    with ExitStack() as stack:
        paths = {name: f"{FIELDS[name]}.{shard.number:06d}.tar" for name in shard.corpus.sounds}
        tars = {name: stack.enter_context(open_tar(folder / path)) for name, path in paths.items()}
        for item in shard:
            cut = _cut(item)
            cuts.append(json_line(cut))
            for name, wav in item.wavs.items():
                add_member(tars[name], f"{item.name}.wav", wav)
                add_member(tars[name], f"{item.name}.json", json_line(cut["recording"]))
    manifest = folder / f"cuts.{shard.number:06d}.jsonl.gz"
    manifest.write_bytes(gzip.compress(b"".join(cuts), mtime=0))
    sync(manifest)


def _cut(item: Item) -> Record:
    """Return a clip as Lhotse's `MonoCut`, with one supervision that covers all of it."""
    seconds = item.samples / SPEECH_RATE
    whole = {"id": item.name, "start": 0, "duration": seconds, "channel": 0}
    # A supervision has fields for these two. The rest of the description is custom.
    standard = ("language", "speaker")
    known = {key: item.about[key] for key in standard if item.about.get(key)}
    about = {key: value for key, value in item.about.items() if key not in standard}
    fields, custom, of_cut = _sorted_columns(item)
    supervision = whole | {"recording_id": item.name, **known, **fields, "custom": about | custom}
    recording = {
        "id": item.name,
        "sources": [{"type": "shar", "channels": [0], "source": ""}],
        "sampling_rate": SPEECH_RATE,
        "num_samples": item.samples,
        "duration": seconds,
        "channel_ids": [0],
    }
    cut = whole | {"supervisions": [supervision], "recording": recording, "type": "MonoCut"}
    if "clean" in item.wavs:
        of_cut[FIELDS["clean"]] = recording
    return cut | {"custom": of_cut} if of_cut else cut


def _sorted_columns(item: Item) -> tuple[Record, Record, Record]:
    """Sort the user's columns into the supervision's fields, its custom ones, and the cut's."""
    custom: Record = {}
    of_cut: Record = {}
    for name, value in item.columns.items():
        if value is None:
            continue
        if name.startswith(OF_CUT):
            of_cut[name.removeprefix(OF_CUT)] = value
        else:
            custom[name] = value
    fields: Record = {}
    for name in ("text", "gender"):
        if isinstance(custom.get(name), str):
            fields[name] = custom.pop(name)
    transcripts = [custom[name] for name in TRANSCRIPTS if isinstance(custom.get(name), str)]
    if transcripts and transcripts[0]:
        fields.setdefault("text", transcripts[0])
    # The column may be missing, or may hold something other than Lhotse's alignments.
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        fields["alignment"] = _from_the_clips_start(custom["alignment"], item.about.get("start", 0))
        del custom["alignment"]
    return fields, custom, of_cut


def _from_the_clips_start(alignment: Record, start: float) -> Record:
    """Return an alignment with its times counted from `start`.

    Lhotse times an alignment from the start of the recording, which is now the clip.
    """
    if not start:
        return dict(alignment.items())  # this too raises for what is not a mapping
    return {
        kind: [_shifted(entry, start) for entry in entries] for kind, entries in alignment.items()
    }


def _shifted(entry: Any, seconds: float) -> Any:
    """Move an alignment's entry earlier. It is a dict, or a list of a symbol, a start and more."""
    if isinstance(entry, dict):
        return entry | {"start": round(entry["start"] - seconds, 6)}
    return [entry[0], round(entry[1] - seconds, 6), *entry[2:]]
