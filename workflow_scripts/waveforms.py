"""Decodes a shard's recordings straight into a store of waveforms."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.config.settings import AudioSettings
from speechmill.corpus.clips import Clip
from speechmill.prepare.decoding import Decoder
from speechmill.prepare.shards import Source
from speechmill.prepare.traits import write_traits
from speechmill.runtime.files import read_listing, write_rows
from speechmill.store.database import write_store
from speechmill.store.waveforms import waveform_record


def main(
    recordings: Path,
    roots: dict[str, str],
    audio: AudioSettings,
    rate: int,
    store: list[Output],
    decoded: Output,
    traits: Output,
    threads: int = 1,
) -> bool:
    """Write the clips to `store`, what became of each recording to `decoded`, and the `traits`.

    Return True if a file could not be read for a reason that may pass, so the next run tries again.
    """
    decoder = Decoder(read_listing(recordings, Source), roots, audio, rate, threads)
    records = ((name, waveform_record(samples)) for name, samples in decoder)
    write_store(store[0].parent, records, holds=f"int16 samples at {rate} Hz")
    write_rows(decoded, Clip, decoder.report)
    write_traits(traits, decoder.traits)
    return decoder.worth_retrying


if __name__ == "__main__":
    run(main)
