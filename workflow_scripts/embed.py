"""Encodes a shard's clips into a store of embeddings."""

from collections.abc import Iterator
from pathlib import Path

from speechmill.workflow.script import Output, Store, run

import torch

from speechmill.audio.samples import to_length
from speechmill.config.settings import AudioSettings, ComputeSettings, Frontend
from speechmill.corpus.clips import Clip
from speechmill.networks.whisper.embedding import embeddings_of
from speechmill.networks.whisper.pretrained import load_encoder
from speechmill.runtime.files import read_rows
from speechmill.runtime.progress import report_share
from speechmill.store.database import write_store
from speechmill.store.embeddings import VIEWS, embeddings_record
from speechmill.store.waveforms import read_waveform
from speechmill.training.hardware import choose_hardware


def main(
    encoder: Path,
    waveforms: Store,
    decoded: Path,
    audio: AudioSettings,
    store: list[Output],
    compute: ComputeSettings = ComputeSettings(),
    threads: int = 1,
) -> None:
    """Embed each clip that was `decoded` with the Whisper `encoder`, and write them to `store`."""
    torch.set_num_threads(threads)
    whisper = load_encoder(encoder)
    hardware = choose_hardware(compute)
    hardware.freeze(whisper)
    lengths = Frontend("embedding", audio).lengths
    clips = [row.clip for row in read_rows(decoded, Clip) if row.sound_hash]

    def records() -> Iterator[tuple[str, bytes]]:
        sounds = ((clip, to_length(read_waveform(waveforms, clip), *lengths)) for clip in clips)
        for done, embeddings in enumerate(embeddings_of(whisper, hardware, sounds)):
            report_share(done / len(clips))
            yield clips[done], embeddings_record(embeddings.numpy())

    write_store(store[0].parent, records(), holds=f"float32 embeddings: {', '.join(VIEWS)}")


if __name__ == "__main__":
    run(main)
