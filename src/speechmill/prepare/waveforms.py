"""Decodes a shard's recordings straight into a waveform store."""

from typing import Any

from speechmill.job import Job
from speechmill.prepare.convert import Rows, decode_clips
from speechmill.settings import AudioSettings
from speechmill.store.database import write_store
from speechmill.store.waveforms import waveform_record


def store_waveforms(
    job: Job, *, rate: str, shard: str, audio: AudioSettings, recordings: Rows
) -> None:
    kind = f"waveform{rate}"
    receipts: dict[str, Any] = {}
    clips = decode_clips(job, recordings, audio, int(rate), receipts)
    with job.publishing(job.layout.store(kind, shard)) as store:
        records = ((name, waveform_record(samples)) for name, samples in clips)
        write_store(store, records, holds=f"int16 samples at {rate} Hz")
    job.publish_json(job.layout.receipt(kind, shard), receipts)
