"""One run at a time on an output folder, without file locks, which many clusters lack.

A run has a private folder, in which its jobs write their drafts. A new run removes the folders
of dead ones, which ends the jobs that outlived them and leaves those nothing to publish.
"""

import atexit
import os
import shutil
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from speechmill.runtime.errors import DamagedFile, SpeechmillError
from speechmill.runtime.files import read_json, write_json

HEARTBEAT_SECONDS = 10
DEAD_AFTER_SECONDS = 60  # for a run on another machine, whose processes cannot be seen


def take_over(folder: Path) -> None:
    """Make `folder` this run's private folder, and remove those of dead runs beside it.

    Stops if another run is still alive.
    """
    folder.mkdir(parents=True, exist_ok=True)
    owner = folder.absolute() / "owner.json"
    write_json(owner, [socket.gethostname(), os.getpid(), psutil.Process().create_time()])
    # The folder stays, since jobs that are told to stop still have checkpoints to save.
    atexit.register(owner.unlink, missing_ok=True)
    others = [other for other in folder.parent.iterdir() if other != folder]
    for other in others:
        now = owner.stat().st_mtime  # by the file system's clock, which all machines share
        if who := _living_owner(other / "owner.json", now):
            shutil.rmtree(folder)
            raise SpeechmillError(
                f"another run ({who}) is using {folder.parents[2]}; "
                "wait for it, or choose another output"
            )
    for other in others:
        # The rename takes effect at once; a job could race a deletion.
        renamed = other.rename(other.with_name(os.urandom(6).hex()))
        shutil.rmtree(renamed, ignore_errors=True)
    threading.Thread(target=_beat, args=[owner], daemon=True).start()


def _living_owner(owner: Path, now: float) -> str | None:
    """Return which process an owner file names, for a message, or None if it is dead."""
    with suppress(FileNotFoundError, DamagedFile, psutil.NoSuchProcess):
        host, pid, started = read_json(owner)
        if host == socket.gethostname():
            process = psutil.Process(pid)
            is_same_process = abs(process.create_time() - started) < 2  # a pid can be reused
            alive = is_same_process and process.status() != "zombie"
        else:
            alive = now - owner.stat().st_mtime < DEAD_AFTER_SECONDS
        if alive:
            return f"process {pid} on {host}"
    return None


def _beat(owner: Path) -> None:
    """Touch the owner file now and then, so that other machines can tell that this run lives."""
    while True:
        time.sleep(HEARTBEAT_SECONDS)
        with suppress(OSError):
            os.utime(owner)
