"""Lists the clips that someone should listen to: wrong labels, no speech, and duplicates."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from speechmill.corpus.clips import Clip, Copy
from speechmill.corpus.sides import HELD_OUT
from speechmill.evaluation.opinions import Opinion, contradicted
from speechmill.evaluation.suspects import Suspect, Vectors, find_suspects

PROBLEMS = ("wrong label", "not speech", "duplicate")
DUPLICATE = 0.6  # a clip is a duplicate if another holds at least this share of it


def review(
    clips: Sequence[Clip],
    copies: Sequence[Copy],
    embedding: Callable[[Clip], Vectors],
    non_speech: Vectors,
    opinions: Iterable[Opinion] = (),
) -> list[Suspect]:
    """Return the suspect clips, worst first and duplicates last. A clip has one row at most.

    `embedding` gives a clip's embedding, and `non_speech` has the embeddings of made-up sounds.
    """
    suspects = find_suspects(clips, embedding, non_speech)
    listed = {suspect.clip for suspect in suspects}
    suspects += contradicted([clip for clip in clips if clip.clip not in listed], opinions)
    listed = {suspect.clip for suspect in suspects}
    unlisted = [clip for clip in clips if clip.sound_hash and clip.clip not in listed]
    suspects += _duplicates(unlisted, copies)
    return sorted(suspects, key=_listing_order)


def _listing_order(suspect: Suspect) -> tuple[bool, float, str]:
    return suspect.problem == "duplicate", -suspect.score, suspect.clip


def _duplicates(clips: Sequence[Clip], copies: Sequence[Copy]) -> Iterator[Suspect]:
    """Yield all but the best of each set of copies, so that to exclude them all loses no speech."""
    shared_seconds: dict[str, dict[str, float]] = defaultdict(dict)
    for copy in copies:
        shared_seconds[copy.clip][copy.other] = copy.seconds
        shared_seconds[copy.other][copy.clip] = copy.seconds
    kept: set[str] = set()
    kept_by_sound: dict[str, str] = {}
    for clip in sorted(clips, key=_best_first):
        # Each kept clip that holds some of this one, after the share that it holds.
        holders = [
            (seconds / clip.seconds, name)
            for name, seconds in shared_seconds[clip.clip].items()
            if name in kept
        ]
        if clip.sound_hash in kept_by_sound:
            holders = [(1, kept_by_sound[clip.sound_hash])]
        share, holder = max(holders, default=(0, ""))
        if share >= DUPLICATE:
            yield Suspect.of(clip, "duplicate", min(1, share), of=holder)
        else:
            kept.add(clip.clip)
            kept_by_sound[clip.sound_hash] = clip.clip


def _best_first(clip: Clip) -> tuple[int, bool, float, str]:
    """Return a sort key: first the clips that the corpus holds out, then used, then long ones."""
    return -HELD_OUT[clip.given_split], clip.split == "unused", -clip.seconds, clip.clip
