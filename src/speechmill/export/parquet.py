"""Parquet with embedded audio and class labels, as Hugging Face's `datasets` writes it."""

import json
from itertools import islice
from pathlib import Path

from speechmill.config.sampling import SPEECH_RATE
from speechmill.export.shards import Item, Shard
from speechmill.prepare.own_columns import as_text
from speechmill.runtime.errors import needs_extra
from speechmill.runtime.files import sync

with needs_extra("parquet", "export: parquet"):
    import pyarrow as pa
    import pyarrow.parquet as pq

ROWS_A_GROUP, ROWS_A_PAGE = 100, 4  # a reader holds one page in memory, or one group


def write_shard(folder: Path, shard: Shard) -> None:
    """Write a shard as one Parquet file, with a row for each clip."""
    path = folder / f"{shard.name}.parquet"
    schema = _schema(shard)
    # Samples hardly compress, and no two clips are alike.
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    with pq.ParquetWriter(
        pa.OSFile(str(path), "w"), schema, write_batch_size=ROWS_A_PAGE, **plain
    ) as writer:
        rows = (_row(item, shard.corpus.kinds) for item in shard)
        while group := list(islice(rows, ROWS_A_GROUP)):
            writer.write_batch(pa.RecordBatch.from_pylist(group, schema))
    sync(path)


def _row(item: Item, kinds: dict[str, str]) -> dict[str, object]:
    """Return a clip as a row. `kinds` has the Arrow type of each of the user's columns."""
    columns = {
        name: _storable(as_text(value)) if kinds[name] == "string" else value
        for name, value in item.columns.items()
        if value is not None
    }
    path = f"{item.name}.wav"
    sounds = {name: {"bytes": wav, "path": path} for name, wav in item.wavs.items()}
    return sounds | {"label": item.label} | item.about | columns


def _storable(text: str) -> str:
    """Escape any half of a surrogate pair, which JSON can hold and Parquet's UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()


def _schema(shard: Shard) -> pa.Schema:
    """Return the columns' types, with the metadata by which `datasets` knows audio and labels."""
    corpus = shard.corpus
    audio = pa.struct({"bytes": pa.binary(), "path": pa.string()})
    types = dict.fromkeys(corpus.sounds, audio)
    features: dict[str, object] = {
        name: {"sampling_rate": SPEECH_RATE, "_type": "Audio"} for name in corpus.sounds
    }
    if corpus.labels:
        types["label"] = "int64"
        features["label"] = {"names": corpus.labels, "_type": "ClassLabel"}
    kinds = corpus.about | corpus.kinds
    features |= {name: {"dtype": kind, "_type": "Value"} for name, kind in kinds.items()}
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    return pa.schema((types | kinds).items(), about)
