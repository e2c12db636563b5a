"""Holds validation speakers out of an enhancement corpus's training pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from speechmill.corpus.groups import connect
from speechmill.corpus.recording import Pair
from speechmill.corpus.screen import Receipts
from speechmill.errors import SpeechmillError, first_few
from speechmill.layout import PARTS
from speechmill.seeds import stable_hash

VAL_SHARE = 2 / 28  # as is usual for VoiceBank-DEMAND


@dataclass
class PairSplit:
    parts: dict[str, list[Pair]] = field(
        default_factory=lambda: {part: [] for part in (*PARTS, "unused")}
    )
    reasons: dict[str, str] = field(default_factory=dict)  # why each unused pair is
    notes: list[str] = field(default_factory=list)


def divide_pairs(
    pairs: Sequence[Pair],
    receipts: Receipts,
    *,
    shortest: int,
    val_speakers: Sequence[str],
    seed: int,
) -> PairSplit:
    split = PairSplit()
    sound = {pair.name: receipts[pair.name]["sound"] for pair in pairs}
    split.parts["test"] = [pair for pair in pairs if pair.test]
    test_sounds = {sound[pair.name] for pair in split.parts["test"]}
    test_speakers = {pair.speaker for pair in split.parts["test"]} - {""}
    others = [pair for pair in pairs if not pair.test]
    # When every name starts alike, that start may be a word such as "clean" and not a speaker.
    if shared := {pair.speaker for pair in others} <= test_speakers and bool(others):
        split.notes.append(
            f"every training speaker is also in the test set: {first_few(sorted(test_speakers))}"
        )
    pool = []
    for pair in others:
        if sound[pair.name] in test_sounds:
            split.reasons[pair.name] = "its clean audio is also in the test set"
        elif pair.speaker in test_speakers and not shared:
            split.reasons[pair.name] = "its speaker is also in the test set"
        elif receipts[pair.name]["samples"] < shortest:
            split.reasons[pair.name] = "shorter than enhancement.min_seconds"
        else:
            pool.append(pair)
    split.parts["unused"] = [pair for pair in others if pair.name in split.reasons]
    if not others:
        return split

    groups = connect((sound[p.name], ("speaker", p.speaker or p.name)) for p in pool)
    if len(set(groups)) < 2 or not any(pair.speaker for pair in pool):
        groups = connect([sound[pair.name]] for pair in pool)
        split.notes.append("with one speaker, utterances are held out for validation, not speakers")
    if val_speakers:
        held = {group for group, p in zip(groups, pool, strict=True) if p.speaker in val_speakers}
    else:
        names = {g: p.speaker + p.name for g, p in reversed(list(zip(groups, pool, strict=True)))}
        ranked = sorted(names, key=lambda group: stable_hash(seed, "val", names[group]))
        held = set(ranked[: max(1, round(VAL_SHARE * len(ranked)))])
    for group, pair in zip(groups, pool, strict=True):
        split.parts["val" if group in held else "train"].append(pair)
    if not (split.parts["train"] and split.parts["val"]):
        raise SpeechmillError(
            f"enhancement: {len(pool)} of {len(others)} training pairs are long enough and not in "
            "the test set, which leaves training or validation empty; add pairs, lower "
            "enhancement.min_seconds or change enhancement.val_speakers"
        )
    return split
