"""Decodes a shard's noisy and clean recordings into its store, mixing in noise where asked."""

from collections.abc import Iterator
from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.audio.timbre import timbre_of
from speechmill.config.sampling import SPEECH_RATE
from speechmill.config.settings import Mixing
from speechmill.corpus.clips import Sound, Utterance
from speechmill.pairs.decoding import PairDecoder
from speechmill.pairs.shards import PairSource
from speechmill.prepare.traits import write_timbres
from speechmill.runtime.files import read_listing, write_rows
from speechmill.store.database import write_store
from speechmill.store.waveforms import pair_key, waveform_record


def main(
    pairs: Path,
    noises: Path,
    roots: dict[str, str],
    mixing: Mixing,
    store: list[Output],
    decoded: Output,
    timbres: Output,
) -> bool:
    """Write the pairs to `store`, what became of each to `decoded`, and their `timbres`.

    Return True if a file could not be read for a reason that may pass, so the next run tries again.
    """
    sounds = read_listing(noises, Sound)
    decoder = PairDecoder(read_listing(pairs, PairSource), sounds, roots, mixing)
    voices = {}

    def records() -> Iterator[tuple[str, bytes]]:
        for name, noisy, clean, dry in decoder:
            voices[name] = timbre_of(clean if dry is None else dry, SPEECH_RATE)
            yield pair_key(name, "clean"), waveform_record(clean)
            yield pair_key(name, "noisy"), waveform_record(noisy)
            if dry is not None:
                yield pair_key(name, "dry"), waveform_record(dry)

    write_store(store[0].parent, records(), holds=f"int16 samples at {SPEECH_RATE} Hz")
    write_timbres(timbres, voices)
    write_rows(decoded, Utterance, decoder.report)
    return decoder.worth_retrying


if __name__ == "__main__":
    run(main)
