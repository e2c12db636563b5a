"""Writes one of the recipe's four databases: raw, labelled and shuffled."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from speechmill.files import read_csv, read_lines, write_lines
from speechmill.job import Job
from speechmill.seeds import stable_hash
from speechmill.spectrogram.picture import png_name
from speechmill.store.database import close_stores, read_record, write_store
from speechmill.store.datum import datum_pixels, raw_datum

BATCH = 128


def export_database(job: Job, *, kind: str, part: str, views: int, seed: int) -> None:
    layout = job.layout
    ids = {label: number for number, label in enumerate(read_lines(layout.labels))}
    images = [
        (row["shard"], png_name(kind, row["clip"], view), ids[row["label"]])
        for row in read_csv(layout.split(part))
        for view in range(views)
    ]
    images.sort(key=lambda image: stable_hash(seed, "export", image[1]))

    def records(pool: ThreadPoolExecutor) -> Iterator[tuple[str, bytes]]:
        for start in range(0, len(images), BATCH):
            batch = images[start : start + BATCH]
            encoded = [read_record(layout.store(kind, shard), name) for shard, name, _ in batch]
            close_stores()  # or every page that was read would count as this job's memory
            pictures = zip(batch, pool.map(datum_pixels, encoded), strict=True)
            for number, ((shard, name, label), pixels) in enumerate(pictures, start):
                yield f"{number:08d}_{shard}/{name}", raw_datum(pixels, label)

    with (
        job.publishing(layout.export(kind, part)) as store,
        ThreadPoolExecutor(job.threads) as pool,
    ):
        write_store(store, records(pool), holds="raw Datum")
    with job.publishing(layout.export_list(kind, part)) as draft:
        write_lines(draft, (f"{shard}/{name} {label}" for shard, name, label in images))
