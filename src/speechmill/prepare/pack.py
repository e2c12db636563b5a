"""Packs a shard's PNGs into its LMDB."""

from pathlib import Path

from speechmill.errors import SpeechmillError
from speechmill.files import read_json
from speechmill.job import Job
from speechmill.store.database import write_store
from speechmill.store.datum import encoded_datum


def pack_shard(job: Job, *, kind: str, shard: str, views: int) -> None:
    folder = job.layout.pngs(kind, shard)
    pngs = sorted(folder.glob("*.png"), key=lambda path: path.name)
    if len(pngs) != (drawn := read_json(job.layout.tally(folder))):
        raise SpeechmillError(f"{folder} holds {len(pngs)} PNGs, not {drawn}; delete it and rerun")
    with job.publishing(job.layout.store(kind, shard)) as store:
        write_store(store, map(_record, pngs), holds="encoded Datum", views=views)


def _record(png: Path) -> tuple[str, bytes]:
    try:
        return png.name, encoded_datum(png.read_bytes())
    except SpeechmillError as error:
        raise SpeechmillError(f"{png}: {error}; delete it and rerun") from None
