"""Scores one shard's noisy or enhanced test utterances."""

from speechmill.audio.samples import read_wav
from speechmill.evaluation.quality import quality
from speechmill.files import read_csv
from speechmill.job import Job
from speechmill.store.waveforms import pair_key, read_waveform


def score_shard(job: Job, *, version: str, shard: str, part: str) -> None:
    layout = job.layout
    store = layout.store("pairs", shard)
    scores = {}
    for clip in (row["clip"] for row in read_csv(layout.pair_split(part)) if row["shard"] == shard):
        if version == "noisy":
            heard = read_waveform(store, pair_key(clip, "noisy"))
        else:
            heard = read_wav(layout.enhanced(shard) / f"{clip}.wav")
        scores[clip] = quality(read_waveform(store, pair_key(clip, "clean")), heard)
    job.publish_json(layout.shard_quality(version, shard), scores)
