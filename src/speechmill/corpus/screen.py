"""Joins what the corpus lists with what decoding found: usable clips, and reasons for the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from speechmill.corpus.clips import Clip, Utterance, shard_name
from speechmill.corpus.recording import Pair, Recording
from speechmill.errors import SpeechmillError, first_few


def screen(recordings: Iterable[Recording], reports: Iterable[Sequence[Clip]]) -> list[Clip]:
    """A row for each clip, and for each recording that gave none. Each shard has a report."""
    decoded: dict[str, list[Clip]] = defaultdict(list)
    shards: dict[str, str] = {}
    for number, report in enumerate(reports):
        for clip in report:
            decoded[clip.recording].append(clip)
        shards |= dict.fromkeys((clip.recording for clip in report), shard_name(number))
    rows = [(row, [] if row.unused or row.rejected else decoded[row.name]) for row in recordings]
    labelled: dict[str, dict[str, str]] = defaultdict(dict)
    for row, clips in rows:
        for clip in clips if row.label else []:
            labelled[clip.sound_hash].setdefault(row.label, row.file)

    result = []
    for row, clips in rows:
        faults = [clip.reason for clip in clips if clip.reason] or [
            f"the same audio is labelled {label} in {file}"
            for clip in clips
            for label, file in labelled.get(clip.sound_hash, {}).items()
            if row.label and label != row.label
        ]
        if reason := row.unused or row.rejected or min(faults, default=""):
            split = "unused" if row.unused else "rejected"
            clips = [Clip(row.name, row.file, split=split, reason=reason, recording=row.name)]
        shard = "" if reason else shards[row.name]
        result += [
            clip._replace(label=row.label, speaker=row.speaker, given_split=row.split, shard=shard)
            for clip in clips
        ]
    return result


def screen_pairs(pairs: Iterable[Pair], reports: Iterable[Iterable[Utterance]]) -> list[Utterance]:
    """A row for each pair, and then one for each noise that cannot be used."""
    found = [
        row._replace(shard=shard_name(number))
        for number, report in enumerate(reports)
        for row in report
    ]
    decoded = {row.clip: row for row in found if row.split != "noise"}
    return [
        Utterance(pair.name, pair.noisy or pair.clean, split="rejected", reason=pair.rejected)
        if pair.rejected
        else decoded[pair.name]._replace(speaker=pair.speaker, given_split=pair.split)
        for pair in pairs
    ] + [row for row in found if row.split == "noise"]


def check_rejected_share(
    rejected: Sequence[Clip] | Sequence[Utterance], tried: int, *, limit: float
) -> None:
    """Stop when so many inputs failed that the corpus or the config is likely at fault."""
    if len(rejected) > limit * tried:
        causes = Counter(row.reason.partition(":")[0] for row in rejected)
        common = first_few((f"{cause} ({count})" for cause, count in causes.most_common()), 3)
        raise SpeechmillError(
            f"{len(rejected)} of {tried} inputs were rejected, more than max_rejected: {limit}. "
            f"Causes: {common}; for example {rejected[0].file}. All are in rejected.csv"
        )
