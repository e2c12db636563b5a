"""Packs a folder's PNGs into an LMDB of Caffe Datums."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.runtime.errors import DamagedFile
from speechmill.store.database import write_store
from speechmill.store.datum import encoded_datum
from speechmill.store.folders import files_in


def main(pngs: Path, views: int, store: list[Output]) -> None:
    """Write the PNGs in the folder `pngs` to `store`, noting that each clip has `views` of them."""
    records = map(record, files_in(pngs, ".png"))
    write_store(store[0].parent, records, holds="encoded Datum", views=views)


def record(png: Path) -> tuple[str, bytes]:
    """Return a PNG's key and value in the store: its name, and a Datum that holds its bytes."""
    try:
        return png.name, encoded_datum(png.read_bytes())
    except ValueError as error:
        raise DamagedFile(png, str(error)) from None


if __name__ == "__main__":
    run(main)
