"""The noises and rooms that training mixes in. A noise is kept in blocks, to be read in part."""

from speechmill.corpus.clips import Sound
from speechmill.runtime.seeds import stable_hash


def block_key(sound: Sound, number: int) -> str:
    """Return the key of one block of a sound's samples."""
    name = stable_hash(sound.root, sound.file)  # a path may be too long for a key
    return f"{name:016x}/{number}"
