"""WebDataset: for each clip, `<key>.wav`, `<key>.cls` and `<key>.json`."""

from collections.abc import Iterator
from pathlib import Path

from speechmill.export.shards import Shard
from speechmill.export.tar import json_line, write_tar


def write_shard(folder: Path, shard: Shard) -> None:
    """Write a shard as one tar."""
    write_tar(folder / f"{shard.name}.tar", _members(shard))


def _members(shard: Shard) -> Iterator[tuple[str, bytes]]:
    for item in shard:
        key = item.name.replace("%", "%25").replace(".", "%2E")  # a key ends at its first dot
        yield f"{key}.wav", item.wav
        yield f"{key}.cls", str(item.label).encode()
        yield f"{key}.json", json_line(item.about | item.columns)
