"""Lhotse's Shar format: a manifest of cuts, and a tar of their recordings in the same order."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from speechmill.export.shards import Item, Shard
from speechmill.export.tar import json_line, write_tar
from speechmill.files import sync
from speechmill.sampling import SPEECH_RATE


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


def _cut(item: Item) -> dict[str, Any]:
    seconds, about = item.samples / SPEECH_RATE, dict(item.about)
    whole = {"id": item.name, "start": 0, "duration": seconds, "channel": 0}
    known = {key: text for key in ("language", "speaker") if (text := about.pop(key))}
    supervision = whole | {"recording_id": item.name, **known, "custom": about}
    recording = {
        "id": item.name,
        "sources": [{"type": "shar", "channels": [0], "source": ""}],
        "sampling_rate": SPEECH_RATE,
        "num_samples": item.samples,
        "duration": seconds,
        "channel_ids": [0],
    }
    return whole | {"supervisions": [supervision], "recording": recording, "type": "MonoCut"}
