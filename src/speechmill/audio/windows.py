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
    look_ahead = max(length + step, longest + 1)
    tape = Tape(blocks)
    position = 0
    ahead = tape.peek(look_ahead)
    while len(ahead) > longest:
        yield (position + length) / rate, ahead[:length]
        position += len(tape.read(min(step, len(ahead) - length)))
        ahead = tape.peek(look_ahead)
    if not len(ahead):
        raise UnusableAudio("empty: no samples")
    yield (position + len(ahead)) / rate, ahead[:length]
