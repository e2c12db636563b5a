"""Puts speech into a room, by the room's impulse response."""

import numpy as np

from speechmill.audio.mix import Wave
from speechmill.audio.samples import Samples
from speechmill.config.sampling import SPEECH_RATE
from speechmill.runtime.errors import UnusableAudio

LEAD = SPEECH_RATE // 1000  # samples that are kept before the direct sound
EARLY = SPEECH_RATE // 20  # samples after it. Reflections within 50 ms help a listener
LONGEST = 2 * SPEECH_RATE
FAINTEST = 64  # the least peak that leaves a tail to speak of, in 16 bits


def trimmed_response(samples: Samples) -> Samples:
    """Return an impulse response from just before its direct sound, so that it delays nothing."""
    sizes = np.abs(samples.astype(np.int32))
    if sizes.max(initial=0) < FAINTEST:
        raise UnusableAudio("silent: the impulse response is too faint; normalise its peak")
    direct = int((sizes >= sizes.max() / 2).argmax())  # a reflection may be the strongest
    return np.pad(samples, (LEAD, 0))[direct : direct + LONGEST]


def in_room(speech: Wave, response: Samples) -> tuple[Wave, Wave]:
    """Return speech as it is heard in a room, and with only the room's early reflections.

    `response` is trimmed. The second wave is about as loud as the speech was.
    """
    whole = response.astype(speech.dtype)
    early = whole[: LEAD + EARLY]
    size = 1 << (len(speech) + len(whole)).bit_length()  # so that nothing wraps around
    spectrum = np.fft.rfft(speech, size) / np.linalg.norm(early)
    heard, target = (np.fft.irfft(spectrum * np.fft.rfft(part, size)) for part in (whole, early))
    return heard[LEAD : LEAD + len(speech)], target[LEAD : LEAD + len(speech)]
