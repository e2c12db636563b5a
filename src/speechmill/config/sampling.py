"""The rates that audio is worked at, and the lengths that it is cut at."""

PICTURE_RATE = 44_100
SPEECH_RATE = 16_000
NOISE_BLOCK = 4 * SPEECH_RATE  # samples in a record of stored noise, at most. A room has one record
# The rates that a recording is cut and measured at, each with its frame: a number of samples, about
# 23 ms, that the FFT is quick at. A recording at any other rate is first brought to the picture's.
FRAME_AT = {
    8000: 192,
    16_000: 375,
    22_050: 512,
    24_000: 560,
    32_000: 750,
    44_100: 1024,
    48_000: 1120,
}


def longest_whole(clip_seconds: float) -> float:
    """Return the length, in seconds, of the longest recording that is not cut into clips.

    It is a little over a clip, because codecs pad: the recipe's MP3s must stay whole.
    """
    return clip_seconds + min(0.25, clip_seconds / 10)
