"""Hears some held-out clips again: shorter, over a telephone line, and in noise."""

from collections import Counter
from collections.abc import Sequence

from speechmill.audio.conditions import MOST_STRESSED, in_condition
from speechmill.audio.samples import Samples
from speechmill.corpus.clips import Clip
from speechmill.corpus.names import folded
from speechmill.inference.listener import Listener, Verdict
from speechmill.runtime.seeds import stable_hash


def clips_to_stress(clips: Sequence[Clip], labels: Sequence[str]) -> list[int]:
    """Return the positions of the clips to hear again, which are all in the model's classes.

    The classes take turns, so each gives as many clips as the others while it has any left.
    """
    known = set(map(folded, labels))
    shuffled = sorted(range(len(clips)), key=lambda at: stable_hash("stress", clips[at].clip))
    taken = Counter[str]()
    turns = {}  # for each position, how many clips of its class came before it
    for at in shuffled:
        label = folded(clips[at].label)
        if label in known:
            turns[at] = taken[label]
            taken[label] += 1
    in_turn = sorted(turns, key=turns.__getitem__)
    return sorted(in_turn[:MOST_STRESSED])


def stressed(
    listener: Listener, samples: Samples, plain: Verdict, conditions: Sequence[str]
) -> list[Verdict]:
    """Return a clip's verdict in each condition. `plain` is the verdict on the unchanged clip."""
    frontend = listener.frontend
    heard = samples[: frontend.clip_samples]
    verdicts = []
    for name in conditions:
        changed = in_condition(heard, frontend.rate, name)
        is_unchanged = len(changed) == len(heard) and (changed == heard).all()
        verdicts.append(plain if is_unchanged else listener.predict(changed))
    return verdicts
