"""Pairs as plain files: `<split>/noisy/<name>.wav` and `<split>/clean/<name>.wav`."""

from pathlib import Path

from speechmill.export.shards import Shard


def write_shard(folder: Path, shard: Shard) -> None:
    """Write a shard's WAVs, beside those of its split's other shards."""
    places = {side: folder / shard.split / side for side in shard.corpus.sounds}
    for place in places.values():
        place.mkdir(parents=True, exist_ok=True)
    for item in shard:
        for side, wav in item.wavs.items():
            (places[side] / f"{item.name}.wav").write_bytes(wav)
