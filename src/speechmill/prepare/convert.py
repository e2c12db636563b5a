"""Decodes a shard's recordings into clips, and writes them as WAV files."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from speechmill.audio.clips import cut, spans
from speechmill.audio.decode import AudioFile, resample
from speechmill.audio.measure import describe, sound_hash
from speechmill.audio.samples import Samples, write_wav
from speechmill.corpus.names import nth_clip
from speechmill.errors import UnusableAudio
from speechmill.job import Job
from speechmill.sampling import PICTURE_RATE
from speechmill.settings import AudioSettings

Rows = list[list[Any]]  # root, file, span, name, content hash; in that order


def convert_shard(job: Job, *, shard: str, audio: AudioSettings, recordings: Rows) -> None:
    receipts: dict[str, Any] = {}
    with job.publishing_folder(job.layout.wavs(shard)) as folder:
        for name, samples in decode_clips(job, recordings, audio, PICTURE_RATE, receipts):
            write_wav(folder / f"{name}.wav", [samples], PICTURE_RATE)
    job.publish_json(job.layout.receipt("wav", shard), receipts)


def decode_clips(
    job: Job, recordings: Rows, audio: AudioSettings, rate: int, receipts: dict[str, Any]
) -> Iterator[tuple[str, Samples]]:
    """Yield each clip's name and samples, and note in `receipts` what became of each recording.

    Clips are always cut and measured at the picture's rate, so every store holds the same ones.
    """
    for _, group in groupby(recordings, lambda row: (row[0], row[1], row[2] is None)):
        rows = list(group)
        root, file, span, *_ = rows[0]
        source = AudioFile(job.source(root, file), rate=PICTURE_RATE, channel=audio.channel)
        streams = spans(source, [row[2] for row in rows]) if span else [iter(source)]
        for (*_, name, _), stream in zip(rows, streams, strict=True):
            clips: list[dict[str, Any]] = []
            try:
                for samples in cut(stream, audio):
                    clip = nth_clip(name, len(clips) + 1)
                    facts = describe(samples, PICTURE_RATE)
                    clips.append({"name": clip, "sound": sound_hash(samples), **facts})
                    yield clip, resample(samples, PICTURE_RATE, rate)
            except UnusableAudio as reason:
                if not clips:
                    receipts[name] = {"rejected": str(source.failure or reason)}
                    continue
                source.bad_packets += 1
            about = {key: getattr(source, key) for key in ("codec", "source_rate", "bad_packets")}
            receipts[name] = {"source": about, "clips": clips}
