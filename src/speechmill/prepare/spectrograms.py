"""Draws a shard's PNGs."""

from speechmill.audio.samples import read_wav
from speechmill.files import read_json
from speechmill.job import Job
from speechmill.settings import Frontend
from speechmill.spectrogram.draw import draw_clip
from speechmill.spectrogram.picture import png_name
from speechmill.spectrogram.png import encode_png


def draw_shard(job: Job, *, kind: str, shard: str, frontend: Frontend) -> None:
    receipts = read_json(job.layout.receipt("wav", shard)).values()
    wavs = job.layout.wavs(shard)
    with job.publishing_folder(job.layout.pngs(kind, shard)) as folder:
        for clip in (clip["name"] for receipt in receipts for clip in receipt.get("clips", [])):
            pictures = draw_clip(read_wav(wavs / f"{clip}.wav"), clip, frontend)
            for view, pixels in enumerate(pictures):
                (folder / png_name(kind, clip, view)).write_bytes(encode_png(pixels))
