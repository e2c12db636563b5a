"""Lists the clips that are likely mislabelled, not speech, or duplicates."""

from pathlib import Path

from speechmill.workflow.script import Output, Store, run

import torch

from speechmill.audio.non_speech import non_speech
from speechmill.config.settings import ComputeSettings
from speechmill.corpus.clips import Clip, Copy
from speechmill.evaluation.review import PROBLEMS, review
from speechmill.evaluation.suspects import Suspect
from speechmill.networks.whisper.embedding import embeddings_of
from speechmill.networks.whisper.pretrained import load_encoder
from speechmill.prepare.screen import EXCLUDED
from speechmill.runtime.files import read_rows, write_json, write_rows
from speechmill.store.embeddings import read_embeddings
from speechmill.training.hardware import choose_hardware


def main(
    clips: Path,
    screened: Path,
    copies: Path,
    encoder: Path,
    stores: list[Store],
    table: Output,
    summary: Output,
    compute: ComputeSettings = ComputeSettings(),
    threads: int = 1,
) -> None:
    torch.set_num_threads(threads)
    rows = [clip for clip in read_rows(clips, Clip) if clip.reason != EXCLUDED]
    # Of one sound under two labels, the review may tell which is wrong.
    rows += [clip for clip in read_rows(screened, Clip) if clip.split == "rejected" and clip.shard]
    whisper, hardware = load_encoder(encoder), choose_hardware(compute)
    hardware.freeze(whisper)
    sounds = (("", samples) for samples in non_speech([clip.seconds for clip in rows]))
    suspects = review(
        rows,
        read_rows(copies, Copy),
        lambda clip: read_embeddings(stores[int(clip.shard)], clip.clip)[0],
        torch.cat([*embeddings_of(whisper, hardware, sounds, pieces=False)]).numpy(),
    )
    write_rows(table, Suspect, suspects)
    counts = {problem: sum(s.problem == problem for s in suspects) for problem in PROBLEMS}
    write_json(summary, {"clips": len(rows), "suspects": counts})


if __name__ == "__main__":
    run(main)
