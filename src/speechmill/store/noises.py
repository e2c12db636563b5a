"""The noises and rooms that training mixes in. A noise is kept in blocks, to be read in part."""

from speechmill.config.sampling import SPEECH_RATE
from speechmill.corpus.clips import Sound
from speechmill.runtime.seeds import stable_hash

BLOCK = 4 * SPEECH_RATE  # samples of a record, at most. A room has one record


def block_key(sound: Sound, number: int) -> str:
    """Return the key of one block of a sound's samples."""
    return (
        f"{stable_hash(sound.root, sound.file):016x}/{number}"  # a path may be too long for a key
    )
