"""A run's private folder, and tidying the output folder when a run begins."""

import atexit
import os
import shutil
import threading
from pathlib import Path

from speechmill.errors import SpeechmillError
from speechmill.files import read_json
from speechmill.planning.plan import Plan


def create(plan: Plan) -> None:
    try:
        plan.folder.mkdir(parents=True)
    except OSError as error:
        raise SpeechmillError(
            f"output: cannot write in {plan.layout.root}: {error.strerror}"
        ) from None
    atexit.register(_discard, plan.folder.absolute())  # a dry run leaves nothing behind


def begin(plan: Plan) -> None:
    """Call this once Snakemake holds its lock. Jobs left from earlier runs then end themselves."""
    atexit.unregister(_discard)  # jobs that are told to stop still need it for their checkpoints
    for folder in list(plan.layout.runs.iterdir()):
        if folder != plan.folder:
            # The rename takes effect at once; a job could race a deletion.
            _discard(folder.rename(folder.with_name(f"{folder.name[:12]}.{plan.token}")))
    for order in plan.layout.orders.iterdir():
        if plan.orders.get(order.name.rpartition("-")[0], order.name) != order.name:
            order.unlink()
    _remove_spare_shards(plan)


def exit_promptly() -> None:
    """Snakemake's scheduler leaves timers behind, and Python would wait a second for them."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer) and "JobScheduler" in thread.function.__qualname__:
            thread.cancel()


def failures(plan: Plan) -> str:
    """What the jobs that failed said, wherever they ran."""
    return "".join(path.read_text() for path in sorted(plan.folder.glob("*.failed"))[:5]).strip()


def notice_deleted_files(plan: Plan) -> None:
    """Snakemake cannot see inside a folder. Withdraw the tally of one that has lost a file."""
    layout = plan.layout
    folders = [layout.wavs(shard) for shard in plan.shards]
    folders += [layout.pngs(kind, shard) for kind in plan.pictures for shard in plan.shards]
    for folder in [*folders, *map(layout.enhanced, plan.pair_shards)]:
        tally = layout.tally(folder)
        try:
            if folder.stat().st_mtime_ns >= tally.stat().st_mtime_ns:
                present = sum(not name.startswith(".") for name in os.listdir(folder))
                if present < read_json(tally):
                    tally.unlink()
        except FileNotFoundError:
            continue


def _remove_spare_shards(plan: Plan) -> None:
    """After `shards` was lowered, the shards past the count hold clips that have moved."""
    places = ["wav", "png/*", "lmdb/*", "enhancement/enhanced", ".state/receipts/*"]
    for place in (path for pattern in places for path in plan.layout.root.glob(pattern)):
        count = len(plan.pair_shards if place.name in ("pairs", "enhanced") else plan.shards)
        for path in place.glob("[0-9][0-9][0-9]*") if count else []:
            if path.stem.isdigit() and int(path.stem) >= count:
                _discard(path)


def _discard(path: Path) -> None:
    if path.is_file():
        path.unlink()
    shutil.rmtree(path, ignore_errors=True)
