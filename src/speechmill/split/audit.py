"""What each class is made of, and whether something other than language tells classes apart."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean, median
from typing import Any

from speechmill.corpus.clips import Clip
from speechmill.runtime.errors import first_few

Classes = dict[str, list[Clip]]
HEARD_HZ = 11_025  # no network sees above this
MOST = 0.8

# For each measure: how to show it, and when a low value is far from a high one.
MEASURES: dict[str, tuple[str, Callable[[float, float], bool]]] = {
    "bandwidth_hz": ("bandwidth {:.0f} Hz", lambda low, high: min(high, HEARD_HZ) > 1.3 * low),
    "source_rate": ("recorded at {:.0f} Hz", lambda low, high: min(high, 2 * HEARD_HZ) > low),
    "level_db": ("level {:.0f} dBFS", lambda low, high: high - low > 12),
    "seconds": ("length {:.1f} s", lambda low, high: high > 2 * low),
    "clipped": ("{:.1%} of samples clipped", lambda low, high: high - low > 0.005),
}


def audit(rows: Sequence[Clip]) -> dict[str, Any]:
    """For screened rows, before the split."""
    rows = [row for row in rows if row.given_split != "test" and row.label]
    classes: Classes = defaultdict(list)
    for row in rows:
        if not row.split:
            classes[row.label].append(row)
    rejects = Counter(row.label for row in rows if row.split == "rejected")
    return {
        "classes": [
            _describe(label, classes.get(label, []), rejects[label])
            for label in sorted({*classes, *rejects})
        ],
        "shortcuts": [*_measured_shortcuts(classes), *_codec_shortcut(classes)],
    }


def _describe(label: str, clips: list[Clip], rejects: int) -> dict[str, Any]:
    def typical(measure: str) -> int | None:
        return round(median(getattr(clip, measure) for clip in clips)) if clips else None

    return {
        "label": label,
        "clips": len(clips),
        "hours": round(sum(clip.seconds for clip in clips) / 3600, 4),
        "speakers": len({clip.speaker for clip in clips} - {""}) or None,
        "rejected": rejects,
        "clipping": sum(clip.clipped > 0.001 for clip in clips),
        "damaged": sum(clip.bad_packets > 0 for clip in clips),
        "bandwidth_hz": typical("bandwidth_hz"),
        "source_rate": typical("source_rate"),
        "level_db": typical("level_db"),
    }


def _measured_shortcuts(classes: Classes) -> Iterator[str]:
    """Flag a measure when most clips of one class lie far below most clips of another."""
    for measure, (show, far) in MEASURES.items() if classes else []:
        values = {
            label: sorted(getattr(clip, measure) for clip in clips)
            for label, clips in classes.items()
        }
        tops = {label: own[int(MOST * len(own))] for label, own in values.items()}
        bottoms = {label: own[-1 - int(MOST * len(own))] for label, own in values.items()}
        low = sorted(label for label in values if far(tops[label], max(bottoms.values())))
        high = sorted(label for label in values if far(min(tops.values()), bottoms[label]))
        if low and high:
            sides = (
                f"{first_few(side)}: {show.format(fmean(median(values[label]) for label in side))}"
                for side in (low, high)
            )
            yield "; ".join(sides)


def _codec_shortcut(classes: Classes) -> Iterator[str]:
    users: dict[str, list[str]] = defaultdict(list)
    for label, clips in sorted(classes.items()):
        codec, count = Counter(clip.codec for clip in clips).most_common(1)[0]
        if count >= MOST * len(clips):
            users[
                "lossless" if codec.startswith(("pcm_s", "pcm_f", "flac", "alac")) else codec
            ] += [label]
    if len(users) > 1:
        yield "; ".join(f"{first_few(labels)}: {codec} audio" for codec, labels in users.items())
