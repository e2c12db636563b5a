"""Gives each clip its split, and writes the manifest and a list for each split."""

from collections import Counter
from pathlib import Path

from speechmill.workflow.script import Output, log, run

from speechmill.config.settings import SplitSettings
from speechmill.corpus.clips import PARTS, Clip, hash_of_side
from speechmill.prepare.clues import Clues
from speechmill.prepare.screen import check_rejected_share
from speechmill.prepare.traits import Timbres
from speechmill.runtime.files import read_rows, write_csv, write_json, write_lines, write_rows
from speechmill.split.notices import set_aside_notice
from speechmill.split.sides import Split
from speechmill.split.small_classes import divide_classes

COLUMNS = ["clip", "file", "label", "speaker", "shard", "seconds"]


def main(
    screened: Path,
    traits: list[Path],
    clues: Path,
    split: SplitSettings,
    min_clips: int | str,
    seed: int,
    max_rejected: float,
    clips: Output,
    lists: list[Output],
    labels: Output,
    summary: Output,
) -> None:
    """Write the manifest to `clips`, each split's clips to `lists`, the `labels` and a `summary`.

    `lists` are for training, validation, test and unused clips.
    """
    rows = read_rows(screened, Clip)
    usable = [row for row in rows if not row.split]  # these have yet to get a split
    left_out = [row for row in rows if row.split == "unused"]
    rejected = [row for row in rows if row.split == "rejected"]
    # Only a row that was decoded has a `sound_hash`.
    unwanted = [row for row in left_out if not row.sound_hash]
    tried = len({row.recording for row in rows if row.sound_hash}) + len(rejected)
    check_rejected_share(rejected, tried, limit=max_rejected)
    result = divide_classes(
        usable, split, min_clips, seed=seed, timbres=Timbres.read(traits), clues=Clues.read(clues)
    )
    result.unused += [row for row in left_out if row.sound_hash]
    classes = result.labels
    if result.set_aside:
        log.warning(f"speechmill: set aside: {set_aside_notice(result.set_aside)}")

    parts = {
        part: sorted(clip._replace(split=part) for clip in getattr(result, part))
        for part in (*PARTS, "unused")
    }
    write_rows(clips, Clip, sorted(clip for members in parts.values() for clip in members))
    parts["unused"] = sorted(parts["unused"] + unwanted)
    for path, (part, members) in zip(lists, parts.items(), strict=True):
        columns = [*COLUMNS, "reason"] if part == "unused" else COLUMNS
        write_csv(path, columns, ([getattr(clip, name) for name in columns] for clip in members))
    write_lines(labels, classes)

    used = len({clip.recording for part in PARTS for clip in parts[part]})
    emptied = {row.label for row in rejected if row.given_split != "test"}
    known_labels = {"", *classes}  # "" is that of a clip without a label
    counts = {
        "inputs": tried + len(unwanted),
        "used": used,
        "unused": tried + len(unwanted) - used - len(rejected),
        "rejected": len(rejected),
        "classes": len(classes),
        "clips": {part: len(members) for part, members in parts.items()},
        "hashes": {part: hash_of_side(parts[part], part) for part in PARTS},
        "unused_because": dict(sorted(Counter(clip.reason for clip in parts["unused"]).items())),
        "topped_up": result.topped_up,
        "untested": result.untested,
        "one_source": result.one_source,
        "named_voices": named_voices_summary(result),
        "set_aside": result.set_aside,
        "unknown_test_labels": sorted({row.label for row in parts["test"]} - known_labels),
        "emptied_classes": sorted(emptied - {*known_labels, *result.set_aside}),
    }
    write_json(summary, counts)


def named_voices_summary(split: Split) -> dict[str, object] | None:
    """Say what names the speakers, and how many held-out clips share one with training."""
    speakers = split.voices.speakers
    if not speakers:
        return None
    training = {speakers[clip.clip] for clip in split.train if clip.clip in speakers}
    return {
        "part": str(split.voices.parts[-1]),
        "speakers": len(set(speakers.values())),
        "shared": {
            side: sum(speakers.get(clip.clip) in training for clip in clips)
            for side, clips in (("val", split.val), ("test", split.test))
        },
    }


if __name__ == "__main__":
    run(main)
