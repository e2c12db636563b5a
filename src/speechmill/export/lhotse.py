"""Lhotse's Shar format: a manifest of cuts, and a tar of their recordings in the same order."""

import gzip
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from speechmill.config.sampling import SPEECH_RATE
from speechmill.corpus.formats.lhotse import OF_CUT
from speechmill.corpus.tables.records import Record
from speechmill.export.shards import Item, Shard
from speechmill.export.tar import json_line, write_tar
from speechmill.runtime.files import sync

TRANSCRIPTS = ("transcript", "transcription", "sentence")  # also become Lhotse's text


def write_shard(folder: Path, shard: Shard) -> None:
    (folder := folder / shard.split).mkdir(exist_ok=True)  # Lhotse reads a folder as one set
    cuts = []

    def members() -> Iterator[tuple[str, bytes]]:
        for item in shard:
            cuts.append(json_line(cut := _cut(item)))
            yield f"{item.name}.wav", item.wav
            yield f"{item.name}.json", json_line(cut["recording"])

    write_tar(folder / f"recording.{shard.number:06d}.tar", members())
    manifest = folder / f"cuts.{shard.number:06d}.jsonl.gz"
    manifest.write_bytes(gzip.compress(b"".join(cuts), mtime=0))
    sync(manifest)


def _cut(item: Item) -> Record:
    seconds, about = item.samples / SPEECH_RATE, dict(item.about)
    whole = {"id": item.name, "start": 0, "duration": seconds, "channel": 0}
    known = {key: text for key in ("language", "speaker") if (text := about.pop(key))}
    fields, custom, of_cut = _placed(item)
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
    return cut | {"custom": of_cut} if of_cut else cut


def _placed(item: Item) -> tuple[Record, Record, Record]:
    """Sort the user's columns into the supervision's fields, its custom ones, and the cut's."""
    own = {name: value for name, value in item.own.items() if value is not None}
    of_cut = {
        name.removeprefix(OF_CUT): own.pop(name) for name in list(own) if name.startswith(OF_CUT)
    }
    fields = {name: own.pop(name) for name in ("text", "gender") if isinstance(own.get(name), str)}
    if text := next((own[name] for name in TRANSCRIPTS if isinstance(own.get(name), str)), ""):
        fields.setdefault("text", text)
    with suppress(AttributeError, KeyError, TypeError, ValueError):  # it may be any other column
        fields["alignment"] = _from_the_clips_start(own["alignment"], item.about["start"])
        del own["alignment"]
    return fields, own, of_cut


def _from_the_clips_start(alignment: Record, start: float) -> Record:
    """Lhotse times an alignment from the start of the recording, which is now the clip."""
    if not start:
        return dict(alignment.items())
    return {
        kind: [
            own | {"start": round(own["start"] - start, 6)}
            if isinstance(own, dict)
            else [own[0], round(own[1] - start, 6), *own[2:]]
            for own in items
        ]
        for kind, items in alignment.items()
    }
