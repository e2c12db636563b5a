"""The rates that audio is worked at, and the length past which a recording is cut."""

PICTURE_RATE = 44_100
SPEECH_RATE = 16_000
STILL_ONE_CLIP = 1.5  # clip lengths
