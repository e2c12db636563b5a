"""Windows of one length over a stream of any length. An ONNX model takes the same ones."""

from collections.abc import Iterable, Iterator

from speechmill.audio.samples import Samples, Tape
from speechmill.config.sampling import longest_whole
from speechmill.runtime.errors import UnusableAudio


def windows(
    blocks: Iterable[Samples], rate: int, seconds: float, hop: float
) -> Iterator[tuple[float, Samples]]:
    """Yield each window's end in seconds, and its samples.

    Windows are `seconds` long, and start `hop` seconds apart. The last ends where the stream does,
    unless only a codec's padding would be left for it.
    """
    length = round(seconds * rate)
    step = round(hop * rate)
    longest = round(longest_whole(seconds) * rate)  # a window and a codec's padding
    tape = Tape(blocks)
    position = 0
    ahead = tape.peek(longest + 1)  # no more, or a live stream's windows would come late
    while len(ahead) > longest:
        yield (position + length) / rate, ahead[:length]
        advance = len(tape.peek(length + step)) - length  # less than a step, near the end
        position += len(tape.read(advance))
        ahead = tape.peek(longest + 1)
    if not len(ahead):
        raise UnusableAudio("empty: no samples")
    yield (position + len(ahead)) / rate, ahead[:length]
