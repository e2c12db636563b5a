"""Live audio, from blocks of samples and from a pipe that stays open."""

import io
import json
import subprocess
import sys
from itertools import groupby

import numpy as np
import pytest
from helpers import HIGH, LABELS, LOW, ffmpeg, needs, save, spoken, with_trained

from speechmill.inference.identifier import Identifier
from speechmill.runtime.errors import SpeechmillError

pytestmark = with_trained


def call(rate=16_000):
    return np.concatenate([spoken(LOW, 6, 12, rate), spoken(HIGH, 6, 12, rate)])


def turns(spans):
    return [language for language, _ in groupby(span.language for span in spans)]


@pytest.mark.parametrize(("rate", "scale"), [(16_000, 1), (44_100, 1 / 32768)])
def test_a_change_is_announced_within_five_seconds(trained, rate, scale):
    samples, given = call(rate) * scale, 0

    def blocks():
        nonlocal given
        for block in np.array_split(samples, 1200):
            given += len(block) / rate
            yield block

    identifier = Identifier(trained)
    told = [(span, given) for span in identifier.stream(blocks(), rate)]
    spans = [span for span, _ in told]
    assert turns(spans) == LABELS and spans[-1].end == pytest.approx(24, abs=0.01)
    assert told[0][1] < 5 and 12 < min(at for span, at in told if span.language == LABELS[1]) < 17
    assert list(identifier.stream(samples, rate)) == spans
    assert list(identifier.stream([samples[:, None]], float(rate))) == spans


def test_what_is_no_stream_of_samples_is_named(trained):
    identifier = Identifier(trained)
    for blocks, rate, message in [
        ([call()], None, "the rate"),
        ([np.zeros((10, 2))], 8000, "mono"),
        ([bytearray(b"ab")], 8000, "frombuffer"),
        ([call().astype(float)], 8000, "floats from -1 to 1"),
        ([np.full(9, np.nan)], 8000, "NaN"),
        (io.StringIO("x"), None, "binary mode"),
    ]:
        with pytest.raises(SpeechmillError, match=message):
            list(identifier.stream(blocks, rate))
    for nothing, problem in [([], "empty"), (io.BytesIO(), "empty"), (io.BytesIO(b"no"), "undec")]:
        [span] = identifier.stream(nothing, 8000)
        assert span.problem.startswith(problem)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ConnectionError])
def test_what_interrupts_the_reading_is_raised(trained, tmp_path, failure):
    class Breaking(io.BytesIO):
        def read1(self, size):
            if self.tell() > 300_000:
                raise failure
            return super().read1(size)

    with pytest.raises(failure):
        list(Identifier(trained).stream(Breaking(save(tmp_path / "a.wav", call()).read_bytes())))


@needs("ffmpeg")
@pytest.mark.parametrize("suffix", ["flac", "m4a", "mp3", "ogg"])
def test_a_file_object_in_any_format_is_a_stream(trained, tmp_path, suffix):
    ffmpeg("-i", save(tmp_path / "call.wav", call()), tmp_path / f"call.{suffix}")
    with (tmp_path / f"call.{suffix}").open("rb") as file:
        assert turns(Identifier(trained).stream(file)) == LABELS


def test_the_command_prints_while_the_pipe_is_open(trained, tmp_path):
    wav = save(tmp_path / "call.wav", call()).read_bytes()
    command = ["timeout", "60", sys.executable, "-m", "speechmill", "identify", trained, "-"]
    options = ["--timeline", "--format", "jsonl"]
    with subprocess.Popen(command + options, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as live:
        live.stdin.write(wav[: 17 * 32_000])  # up to five seconds after the change
        live.stdin.flush()
        spans = [json.loads(live.stdout.readline()) for _ in range(3)]
        assert [span["language"] for span in spans] == [LABELS[0], *LABELS]
        rest = live.communicate(wav[17 * 32_000 :])[0]
    assert live.returncode == 0 and json.loads(rest.splitlines()[-1])["end"] == 24
