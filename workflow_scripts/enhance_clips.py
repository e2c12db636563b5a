"""Writes enhanced WAVs of those utterances in a list that lie in one shard."""

from pathlib import Path

from speechmill.workflow.script import Output, Store, run

import numpy as np
import torch

from speechmill.corpus.clips import Utterance
from speechmill.evaluation.denoiser import Denoiser
from speechmill.files import read_rows
from speechmill.sampling import SPEECH_RATE
from speechmill.settings import ComputeSettings
from speechmill.store.folders import write_wavs
from speechmill.store.waveforms import pair_key, read_waveform


def main(
    model: Path,
    utterances: Path,
    store: Store,
    shard: str,
    wavs: Output,
    compute: ComputeSettings = ComputeSettings(),
    threads: int = 1,
) -> None:
    torch.set_num_threads(threads)
    denoiser = Denoiser(model, compute)
    names = [row.clip for row in read_rows(utterances, Utterance) if row.shard == shard]
    noisy = ((name, read_waveform(store, pair_key(name, "noisy"))) for name in names)
    enhanced = ((name, np.concatenate([*denoiser.denoise(samples)])) for name, samples in noisy)
    write_wavs(wavs, enhanced, SPEECH_RATE)


if __name__ == "__main__":
    run(main)
