"""Splits the enhancement pairs, and indexes their segments."""

from collections import Counter
from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.config.sampling import SPEECH_RATE
from speechmill.config.settings import PairSplitSettings
from speechmill.corpus.clips import PARTS, Segment, Sound, Utterance
from speechmill.pairs.divide import divide_pairs
from speechmill.pairs.segments import index_segments
from speechmill.pairs.sounds import notes_on
from speechmill.pairs.voices import with_found_speakers
from speechmill.prepare.screen import check_rejected_share
from speechmill.prepare.traits import Timbres
from speechmill.runtime.files import read_listing, read_rows, write_json, write_rows


def main(
    screened: Path,
    timbres: list[Path],
    noises: Path,
    split: PairSplitSettings,
    seed: int,
    max_rejected: float,
    lists: list[Output],
    segments: Output,
    summary: Output,
) -> None:
    """Write each split's pairs to `lists`, the index of their `segments`, and a `summary`.

    `lists` are for training, validation, test and unused pairs.
    """
    rows = read_rows(screened, Utterance)
    usable = [row for row in rows if not row.split]  # these have yet to get a split
    rejected = [row for row in rows if row.split == "rejected"]
    unused = [row for row in rows if row.split == "unused"]
    rejected_noises = [row for row in rows if row.split == "noise"]
    check_rejected_share(rejected, len(usable) + len(rejected), limit=max_rejected)
    notes: list[str] = []
    if split.separate == "speakers":
        usable, notes = with_found_speakers(usable, Timbres.read(timbres), split.val_speakers)
    result = divide_pairs(usable, split, seed=seed)
    result.notes += [*notes, *notes_on(read_listing(noises, Sound))]
    result.parts["unused"] += unused
    long_enough = [row for row in result.parts["unused"] if not 0 < row.samples < split.shortest]
    reasons = Counter(row.reason for row in long_enough)
    result.notes += [f"{count} unused: {reason}" for reason, count in reasons.items()]

    size = round(split.segment_seconds * SPEECH_RATE)
    index = []
    for path, (part, pairs) in zip(lists, result.parts.items(), strict=True):
        write_rows(path, Utterance, (pair._replace(split=part) for pair in pairs))
        if part not in PARTS:  # unused pairs get no segments
            continue
        lengths = [pair.samples for pair in pairs]
        numbers, starts = index_segments(lengths, size=size, shortest=split.shortest)
        for number, start in zip(numbers.tolist(), starts.tolist(), strict=True):
            pair = pairs[number]
            made = {"mixed": int(pair.is_mixed), "has_room": int(bool(pair.rir))}
            index.append(Segment(part, pair.clip, pair.shard, start, pair.additive, **made))
    write_rows(segments, Segment, index)
    altered = sum(not pair.additive for pair in result.parts["train"])
    if altered:
        result.notes.append(
            f"{altered} training pairs differ by more than added noise, such as by an echo, "
            "so they are never remixed"
        )
    counts = {
        "inputs": len(usable) + len(rejected) + len(unused),
        "rejected": len(rejected),
        "rejected_noises": len(rejected_noises),
        "pairs": {part: len(pairs) for part, pairs in result.parts.items()},
        "segments": len(index),
        "left_out": sum(pair.samples < split.shortest for pair in usable),
        "notes": result.notes,
    }
    write_json(summary, counts)


if __name__ == "__main__":
    run(main)
