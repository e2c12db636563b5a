"""Writes one of the recipe's four databases: raw, labelled and shuffled."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from speechmill.workflow.script import Output, Store, run

from speechmill.corpus.clips import Clip
from speechmill.files import read_lines, read_rows, write_lines
from speechmill.seeds import stable_hash
from speechmill.spectrogram.picture import png_name
from speechmill.store.database import close_stores, read_record, write_store
from speechmill.store.datum import datum_pixels, raw_datum

BATCH = 128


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
    ids = {label: number for number, label in enumerate(read_lines(labels))}
    images = [
        (clip.shard, png_name(kind, clip.clip, view), ids[clip.label])
        for clip in read_rows(clips, Clip)
        for view in range(views if clip.split == part else 0)
    ]
    images.sort(key=lambda image: stable_hash(seed, "export", image[1]))

    def records(pool: ThreadPoolExecutor) -> Iterator[tuple[str, bytes]]:
        for start in range(0, len(images), BATCH):
            batch = images[start : start + BATCH]
            encoded = [read_record(stores[int(shard)], name) for shard, name, _ in batch]
            close_stores()  # or every page that was read would count as this job's memory
            pictures = zip(batch, pool.map(datum_pixels, encoded), strict=True)
            for number, ((shard, name, label), pixels) in enumerate(pictures, start):
                yield f"{number:08d}_{shard}/{name}", raw_datum(pixels, label)

    with ThreadPoolExecutor(threads) as pool:
        write_store(database, records(pool), holds="raw Datum")
    write_lines(listing, (f"{shard}/{name} {label}" for shard, name, label in images))


if __name__ == "__main__":
    run(main)
