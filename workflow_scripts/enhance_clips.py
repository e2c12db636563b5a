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
from speechmill.runtime.seeds import stable_hash
from speechmill.runtime.threads import in_threads
from speechmill.store.folders import write_wavs
from speechmill.store.waveforms import pair_key, read_waveform

MOST_CLEAN = 50  # utterances, which are enough to tell whether a model harms clean speech


def main(
    model: Path,
    utterances: Path,
    stores: list[Store],
    wavs: list[Output],
    side: str = "noisy",
    network: str = "",
    compute: ComputeSettings = ComputeSettings(),
    threads: int = 1,
) -> None:
    """Enhance one `side` of the utterances. Each shard has one of `stores` and of `wavs`.

    `network` names the class of a user's own network.
    """
    torch.set_num_threads(1)  # so that the samples do not depend on the cores
    denoiser = Denoiser(model, compute, network)
    rows = read_rows(utterances, Utterance)
    if side == "clean":
        rows = sorted(rows, key=lambda row: stable_hash(row.clip))[:MOST_CLEAN]
    rows.sort(key=lambda row: int(row.shard))

    def enhance(samples: Samples) -> Samples:
        return np.concatenate([*denoiser.denoise(samples)])

    given = (read_waveform(stores[int(row.shard)], pair_key(row.clip, side)) for row in rows)
    enhanced = in_threads(enhance, given, 1 if denoiser.on_gpu else threads)
    for shard, folder in enumerate(wavs):
        names = [row.clip for row in rows if int(row.shard) == shard]
        # `enhanced` runs through all the shards in order, and each takes only as many as it names.
        write_wavs(folder, zip(names, enhanced, strict=False), SPEECH_RATE)
        report_share((shard + 1) / len(wavs))


if __name__ == "__main__":
    run(main)
