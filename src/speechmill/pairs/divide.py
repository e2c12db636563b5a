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
    parts: dict[str, list[Utterance]] = field(
        default_factory=lambda: {part: [] for part in (*PARTS, "unused")}
    )
    notes: list[str] = field(default_factory=list)


def divide_pairs(
    pairs: Sequence[Utterance], settings: PairSplitSettings, *, seed: int
) -> PairSplit:
    by_speaker, val_speakers = settings.separate == "speakers", settings.val_speakers
    split = PairSplit()
    others = list(pairs)
    for side in ("test", "val"):
        if side == "val":
            others = _long_enough(others, settings.shortest, split)
        split.parts[side] = [pair for pair in others if pair.given_split == side]
        others = [pair for pair in others if pair.given_split != side]
        others = _apart_from(side, others, split, by_speaker)
    if len(split.parts["test"]) == len(pairs):
        return split

    speakers = [pair.speaker * by_speaker or pair.clip for pair in others]
    groups = connect(
        (pair.speech_hash, ("speaker", speaker))
        for pair, speaker in zip(others, speakers, strict=True)
    )
    if len(set(groups)) < 2 or not any(pair.speaker for pair in others):
        groups = connect([pair.speech_hash] for pair in others)
        if not split.parts["val"]:
            split.notes.append(
                "with one speaker or none named, utterances are held out for validation"
            )
    members = list(zip(groups, others, strict=True))
    if val_speakers or split.parts["val"]:
        held = {group for group, pair in members if pair.speaker in val_speakers}
    else:
        names = {group: pair.speaker + pair.clip for group, pair in reversed(members)}
        ranked = sorted(names, key=lambda group: stable_hash(seed, "val", names[group]))
        held = set(ranked[: max(1, round(VAL_SHARE * len(ranked)))])
    for group, pair in members:
        split.parts["val" if group in held else "train"].append(pair)
    if not (split.parts["train"] and split.parts["val"]):
        raise SpeechmillError(
            f"enhancement: {len(others)} training pairs are long enough and not in a held-out set, "
            "which leaves training or validation empty; add pairs, lower "
            "enhancement.min_seconds or change enhancement.val_speakers"
        )
    return split


def _long_enough(pairs: list[Utterance], shortest: int, split: PairSplit) -> list[Utterance]:
    reason = "shorter than enhancement.min_seconds"
    split.parts["unused"] += [p._replace(reason=reason) for p in pairs if p.samples < shortest]
    return [pair for pair in pairs if pair.samples >= shortest]


def _apart_from(
    side: str, pairs: list[Utterance], split: PairSplit, by_speaker: bool
) -> list[Utterance]:
    """The pairs that share neither speech nor a speaker with a side that is held out."""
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
