"""Randomness that depends on names alone, so no result depends on order, shards or jobs."""

from xxhash import xxh3_64_intdigest


def stable_hash(*parts: object) -> int:
    """Return a 64-bit number that is the same for the same parts on every machine and run."""
    return xxh3_64_intdigest("\0".join(map(str, parts)).encode(errors="surrogateescape"))
