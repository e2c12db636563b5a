"""Chooses which groups to hold out. A group is clips that must stay on one side of a split."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from speechmill.runtime.seeds import stable_hash

ATTEMPTS = 30  # orders of the groups that are tried, when some group spans classes


def hold_out(classes: Mapping[str, Sequence[str]], val: Mapping[str, int], train: int) -> set[str]:
    """Choose groups that give each class its `val` clips and leave it `train`, or come closest.

    `classes` has the group of each of a class's clips, the likeliest to be held out first.
    """
    group_sizes: dict[str, Counter[str]] = defaultdict(Counter)  # by group, and then by class
    for label, groups in classes.items():
        for group in groups:
            group_sizes[group][label] += 1
    # Classes that share no group are solved exactly. Otherwise, order matters, so try several.
    entangled = any(len(by_class) > 1 for by_class in group_sizes.values())
    best_score = -1.0
    best_groups: set[str] = set()
    for attempt in range(ATTEMPTS if entangled else 1):
        score, chosen = _attempt(classes, group_sizes, val, train, attempt)
        if score > best_score:
            best_score = score
            best_groups = chosen
        if best_score == 1:
            break
    return best_groups


def overshoot(sizes: Sequence[int], val: int, train: int) -> int | None:
    """Return how many clips beyond `val` are held out, if one class's groups stay whole.

    `sizes` has the clips in each group. Return None if whole groups cannot reach `val` and still
    leave `train` clips.
    """
    held = sum(sizes[at] for at in _nearest_subsets(sizes, val)[0])
    return held - max(0, val) if val <= held <= sum(sizes) - train else None


def _attempt(
    classes: Mapping[str, Sequence[str]],
    group_sizes: Mapping[str, Counter[str]],
    val: Mapping[str, int],
    train: int,
    attempt: int,
) -> tuple[float, set[str]]:
    """Choose groups greedily, the smallest class first, and return a score and the choice.

    The score is the share of its goal that the worst-served side of any class gets, so 1 means
    that every goal is met. Attempt 0 takes the groups in the given order; the others shuffle them.
    """
    chosen: set[str] = set()
    held: Counter[str] = Counter()  # the clips in the chosen groups, by class

    def val_met(label: str, count: int) -> float:
        """Return the share of a class's validation goal that `count` held-out clips meet."""
        return min(1, count / val[label]) if val[label] else 1

    def train_met(label: str, count: int) -> float:
        """Return the share of a class's training goal that is met with `count` clips held out."""
        return min(1, (len(classes[label]) - count) / train)

    for label in sorted(classes, key=lambda label: (len(classes[label]), label)):
        free = [group for group in dict.fromkeys(classes[label]) if group not in chosen]
        if attempt > 0:
            shuffled = sorted(range(len(free)), key=lambda at: stable_hash(attempt, at))
            free = [free[at] for at in shuffled]
        in_this_class_only = [group for group in free if len(group_sizes[group]) == 1]
        options: list[tuple[float, list[str], Counter[str]]] = []
        # Of equally good options the first wins, so start with those that touch no other class.
        for candidates in ([], in_this_class_only, free):
            sizes = [group_sizes[group][label] for group in candidates]
            for subset in _nearest_subsets(sizes, val[label] - held[label]):
                groups = [candidates[at] for at in subset]
                added: Counter[str] = Counter({label: 0})
                for group in groups:
                    added.update(group_sizes[group])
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
    """Return the subset with the least sum that reaches `target`, and the nearest one below it.

    A subset is a list of positions in `sizes`, and early positions are preferred. It is empty if
    there is no such sum. This is the dynamic programme for subset sum, on the bits of an integer.
    """
    if target <= 0:
        return [[]]
    reached = 1  # bit n is set when some subset sums to n
    last_added: dict[int, int] = {}  # for each sum, the position that first completed it
    below_target = (1 << target) - 1
    for at, size in enumerate(sizes):
        new = ((reached & below_target) << size) & ~reached
        reached |= new
        while new:
            total = new.bit_length() - 1
            last_added[total] = at
            new ^= 1 << total
        if target in last_added:
            break
    above = min((total for total in last_added if total >= target), default=0)
    below = max((total for total in last_added if total < target), default=0)
    subsets = []
    for total in (above, below):
        subset = []
        while total:
            at = last_added[total]
            subset.append(at)
            total -= sizes[at]
        subsets.append(subset)
    return subsets
