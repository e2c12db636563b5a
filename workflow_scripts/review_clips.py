"""Lists the clips that are likely mislabelled, not speech, or duplicates."""

from pathlib import Path

from speechmill.workflow.script import Output, Store, run

import torch

from speechmill.audio.non_speech import non_speech
from speechmill.config.settings import ComputeSettings
from speechmill.corpus.clips import Clip, Copy
from speechmill.evaluation.opinions import Opinion
from speechmill.evaluation.review import PROBLEMS, review
from speechmill.evaluation.suspects import Suspect, Vectors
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
    opinions: list[Path],
    table: Output,
    summary: Output,
    compute: ComputeSettings = ComputeSettings(),
    threads: int = 1,
) -> None:
    """Write a row for each suspect clip to `table`, and the count of each problem to `summary`.

    `stores` have the clips' embeddings. `encoder` embeds made-up sounds, to compare them with.
    `opinions` have the languages that Whisper is sure of, if the classes are languages.
    """
    torch.set_num_threads(threads)
    rows = [clip for clip in read_rows(clips, Clip) if clip.reason != EXCLUDED]
    # A sound that was rejected for having two labels is reviewed too, to tell which is wrong.
    rows += [clip for clip in read_rows(screened, Clip) if clip.split == "rejected" and clip.shard]
    whisper = load_encoder(encoder)
    hardware = choose_hardware(compute)
    hardware.freeze(whisper)
    # The made-up sounds need no names, which only seed the pieces that are not asked for here.
    sounds = (("", samples) for samples in non_speech([clip.seconds for clip in rows]))
    copy_rows = read_rows(copies, Copy)
    made_up = torch.cat([*embeddings_of(whisper, hardware, sounds, pieces=False)]).numpy()

    def clean_embedding(clip: Clip) -> Vectors:
        embedding: Vectors = read_embeddings(stores[int(clip.shard)], clip.clip)[0]
        return embedding

    heard = (opinion for path in opinions for opinion in read_rows(path, Opinion))
    suspects = review(rows, copy_rows, clean_embedding, made_up, heard)
    write_rows(table, Suspect, suspects)
    problems = [suspect.problem for suspect in suspects]
    counts = {problem: problems.count(problem) for problem in PROBLEMS}
    write_json(summary, {"clips": len(rows), "suspects": counts})


if __name__ == "__main__":
    run(main)
