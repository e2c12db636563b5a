"""Finds the sets of items that ties connect."""

from collections.abc import Hashable, Iterable


def connect(ties: Iterable[Iterable[Hashable]]) -> list[int]:
    """A group number for each item, the same for items that share a tie, even indirectly."""
    parents: list[int] = []
    first_with: dict[Hashable, int] = {}

    def top(item: int) -> int:
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item

    for item, its_ties in enumerate(ties):
        parents.append(item)
        for tie in its_ties:
            parents[top(item)] = top(first_with.setdefault(tie, item))
    return [top(item) for item in range(len(parents))]
