"""Pictures and sound as data URLs, so that the report is one file."""

import base64
import io

import av
from matplotlib.figure import Figure

from speechmill.audio.resampling import resample
from speechmill.audio.samples import Samples
from speechmill.config.sampling import SPEECH_RATE

LONGEST_SECONDS = 15


def data_url(kind: str, data: bytes) -> str:
    """Return a URL that holds the data itself. `kind` is its media type, such as image/png."""
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def image(figure: Figure) -> str:
    """Return a figure as the data URL of a JPEG."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="jpeg", dpi=120, pil_kwargs={"quality": 85})
    return data_url("image/jpeg", buffer.getvalue())


def sound(samples: Samples, rate: int) -> str:
    """Return the first `LONGEST_SECONDS` of a sound as the data URL of an MP3."""
    samples = resample(samples[: LONGEST_SECONDS * rate], rate, SPEECH_RATE)
    frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
    frame.rate = SPEECH_RATE
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="mp3") as file:
        stream = file.add_stream("mp3", rate=SPEECH_RATE, layout="mono", bit_rate=48_000)
        assert isinstance(stream, av.AudioStream)
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return data_url("audio/mpeg", buffer.getvalue())
