"""The rates that audio is worked at, and the length past which a recording is cut."""

PICTURE_RATE = 44_100
SPEECH_RATE = 16_000


def longest_whole(clip_seconds: float) -> float:
    """A little over a clip, because codecs pad: the recipe's MP3s must stay whole."""
    return clip_seconds + min(0.25, clip_seconds / 10)
