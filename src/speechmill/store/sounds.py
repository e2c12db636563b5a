"""A clip's samples, from whichever of WAVs and waveform stores was prepared."""

from collections.abc import Sequence
from pathlib import Path

from speechmill.audio.samples import Samples, read_wav
from speechmill.store.waveforms import read_waveform


def read_sound(shards: Sequence[Path], shard: str, clip: str) -> Samples:
    """Return a clip's samples. `shards` has the folder of each shard's WAVs or store, in order."""
    folder = shards[int(shard)]
    wav = folder / f"{clip}.wav"
    return read_wav(wav) if wav.exists() else read_waveform(folder, clip)
