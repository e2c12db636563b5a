"""Writes one of the recipe's four databases: raw, labelled and shuffled."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from speechmill.workflow.script import Output, Store, run

from speechmill.corpus.clips import Clip
from speechmill.runtime.files import read_lines, read_rows, write_lines
from speechmill.runtime.seeds import stable_hash
from speechmill.runtime.threads import in_threads
from speechmill.spectrogram.picture import png_name
from speechmill.store.database import close_stores, read_record, write_store
from speechmill.store.datum import datum_pixels, raw_datum

BATCH = 48


def main(
    clips: Path,
    labels: Path,
    stores: list[Store],
    kind: str,
    part: str,
    views: int,
    seed: int,
    database: Output,
    listing: Output,
    threads: int = 1,
) -> None:
    """Write the pictures of one `kind` and one split, `part`, to an LMDB of raw Caffe Datums.

    Each clip has `views` pictures. `listing` gets each picture's name and class, in the same order.
    """
    ids = {label: number for number, label in enumerate(read_lines(labels))}
    images = [
        (clip.shard, png_name(kind, clip.clip, view), ids[clip.label])
        for clip in read_rows(clips, Clip)
        if clip.split == part
        for view in range(views)
    ]
    images.sort(key=lambda image: stable_hash(seed, "export", image[1]))

    def batches() -> Iterator[list[tuple[bytes, int]]]:
        for start in range(0, len(images), BATCH):
            batch = images[start : start + BATCH]
            yield [(read_record(stores[int(shard)], name), label) for shard, name, label in batch]
            close_stores()  # or every page that was read would count as this job's memory

    def as_raw(batch: list[tuple[bytes, int]]) -> list[bytes]:
        return [raw_datum(datum_pixels(record), label) for record, label in batch]

    keys = (f"{number:08d}_{shard}/{name}" for number, (shard, name, _) in enumerate(images))
    values = chain.from_iterable(in_threads(as_raw, batches(), threads))
    write_store(database, zip(keys, values, strict=True), holds="raw Datum")
    write_lines(listing, (f"{shard}/{name} {label}" for shard, name, label in images))


if __name__ == "__main__":
    run(main)
