"""Writes enhanced WAVs for one shard's test utterances."""

import torch

from speechmill.audio.samples import write_wav
from speechmill.evaluation.denoiser import Denoiser
from speechmill.files import read_csv
from speechmill.job import Job
from speechmill.layout import ENHANCER
from speechmill.sampling import SPEECH_RATE
from speechmill.store.waveforms import pair_key, read_waveform


def enhance_shard(job: Job, *, shard: str, part: str) -> None:
    torch.set_num_threads(job.threads)
    layout = job.layout
    denoiser = Denoiser(layout.model(ENHANCER), job.compute)
    with job.publishing_folder(layout.enhanced(shard)) as folder:
        for row in read_csv(layout.pair_split(part)):
            if row["shard"] == shard:
                noisy = read_waveform(layout.store("pairs", shard), pair_key(row["clip"], "noisy"))
                write_wav(folder / f"{row['clip']}.wav", denoiser.denoise([noisy]), SPEECH_RATE)
