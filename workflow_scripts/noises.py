"""Decodes a shard's noises and rooms into the store that training mixes from."""

from collections.abc import Iterator
from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.config.sampling import SPEECH_RATE
from speechmill.config.settings import Channel
from speechmill.corpus.clips import Sound
from speechmill.pairs.mixing import may_pass, training_blocks
from speechmill.runtime.errors import UnusableAudio
from speechmill.runtime.files import read_listing, write_rows
from speechmill.store.database import write_store
from speechmill.store.noises import block_key
from speechmill.store.waveforms import waveform_record


def main(
    sounds: Path, roots: dict[str, str], channel: Channel, store: list[Output], decoded: Output
) -> bool:
    """Write the sounds to `store`, and what became of each to `decoded`.

    Return True if a file could not be read for a reason that may pass, so the next run tries again.
    """
    report = []
    worth_retrying = False

    def records() -> Iterator[tuple[str, bytes]]:
        nonlocal worth_retrying
        for sound in read_listing(sounds, Sound):
            count = 0
            try:
                for block in training_blocks(sound, roots, channel):
                    yield block_key(sound, count), waveform_record(block)
                    count += 1
                report.append(sound._replace(blocks=count))
            except UnusableAudio as reason:
                report.append(sound._replace(reason=str(reason)))
                worth_retrying |= may_pass(sound, reason)

    write_store(store[0].parent, records(), holds=f"int16 samples at {SPEECH_RATE} Hz")
    write_rows(decoded, Sound, report)
    return worth_retrying


if __name__ == "__main__":
    run(main)
