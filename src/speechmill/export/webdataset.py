"""WebDataset: for each clip, `<key>.wav`, `<key>.cls` and `<key>.json`.

A pair has `<key>.noisy.wav` and `<key>.clean.wav` in place of the first two.
"""

from collections.abc import Iterator
from pathlib import Path

from speechmill.export.shards import Shard
from speechmill.export.tar import add_member, json_line, open_tar


def write_shard(folder: Path, shard: Shard) -> None:
    """Write a shard as one tar."""
    with open_tar(folder / f"{shard.name}.tar") as tar:
        for name, data in _members(shard):
            add_member(tar, name, data)


def _members(shard: Shard) -> Iterator[tuple[str, bytes]]:
    for item in shard:
        key = item.name.replace("%", "%25").replace(".", "%2E")  # a key ends at its first dot
        if item.label is None:
            yield from ((f"{key}.{side}.wav", wav) for side, wav in item.wavs.items())
        else:
            yield f"{key}.wav", item.wavs["audio"]
            yield f"{key}.cls", str(item.label).encode()
        yield f"{key}.json", json_line(item.about | item.columns)
