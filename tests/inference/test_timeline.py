"""The smoothing of verdicts into runs, on made-up verdicts."""

import tracemalloc
from itertools import count, groupby, islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechmill.inference.listener import Verdict
from speechmill.inference.narrowing import narrowed, positions_of
from speechmill.inference.tally import Tally
from speechmill.inference.timeline import (
    LIVE,
    NO_SPEECH,
    RECORDED,
    UNKNOWN,
    Heard,
    heard_sparingly,
    runs,
)
from speechmill.runtime.errors import SpeechmillError

STATES = [0, 1, 2, UNKNOWN, NO_SPEECH]


def verdict_of(state):
    if state == NO_SPEECH:
        return None
    return Verdict(np.full(3, 1 / 3), 0.3) if state == UNKNOWN else Verdict(np.eye(3)[state], 1.0)


def heard_in(states, pace):
    return (Heard(pace.window + at * pace.hop, verdict_of(own)) for at, own in enumerate(states))


@given(
    st.lists(st.sampled_from(STATES), min_size=1, max_size=80), st.sampled_from([LIVE, RECORDED])
)
def test_runs_cover_the_recording_whatever_is_heard(states, pace):
    found = list(runs(heard_in(states, pace), 3, 0.5, pace))
    assert [run.start for run in found] == [0, *(run.end for run in found[:-1])]
    assert found[-1].end == pytest.approx(pace.window + (len(states) - 1) * pace.hop)
    assert all(run.end > run.start for run in found)
    assert all(run.tally.has_speech for run in found if run.state >= 0)


@given(st.permutations(STATES), st.integers(8, 50), st.sampled_from([LIVE, RECORDED]))
def test_long_turns_are_found_and_one_odd_window_is_not(order, length, pace):
    states = [state for state in order for _ in range(length)]
    states[length * order.index(0) + length // 2] = 1
    found = list(runs(heard_in(states, pace), 3, 0.5, pace))
    assert [state for state, _ in groupby(run.state for run in found)] == order


def test_a_live_change_is_announced_two_windows_after_it_shows():
    windows = heard_in([0] * 30 + [1] * 30, LIVE)
    read = []
    live = runs((read.append(window) or window for window in windows), 3, 0.5, LIVE)
    assert [(run.state, len(read)) for run in live] == [(0, 2), (0, 32), (1, 32), (1, 60)]


def test_a_change_that_no_two_windows_are_sure_of_is_announced_all_the_same():
    verdicts = [verdict_of(0)] * 10 + [Verdict(np.eye(3)[1], sure) for sure in [1, 0.4] * 100]
    read = []
    heard = (read.append(at) or Heard(3 + at, own) for at, own in enumerate(verdicts))
    told = [(run.state, len(read)) for run in runs(heard, 3, 0.5, LIVE)]
    assert told == [(0, 2), (0, 31), (1, 31), (1, 210)]


def test_an_endless_stream_takes_constant_memory():
    live = runs(heard_in((at // 500 % 2 for at in count()), LIVE), 3, 0.5, LIVE)
    tracemalloc.start()
    held = [tracemalloc.get_traced_memory()[0] for _ in islice(live, 9)]
    tracemalloc.stop()
    assert held[8] - held[2] < 20_000


def test_windows_in_between_are_heard_only_at_a_change():
    asked = []

    def hear(end, state):
        asked.append(end)
        return Heard(end, verdict_of(state))

    states = [0] * 8 + [1] * 6
    heard = list(heard_sparingly(enumerate(states), hear))
    assert [(end, own.probabilities.argmax()) for end, own in heard] == list(enumerate(states))
    assert sorted(asked) == [0, 3, 6, 7, 8, 9, 12, 13]


def test_a_tally_weighs_speech_by_its_sound_and_leaves_out_the_rest():
    noise = Verdict(np.array([0.0, 1.0]), 1.0, is_speech=False)
    first, second = (
        Verdict(np.array([0.9, 0.1]), 0.9),
        Verdict(np.array([0.3, 0.7]), 0.7, True, 0.5),
    )
    tally = sum(map(Tally.of, [None, noise, first, noise, second]), Tally())
    assert tally.probabilities == pytest.approx([0.7, 0.3])
    assert (tally.confidence, tally.confidence_in_likeliest) == pytest.approx((2.5 / 3, 0.7))


def test_narrowing_settles_a_doubt_but_gives_no_name_to_a_language_that_was_left_out():
    labels = ["Afrikaans", "de", "Dutch"]
    chosen = positions_of("nl, German", labels)
    assert chosen == positions_of(["DE", "dutch"], labels) == [1, 2]
    settled = narrowed(Verdict(np.array([0.6, 0.0, 0.4]), 0.6), chosen)
    assert settled.probabilities == pytest.approx([0, 1]) and settled.confidence > 0.9
    assert narrowed(Verdict(np.array([0.97, 0.025, 0.005]), 0.97), chosen).confidence < 0.35
    for wrong, message in [("fr", "has no fr; it has Afrikaans"), (" ,", "at least one")]:
        with pytest.raises(SpeechmillError, match=message):
            positions_of(wrong, labels)
