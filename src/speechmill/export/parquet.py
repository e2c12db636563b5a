"""Parquet with embedded audio and class labels, as Hugging Face's `datasets` writes it."""

import json
from itertools import islice
from pathlib import Path

from speechmill.errors import needs_extra
from speechmill.export.shards import Shard
from speechmill.files import sync
from speechmill.sampling import SPEECH_RATE

with needs_extra("parquet", "export: parquet"):
    import pyarrow as pa
    import pyarrow.parquet as pq

ROWS_A_GROUP, ROWS_A_PAGE = 100, 4  # a reader holds one page in memory, or one group


def write_shard(folder: Path, shard: Shard) -> None:
    path, items = folder / f"{shard.name}.parquet", iter(shard)
    schema = _schema(shard)
    # Samples hardly compress, and no two clips are alike.
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    with pq.ParquetWriter(
        pa.OSFile(str(path), "w"), schema, write_batch_size=ROWS_A_PAGE, **plain
    ) as writer:
        while rows := [
            {"audio": {"bytes": item.wav, "path": f"{item.name}.wav"}, "label": item.label}
            | item.about
            for item in islice(items, ROWS_A_GROUP)
        ]:
            writer.write_batch(pa.RecordBatch.from_pylist(rows, schema))
    sync(path)


def _schema(shard: Shard) -> pa.Schema:
    kinds = dict.fromkeys(
        "language speaker clip file start seconds group file_hash".split(), "string"
    )
    kinds |= {"start": "float64", "seconds": "float64"}
    features = {
        "audio": {"sampling_rate": SPEECH_RATE, "_type": "Audio"},
        "label": {"names": shard.labels, "_type": "ClassLabel"},
    } | {name: {"dtype": kind, "_type": "Value"} for name, kind in kinds.items()}
    audio = pa.struct({"bytes": pa.binary(), "path": pa.string()})
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    return pa.schema({"audio": audio, "label": "int64", **kinds}.items(), about)
