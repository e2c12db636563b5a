"""Chooses which groups to hold out. A group is clips that must stay on one side of a split."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from speechmill.runtime.seeds import stable_hash

ATTEMPTS = 30


def hold_out(classes: Mapping[str, Sequence[str]], val: Mapping[str, int], train: int) -> set[str]:
    """Choose groups that give each class its `val` clips and leave it `train`, or come closest.

    `classes` has the group of each of a class's clips, the likeliest to be held out first.
    """
    shares: dict[str, Counter[str]] = defaultdict(Counter)
    for label, groups in classes.items():
        for group in groups:
            shares[group][label] += 1
    # Classes that share no group are solved exactly. Otherwise, order matters, so try several.
    entangled = any(len(share) > 1 for share in shares.values())
    best: tuple[float, set[str]] = (-1, set())
    for attempt in range(ATTEMPTS if entangled else 1):
        found = _attempt(classes, shares, val, train, attempt)
        best = max(best, found, key=lambda result: result[0])
        if best[0] == 1:
            break
    return best[1]


def overshoot(sizes: Sequence[int], val: int, train: int) -> int | None:
    """By how much whole groups of one class must exceed `val`, if they can and leave `train`."""
    held = sum(sizes[at] for at in _nearest_subsets(sizes, val)[0])
    return held - max(0, val) if val <= held <= sum(sizes) - train else None


def _attempt(
    classes: Mapping[str, Sequence[str]],
    shares: Mapping[str, Counter[str]],
    val: Mapping[str, int],
    train: int,
    attempt: int,
) -> tuple[float, set[str]]:
    chosen: set[str] = set()
    held: Counter[str] = Counter()

    def val_met(label: str, count: int) -> float:
        return min(1, count / val[label]) if val[label] else 1

    def train_met(label: str, count: int) -> float:
        return min(1, (len(classes[label]) - count) / train)

    for label in sorted(classes, key=lambda label: (len(classes[label]), label)):
        free = [group for group in dict.fromkeys(classes[label]) if group not in chosen]
        if attempt:
            free = [
                free[i] for i in sorted(range(len(free)), key=lambda i: stable_hash(attempt, i))
            ]
        options: list[tuple[float, list[str], Counter[str]]] = []
        for candidates in ([], [group for group in free if len(shares[group]) == 1], free):
            sizes = [shares[group][label] for group in candidates]
            for subset in _nearest_subsets(sizes, val[label] - held[label]):
                groups = [candidates[at] for at in subset]
                added: Counter[str] = Counter({label: 0})
                for group in groups:
                    added.update(shares[group])
                met = min(
                    val_met(label, held[label] + added[label]),
                    *(train_met(other, held[other] + count) for other, count in added.items()),
                )
                options.append((met, groups, added))
        _, groups, added = max(options, key=lambda option: option[0])
        chosen.update(groups)
        held.update(added)
    met = min(min(val_met(label, held[label]), train_met(label, held[label])) for label in classes)
    return met, chosen


def _nearest_subsets(sizes: Sequence[int], target: int) -> list[list[int]]:
    """Positions in `sizes`, early ones first, whose sums lie closest above and below `target`."""
    if target <= 0:
        return [[]]
    reached, last_added = 1, {}  # bit n of `reached` is set when some subset sums to n
    below_target = (1 << target) - 1
    for at, size in enumerate(sizes):
        new = (reached & below_target) << size & ~reached
        reached |= new
        while new:
            last_added[total := new.bit_length() - 1] = at
            new ^= 1 << total
        if target in last_added:
            break
    above = min((total for total in last_added if total >= target), default=0)
    below = max((total for total in last_added if total < target), default=0)
    subsets = []
    for total in (above, below):
        subsets.append(subset := list[int]())
        while total:
            subset.append(last_added[total])
            total -= sizes[subset[-1]]
    return subsets
