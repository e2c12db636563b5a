"""What each class is made of, and whether something other than language tells classes apart."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean, median
from typing import Any

from speechmill.corpus.clips import Clip
from speechmill.runtime.errors import first_few

Classes = dict[str, list[Clip]]
HEARD_HZ = 11_025  # no network sees above this
MOST = 0.8  # the share of a class's clips that counts as most of them
LOSSLESS = ("pcm_s", "pcm_f", "flac", "alac")  # how the names of such codecs start

# For each measure: how to show it, and when a low value is far from a high one.
MEASURES: dict[str, tuple[str, Callable[[float, float], bool]]] = {
    "bandwidth_hz": ("bandwidth {:.0f} Hz", lambda low, high: min(high, HEARD_HZ) > 1.3 * low),
    "source_rate": ("recorded at {:.0f} Hz", lambda low, high: min(high, 2 * HEARD_HZ) > low),
    "level_db": ("level {:.0f} dBFS", lambda low, high: high - low > 12),
    "seconds": ("length {:.1f} s", lambda low, high: high > 2 * low),
    "clipped": ("{:.1%} of samples clipped", lambda low, high: high - low > 0.005),
}


def audit(rows: Sequence[Clip]) -> dict[str, Any]:
    """Describe each class, and list the shortcuts by which a model could tell classes apart.

    `rows` are the screened clips before the split, so `split` is empty in those that can be used.
    """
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
    """Return one class's row of the audit. A median is None if the class has no usable clips."""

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
    """Yield a line for each measure on which most of one class lies far below most of another."""
    if not classes:
        return
    for measure, (template, is_far) in MEASURES.items():
        tops = {}  # most of a class's clips lie at or below this
        bottoms = {}  # and most lie at or above this
        medians = {}
        for label, clips in classes.items():
            values = sorted(getattr(clip, measure) for clip in clips)
            most = int(MOST * len(values))
            tops[label] = values[most]
            bottoms[label] = values[-1 - most]
            medians[label] = median(values)
        highest_bottom = max(bottoms.values())
        lowest_top = min(tops.values())
        low = sorted(label for label in classes if is_far(tops[label], highest_bottom))
        high = sorted(label for label in classes if is_far(lowest_top, bottoms[label]))
        if low and high:
            descriptions = []
            for labels in (low, high):
                typical = fmean(medians[label] for label in labels)
                descriptions.append(f"{first_few(labels)}: {template.format(typical)}")
            yield "; ".join(descriptions)


def _codec_shortcut(classes: Classes) -> Iterator[str]:
    """Yield one line if classes differ in the codec that most of their clips have."""
    by_codec: dict[str, list[str]] = defaultdict(list)
    for label, clips in sorted(classes.items()):
        codec, count = Counter(clip.codec for clip in clips).most_common(1)[0]
        if count >= MOST * len(clips):
            kind = "lossless" if codec.startswith(LOSSLESS) else codec
            by_codec[kind].append(label)
    if len(by_codec) > 1:
        yield "; ".join(f"{first_few(labels)}: {codec} audio" for codec, labels in by_codec.items())
