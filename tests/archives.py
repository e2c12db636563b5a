"""Archives as bytes, and a corpus decoded without Snakemake."""

import io
import json
import tarfile
import zipfile

import numpy as np
from helpers import speech

from speechmill.audio.samples import wav_bytes
from speechmill.config.loading import load_config
from speechmill.config.sampling import PICTURE_RATE as RATE
from speechmill.corpus.recording import Recording
from speechmill.prepare.decoding import Decoder
from speechmill.prepare.screen import screen
from speechmill.prepare.shards import Source
from speechmill.runtime.files import read_listing
from speechmill.workflow.inputs import read_inputs


def sound(seed, seconds=0.6):
    """At the rate that is decoded to, so that its samples come back exactly."""
    return speech(seed, seconds, RATE)


def wav(seed, seconds=0.6):
    return wav_bytes(sound(seed, seconds), RATE)


def as_bytes(data):
    return data if isinstance(data, bytes) else data.encode()


def tar_of(files, compression=""):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=f"w:{compression}") as tar:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(as_bytes(data))
            tar.addfile(entry, io.BytesIO(as_bytes(data)))
    return packed.getvalue()


def zip_of(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def parquet_of(options=None, **columns):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table(columns), packed := io.BytesIO(), **options or {})
    return packed.getvalue()


def arrow_of(**columns):
    import pyarrow as pa

    table = pa.table(columns)
    with pa.ipc.new_stream(packed := io.BytesIO(), table.schema) as writer:
        writer.write(table)
    return packed.getvalue()


class Decoded:
    """The screened rows of a config's corpus, and each clip's samples."""

    def __init__(self, corpus, memory, *, between=lambda: None, **settings):
        corpus = corpus if isinstance(corpus, dict | list) else {"audio": corpus}
        config = load_config(json.loads(json.dumps({"corpus": corpus} | settings, default=str)))
        inputs = read_inputs(config, memory)
        between()

        def listing(name, kind):
            return read_listing(memory / "listings" / inputs.listings[name], kind)

        self.shards = [listing(name, Source) for name in inputs.listings if "corpus." in name]
        decoders = [Decoder(own, inputs.roots, config.audio, RATE) for own in self.shards]
        self.samples = {name: samples for decoder in decoders for name, samples in decoder}
        self.rows = screen(listing("corpus", Recording), [own.report for own in decoders])
        self.clips = {row.clip: row for row in self.rows if not row.split}
        self.rejected = {row.file: row.reason for row in self.rows if row.split == "rejected"}
        self.notes = inputs.notes

    def facts(self):
        return {name: (c.label, c.speaker, c.given_split) for name, c in self.clips.items()}

    def holds(self, name, samples):
        return np.array_equal(self.samples[name], samples)
