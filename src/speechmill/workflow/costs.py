"""What each stage takes, from the measurements in docs/clusters.md. A network knows its own."""

import math

from speechmill.audio.conditions import MOST_STRESSED
from speechmill.config.models.base import Network
from speechmill.config.sampling import PICTURE_RATE, SPEECH_RATE
from speechmill.config.settings import Frontend
from speechmill.runtime.machine import Cost
from speechmill.spectrogram.picture import ROWS, random_view

# Clusters have slower cores, and far slower disks, than the machine that was measured.
SAFETY, START_UP_MINUTES = 10, 5
PNG_BYTES_A_PIXEL = 0.65


def minutes(seconds: float) -> int:
    """What to ask a cluster for."""
    return START_UP_MINUTES + math.ceil(SAFETY * seconds / 60)


def decoding(clips: int, seconds: float, rate: int = PICTURE_RATE) -> Cost:
    return Cost(seconds / 1500, 900, 2 * rate * seconds, clips)


def pictures(frontend: Frontend, clips: float, bytes_a_pixel: float = PNG_BYTES_A_PIXEL) -> Cost:
    count = round(clips * frontend.views)
    pixels = count * ROWS * random_view(frontend, 0).width
    return Cost(pixels / 3e8, 500 + count // 2000, pixels * bytes_a_pixel + 2048 * count, count)


def in_store(cost: Cost) -> Cost:
    return cost._replace(files=3)


def export(frontend: Frontend, clips: int, part: str) -> Cost:
    return in_store(pictures(frontend, clips * (0.81 if part == "train" else 0.19), 1))


def export_audio(clips: int, seconds: float) -> Cost:
    size = 2 * SPEECH_RATE * seconds
    return Cost(1 + size / 5e8, 1200 + clips // 500, size, 30, sharded=False)


def embedding(clips: int, seconds: float) -> Cost:
    """With whisper-small. Each clip's degraded piece adds about 2 s."""
    heard = seconds + 2 * clips
    return Cost(10 + heard / 2000, 4000, 24_000 * clips, 2, core_seconds=3 + heard / 32)


def predicting(clips: int, views: int) -> Cost:
    """For a corpus of that many clips, of which about a fifth are held out."""
    return Cost(10 + clips / 200, 6000, core_seconds=3 + clips * views / 1600, sharded=False)


def testing(model: Network, frontend: Frontend, clips: int) -> Cost:
    """Return the cost of a model's predictions. Some held-out clips are heard four more times."""
    cost = predicting(clips, frontend.views)
    again = min(MOST_STRESSED, clips // 7)
    heard = embedding(0, 24 * again) if model.pretrained else predicting(20 * again, frontend.views)
    return cost._replace(core_seconds=cost.core_seconds + heard.core_seconds)


def reviewing(clips: int) -> Cost:
    seconds = 15 + clips / 5000
    return Cost(seconds, 4000 + clips // 150, core_seconds=seconds, sharded=False)


def scoring(count: int, seconds: float) -> Cost:
    return Cost(seconds / 40, 700)


def pairs(count: int, seconds: float) -> Cost:
    return Cost(seconds / 500, 1000, 4 * SPEECH_RATE * seconds, 2)


def enhancing(count: int, seconds: float, *, small: bool) -> Cost:
    size, on_core = 2 * SPEECH_RATE * seconds, 2 + seconds * (0.01 if small else 1)
    return Cost(10 + seconds / 50, 12_000, size, count, core_seconds=on_core, sharded=False)
