"""Decodes a shard's recordings into clips, and writes them as WAV files."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.config.sampling import PICTURE_RATE
from speechmill.config.settings import AudioSettings
from speechmill.corpus.clips import Clip
from speechmill.prepare.decoding import Decoder
from speechmill.prepare.shards import Source
from speechmill.prepare.traits import write_traits
from speechmill.runtime.files import read_listing, write_rows
from speechmill.store.folders import write_wavs


def main(
    recordings: Path,
    roots: dict[str, str],
    audio: AudioSettings,
    wavs: Output,
    decoded: Output,
    traits: Output,
    threads: int = 1,
) -> bool:
    """Write the clips to `wavs`, what became of each recording to `decoded`, and the `traits`.

    Return True if a file could not be read for a reason that may pass, so the next run tries again.
    """
    decoder = Decoder(read_listing(recordings, Source), roots, audio, PICTURE_RATE, threads)
    write_wavs(wavs, decoder, PICTURE_RATE)
    write_rows(decoded, Clip, decoder.report)
    write_traits(traits, decoder.traits)
    return decoder.worth_retrying


if __name__ == "__main__":
    run(main)
