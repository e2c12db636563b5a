"""The clips that someone should listen to, worst first."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from speechmill.corpus.clips import Clip, Copy
from speechmill.corpus.sides import HELD_OUT
from speechmill.evaluation.suspects import Suspect, Vectors, find_suspects

PROBLEMS = ("wrong label", "not speech", "duplicate")
DUPLICATE = 0.6  # of a clip, that another holds too


def review(
    clips: Sequence[Clip],
    copies: Sequence[Copy],
    embedding: Callable[[Clip], Vectors],
    non_speech: Vectors,
) -> list[Suspect]:
    """A clip has one row at most."""
    suspects = find_suspects(clips, embedding, non_speech)
    listed = {suspect.clip for suspect in suspects}
    suspects += _duplicates(
        [clip for clip in clips if clip.sound_hash and clip.clip not in listed], copies
    )
    return sorted(suspects, key=lambda s: (s.problem == "duplicate", -s.score, s.clip))


def _duplicates(clips: Sequence[Clip], copies: Sequence[Copy]) -> Iterator[Suspect]:
    """All but the best of each set, so that to exclude them all loses no speech."""
    shared: dict[str, dict[str, float]] = defaultdict(dict)
    for copy in copies:
        shared[copy.clip][copy.other] = shared[copy.other][copy.clip] = copy.seconds
    kept: set[str] = set()
    sounds: dict[str, str] = {}
    for clip in sorted(
        clips, key=lambda c: (-HELD_OUT[c.given_split], c.split == "unused", -c.seconds, c.clip)
    ):
        others = [(s / clip.seconds, name) for name, s in shared[clip.clip].items() if name in kept]
        if clip.sound_hash in sounds:
            others = [(1, sounds[clip.sound_hash])]
        share, other = max(others, default=(0, ""))
        if share >= DUPLICATE:
            yield Suspect.of(clip, "duplicate", min(1, share), of=other)
        else:
            kept.add(sounds.setdefault(clip.sound_hash, clip.clip))
