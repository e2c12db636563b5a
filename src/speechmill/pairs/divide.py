"""Holds validation speakers out of an enhancement corpus's training pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from speechmill.config.settings import PairSplitSettings
from speechmill.corpus.clips import PARTS, Utterance
from speechmill.corpus.questions import ask
from speechmill.prepare.connected import connect
from speechmill.runtime.errors import SpeechmillError, first_few
from speechmill.runtime.seeds import stable_hash

VAL_SHARE = 2 / 28  # as is usual for VoiceBank-DEMAND


@dataclass
class PairSplit:
    """The pairs of train, val, test and unused, with notes for the user."""

    parts: dict[str, list[Utterance]] = field(
        default_factory=lambda: {part: [] for part in (*PARTS, "unused")}
    )
    notes: list[str] = field(default_factory=list)


def divide_pairs(
    pairs: Sequence[Utterance], settings: PairSplitSettings, *, seed: int
) -> PairSplit:
    """Divide pairs into training, validation and test sets, keeping those that the corpus gives.

    A pair is unused if it shares speech with a held-out set, or a speaker where those are to be
    separate. So is one that is too short, unless it is a test pair.
    """
    by_speaker = settings.separate == "speakers"
    split = PairSplit()
    others = _take_given("test", pairs, split, by_speaker)
    others = _long_enough(others, settings.shortest, split)
    others = _take_given("val", others, split, by_speaker)
    if len(split.parts["test"]) == len(pairs):
        return split

    # If some pairs were recorded, validation takes only those, since the model is meant for such.
    mixed = [pair for pair in others if pair.is_mixed and pair.speaker not in settings.val_speakers]
    recorded = [pair for pair in others if not pair.is_mixed]
    only_training = mixed if len(recorded) > 1 else []
    set_apart = set(only_training)
    others = [pair for pair in others if pair not in set_apart]
    groups = _groups(others, split, by_speaker)
    members = list(zip(groups, others, strict=True))
    if settings.val_speakers or split.parts["val"]:
        held_out = {group for group, pair in members if pair.speaker in settings.val_speakers}
    else:
        held_out = _drawn_for_validation(members, seed)
    for group, pair in members:
        split.parts["val" if group in held_out else "train"].append(pair)
    split.parts["train"] += _apart_from("val", only_training, split, by_speaker)
    if not (split.parts["train"] and split.parts["val"]):
        raise SpeechmillError(
            f"enhancement: {len(others)} training pairs are long enough and not in a held-out set, "
            "which leaves training or validation empty; add pairs, lower "
            "enhancement.min_seconds or change enhancement.val_speakers"
        )
    return split


def _take_given(
    side: str, pairs: Sequence[Utterance], split: PairSplit, by_speaker: bool
) -> list[Utterance]:
    """Put the pairs that the corpus gives to `side` there, and return the usable others."""
    split.parts[side] = [pair for pair in pairs if pair.given_split == side]
    others = [pair for pair in pairs if pair.given_split != side]
    return _apart_from(side, others, split, by_speaker)


def _groups(pairs: list[Utterance], split: PairSplit, by_speaker: bool) -> list[int]:
    """Return a group number for each pair. A group's pairs must lie on the same side.

    Clean audio ties pairs together. So do speakers, unless that would leave only one group.
    """
    # A pair whose speaker is unknown or does not count is its own speaker.
    speakers = [pair.speaker if by_speaker and pair.speaker else pair.clip for pair in pairs]
    groups = connect(
        (pair.speech_hash, ("speaker", speaker))
        for pair, speaker in zip(pairs, speakers, strict=True)
    )
    if len(set(groups)) < 2 or not any(pair.speaker for pair in pairs):
        groups = connect([pair.speech_hash] for pair in pairs)
        if not split.parts["val"]:
            split.notes.append(
                "with one speaker or none named, utterances are held out for validation"
            )
    return groups


def _drawn_for_validation(members: list[tuple[int, Utterance]], seed: int) -> set[int]:
    """Return `VAL_SHARE` of the groups, and at least one, given each pair with its group."""
    # Going backwards leaves each group named after its first pair.
    names = {group: pair.speaker + pair.clip for group, pair in reversed(members)}
    ranked = sorted(names, key=lambda group: stable_hash(seed, "val", names[group]))
    count = max(1, round(VAL_SHARE * len(ranked)))
    return set(ranked[:count])


def _long_enough(pairs: list[Utterance], shortest: int, split: PairSplit) -> list[Utterance]:
    """Return the pairs of at least `shortest` samples, and put the rest among the unused."""
    reason = "shorter than enhancement.min_seconds"
    too_short = [pair for pair in pairs if pair.samples < shortest]
    split.parts["unused"] += [pair._replace(reason=reason) for pair in too_short]
    return [pair for pair in pairs if pair.samples >= shortest]


def _apart_from(
    side: str, pairs: list[Utterance], split: PairSplit, by_speaker: bool
) -> list[Utterance]:
    """Return the pairs that share neither speech nor a speaker with a side that is held out.

    The rest are put among the unused. Speakers count only with `by_speaker`.
    """
    sounds = {pair.speech_hash for pair in split.parts[side]}
    speakers = {pair.speaker for pair in split.parts[side] if pair.speaker and by_speaker}
    if pairs and all(pair.speaker in speakers for pair in pairs):
        names = first_few(sorted({pair.speaker for pair in pairs}))
        raise ask(
            f"enhancement: every training speaker ({names}) is also in the {side} set, so nothing "
            "is left to train on, unless those are no speakers or may be shared",
            {"enhancement.separate": "recordings"},
        )
    kept = []
    for pair in pairs:
        if pair.speech_hash in sounds or pair.speaker in speakers:
            shared = "clean audio" if pair.speech_hash in sounds else "speaker"
            reason = f"its {shared} is also in the {side} set"
            split.parts["unused"].append(pair._replace(reason=reason))
        else:
            kept.append(pair)
    return kept
