"""Finds connected components, by union-find: the sets of items that shared ties connect."""

from collections.abc import Hashable, Iterable


def connect(ties: Iterable[Iterable[Hashable]]) -> list[int]:
    """Return a group number for each item, given each item's ties.

    A tie is any key. Items that share one, even through other items, get the same number.
    """
    parents: list[int] = []
    first_with: dict[Hashable, int] = {}

    def root(item: int) -> int:
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item

    for item, its_ties in enumerate(ties):
        parents.append(item)
        for tie in its_ties:
            group = root(first_with.setdefault(tie, item))
            parents[root(item)] = group
    return [root(item) for item in range(len(parents))]
