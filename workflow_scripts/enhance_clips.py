"""Writes enhanced WAVs of the utterances in a list, in a folder for each shard."""

from pathlib import Path

from speechmill.workflow.script import Output, Store, run

import numpy as np
import torch

from speechmill.audio.samples import Samples
from speechmill.config.sampling import SPEECH_RATE
from speechmill.config.settings import ComputeSettings
from speechmill.corpus.clips import Utterance
from speechmill.inference.denoiser import Denoiser
from speechmill.runtime.files import read_rows
from speechmill.runtime.progress import report_share
from speechmill.runtime.threads import in_threads
from speechmill.store.folders import write_wavs
from speechmill.store.waveforms import pair_key, read_waveform


def main(
    model: Path,
    utterances: Path,
    stores: list[Store],
    wavs: list[Output],
    compute: ComputeSettings = ComputeSettings(),
    threads: int = 1,
) -> None:
    """Enhance the noisy side of each utterance. Each shard has one of `stores` and of `wavs`."""
    torch.set_num_threads(1)  # so that the samples do not depend on the cores
    denoiser = Denoiser(model, compute)
    rows = sorted(read_rows(utterances, Utterance), key=lambda row: int(row.shard))

    def enhance(samples: Samples) -> Samples:
        return np.concatenate([*denoiser.denoise(samples)])

    noisy = (read_waveform(stores[int(row.shard)], pair_key(row.clip, "noisy")) for row in rows)
    enhanced = in_threads(enhance, noisy, 1 if denoiser.on_gpu else threads)
    for shard, folder in enumerate(wavs):
        names = [row.clip for row in rows if int(row.shard) == shard]
        # `enhanced` runs through all the shards in order, and each takes only as many as it names.
        write_wavs(folder, zip(names, enhanced, strict=False), SPEECH_RATE)
        report_share((shard + 1) / len(wavs))


if __name__ == "__main__":
    run(main)
