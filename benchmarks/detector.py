"""How often `identify` says "no speech": of noisy speech, and of sounds that are not speech.

CLEAN and NOISY hold the same recordings without and with noise, as VoiceBank-DEMAND's folders do.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.harness import audio_files
from speechmill.audio.decode import AudioFile
from speechmill.audio.mix import as_pair, at_snr
from speechmill.audio.resampling import resample
from speechmill.inference.identifier import NO_SPEECH, Identifier

RATE, PHONE_RATE, SNR_DB = 16_000, 8000, 5


def as_noisy_call(clean_file: Path, noisy_file: Path) -> np.ndarray:
    """The speech with its own noise, at 5 dB SNR and 8 kHz."""
    clean, noisy = (AudioFile(file, rate=RATE).read(60) for file in (clean_file, noisy_file))
    voice = clean / 32768
    mixture, _ = as_pair(voice + at_snr(voice, noisy / 32768 - voice, SNR_DB), voice)
    return resample(mixture, RATE, PHONE_RATE)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.detector", description=__doc__)
    for name in ("model", "clean", "noisy", "sounds"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    identifier = Identifier(options.model)
    calls = map(as_noisy_call, audio_files(options.clean), audio_files(options.noisy), strict=True)
    answers = {
        "noisy utterances": [identifier.identify(call, PHONE_RATE) for call in calls],
        "sounds": [identifier.identify(file) for file in audio_files(options.sounds)],
    }
    for kind, own in answers.items():
        print(f"{sum(a.problem == NO_SPEECH for a in own)} of {len(own)} {kind} are no speech")
