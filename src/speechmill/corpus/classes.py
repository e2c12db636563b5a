"""The `classes` settings: which classes a run has, under which names."""

from collections import Counter
from collections.abc import Sequence

from speechmill.corpus.clips import Clip
from speechmill.corpus.names import folded
from speechmill.corpus.recording import Recording
from speechmill.corpus.split import Split, TooFew, divide
from speechmill.corpus.traits import Timbres
from speechmill.errors import SpeechmillError, first_few
from speechmill.settings import ClassSettings, SplitSettings

# With `min_clips: auto`, a class under both of these would shrink every class's validation set.
FEW_CLIPS, SHARE_OF_MEAN = 10, 0.25
MOST_SET_ASIDE = 0.25  # of the clips; past it, the fault lies with the corpus or the settings


def choose_classes(rows: list[Recording], settings: ClassSettings) -> list[Recording]:
    """Renamed, and marked unused where they are left out. A class goes by its old or new name."""
    if not (settings.keep or settings.drop or settings.rename):
        return rows
    renames = {folded(old): new for old, new in settings.rename.items()}
    labels = {row.label: renames.get(folded(row.label), row.label) for row in rows if row.label}
    _require_known("rename", list(settings.rename), list(labels))
    _require_known("keep", settings.keep, [*labels, *labels.values()])
    _require_known("drop", settings.drop, [*labels, *labels.values()])
    keep, drop = set(map(folded, settings.keep)), set(map(folded, settings.drop))
    reasons = {}
    for old, new in labels.items():
        if (names := {folded(old), folded(new)}) & drop:
            reasons[old] = "its class is in classes.drop"
        elif keep and not names & keep:
            reasons[old] = "its class is not in classes.keep"
    if reasons and all(row.label in reasons for row in rows if row.label and row.split != "test"):
        raise SpeechmillError("classes: keep and drop leave no class to train on")
    return [
        row._replace(label=labels.get(row.label, ""), unused=reasons.get(row.label, row.unused))
        for row in rows
    ]


def divide_classes(
    clips: Sequence[Clip],
    settings: SplitSettings,
    min_clips: int | str,
    *,
    seed: int,
    timbres: Timbres | None = None,
) -> Split:
    """The split of the classes that are large enough. The others' clips are unused."""
    sizes = Counter(clip.label for clip in clips if clip.given_split != "test")
    if not sizes:
        raise SpeechmillError("no labelled recording could be used; see rejected.csv")
    usual = min(FEW_CLIPS, SHARE_OF_MEAN * sizes.total() / len(sizes))
    least = min_clips if isinstance(min_clips, int) else usual
    aside = {label for label, size in sizes.items() if size < least}
    if aside and len(sizes) - len(aside) < 2:
        if min_clips != "auto":
            largest = first_few(f"{label} ({size})" for label, size in sizes.most_common(2))
            raise SpeechmillError(
                f"classes.min_clips: {least} leaves under two classes; the largest are {largest}"
            )
        aside = set()
    while True:
        kept = [clip for clip in clips if clip.label not in aside or clip.given_split == "test"]
        try:
            split = divide(kept, sorted(sizes.keys() - aside), settings, seed=seed, timbres=timbres)
            break
        except TooFew as problem:
            aside |= set(problem.labels)
            too_many = sum(sizes[label] for label in aside) > MOST_SET_ASIDE * sizes.total()
            if min_clips != "auto" or too_many or len(sizes) - len(aside) < 2:
                raise
    reason = "its class is " + ("too small to split" if min_clips == "auto" else "under min_clips")
    split.set_aside = {label: sizes[label] for label in sorted(aside)}
    split.unused += [
        clip._replace(reason=reason)
        for clip in clips
        if clip.label in aside and clip.given_split != "test"
    ]
    return split


def set_aside_notice(sizes: dict[str, int]) -> str:
    named = first_few((f"{label} ({size})" for label, size in sizes.items()), 12)
    return f"too few clips or speakers in {named}; see classes.min_clips"


def _require_known(setting: str, names: Sequence[str], labels: Sequence[str]) -> None:
    known = set(map(folded, labels))
    if unknown := [name for name in names if folded(name) not in known]:
        raise SpeechmillError(
            f"classes.{setting}: the corpus has no class {first_few(map(repr, unknown))}; "
            f"it has {first_few(sorted(set(labels)), 20)}"
        )
