"""Windows of one length over a stream of any length. An ONNX model takes the same ones."""

from collections.abc import Iterable, Iterator

from speechmill.audio.samples import Samples, Tape
from speechmill.config.sampling import longest_whole
from speechmill.runtime.errors import UnusableAudio


def windows(
    blocks: Iterable[Samples], rate: int, seconds: float, hop: float
) -> Iterator[tuple[float, Samples]]:
    """Each window's end in seconds, and its samples.

    The last ends where the stream does, unless only a codec's padding would be left for it.
    """
    length, step, longest = (round(own * rate) for own in (seconds, hop, longest_whole(seconds)))
    tape, position = Tape(blocks), 0
    while len(ahead := tape.peek(max(length + step, longest + 1))) > longest:
        yield (position + length) / rate, ahead[:length]
        position += len(tape.read(min(step, len(ahead) - length)))
    if not len(ahead):
        raise UnusableAudio("empty: no samples")
    yield (position + len(ahead)) / rate, ahead[:length]
