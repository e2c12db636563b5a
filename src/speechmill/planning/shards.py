"""How many shards a branch has, and which one a recording belongs to."""

import math

from speechmill.files import read_json
from speechmill.planning.orders import replace_file
from speechmill.planning.plan import Plan
from speechmill.seeds import stable_hash

CLIPS_A_SHARD = 256
MOST_SHARDS = 1000  # Snakemake spends a millisecond on each job at every start


def shard_count(plan: Plan, branch: str, *, clips: int, files: int) -> int:
    """Kept once anything has been decoded, because another count would move every clip."""
    if plan.config.shards != "auto":
        return plan.config.shards
    memo = plan.layout.state / f"{branch}-shards.json"
    if memo.exists() and any(plan.layout.state.glob("receipts/*/*.json")):
        return int(read_json(memo))
    # A job costs a few tenths of a second to start, which a small corpus would notice.
    count = min(
        files, MOST_SHARDS, max(round(clips / CLIPS_A_SHARD), math.ceil(min(clips, 64) / 32))
    )
    replace_file(memo, b"%d" % count)
    return count


def shard_of(name: str, count: int) -> int:
    return stable_hash("shard", name) % count
