"""What each stage takes, from the measurements in docs/clusters.md.

A parameter named `seconds` is a length of audio, except in `minutes`. The cost of training is not
here, since each network's settings know their own.
"""

import math

from speechmill.audio.conditions import MOST_STRESSED
from speechmill.config.models.base import Network
from speechmill.config.sampling import PICTURE_RATE, SPEECH_RATE
from speechmill.config.settings import Frontend
from speechmill.runtime.machine import Cost
from speechmill.spectrogram.picture import ROWS, random_view

# Clusters have slower cores, and far slower disks, than the machine that was measured.
SAFETY = 10
START_UP_MINUTES = 5
PNG_BYTES_A_PIXEL = 0.65


def minutes(seconds: float) -> int:
    """Return the minutes to ask a cluster for, for a job that should take that many seconds."""
    return START_UP_MINUTES + math.ceil(SAFETY * seconds / 60)


def decoding(clips: int, seconds: float, rate: int = PICTURE_RATE) -> Cost:
    """Return the cost of decoding recordings into a 16-bit WAV for each clip."""
    return Cost(seconds / 1500, memory_mb=900, bytes_written=2 * rate * seconds, files=clips)


def pictures(frontend: Frontend, clips: float, bytes_a_pixel: float = PNG_BYTES_A_PIXEL) -> Cost:
    """Return the cost of drawing every view of the clips, into a file each."""
    count = round(clips * frontend.views)
    pixels = count * ROWS * random_view(frontend, 0).width
    size = pixels * bytes_a_pixel + 2048 * count
    return Cost(pixels / 3e8, memory_mb=500 + count // 2000, bytes_written=size, files=count)


def in_store(cost: Cost) -> Cost:
    """Return the cost of the same work when it writes one LMDB, and not a file for each item."""
    return cost._replace(files=3)


def export(frontend: Frontend, clips: int, part: str) -> Cost:
    """Return the cost of exporting one part of a corpus of that many clips, as raw pictures."""
    share = 0.81 if part == "train" else 0.19
    return in_store(pictures(frontend, clips * share, bytes_a_pixel=1))


def export_audio(clips: int, seconds: float) -> Cost:
    """Return the cost of exporting a whole corpus's audio."""
    size = 2 * SPEECH_RATE * seconds
    return Cost(
        1 + size / 5e8, memory_mb=1200 + clips // 500, bytes_written=size, files=30, sharded=False
    )


def embedding(clips: int, seconds: float) -> Cost:
    """Return the cost of embedding clips with whisper-small."""
    heard = seconds + 2 * clips  # each clip's degraded piece adds about 2 s
    is_long = seconds > 5 * clips  # so that only every other token is encoded
    return Cost(
        10 + heard / 2000,
        memory_mb=4000,
        bytes_written=24_000 * clips,
        files=2,
        core_seconds=3 + heard / (70 if is_long else 42),
    )


def predicting(clips: int, views: int) -> Cost:
    """Return the cost of predicting the fifth or so of a corpus's clips that is held out."""
    return Cost(
        10 + clips / 200, memory_mb=6000, core_seconds=3 + clips * views / 1600, sharded=False
    )


def testing(model: Network, frontend: Frontend, clips: int) -> Cost:
    """Return the cost of a model's predictions. Some held-out clips are heard four more times."""
    cost = predicting(clips, frontend.views)
    again = min(MOST_STRESSED, clips // 7)
    if model.embedded_by:
        stress = embedding(clips=0, seconds=24 * again)
    else:
        stress = predicting(20 * again, frontend.views)  # it predicts a fifth of these
    return cost._replace(core_seconds=cost.core_seconds + stress.core_seconds)


def reviewing(clips: int) -> Cost:
    """Return the cost of the review of a corpus of that many clips."""
    seconds = 15 + clips / 5000
    return Cost(seconds, memory_mb=4000 + clips // 150, core_seconds=seconds, sharded=False)


def scoring(count: int, seconds: float) -> Cost:
    """Return the cost of measuring the quality of that much speech against its clean version."""
    dnsmos = 0.3 * max(count, seconds / 9)  # for each window of 9 s
    return Cost(seconds / 40 + dnsmos, memory_mb=1200)


def pairs(count: int, seconds: float) -> Cost:
    """Return the cost of decoding the noisy and the clean side of pairs into a store."""
    return Cost(seconds / 500, memory_mb=1000, bytes_written=4 * SPEECH_RATE * seconds, files=2)


def enhancing(count: int, seconds: float, *, small: bool) -> Cost:
    """Return the cost of enhancing `count` recordings, with the small or the published PHASEN."""
    size = 2 * SPEECH_RATE * seconds
    on_core = 2 + seconds * (0.01 if small else 1)
    return Cost(
        10 + seconds / 50,
        memory_mb=12_000,
        bytes_written=size,
        files=count,
        core_seconds=on_core,
        sharded=False,
    )
