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
    folder.mkdir(parents=True, exist_ok=True)
    owner = folder.absolute() / "owner.json"
    write_json(owner, [socket.gethostname(), os.getpid(), psutil.Process().create_time()])
    # The folder stays, since jobs that are told to stop still have checkpoints to save.
    atexit.register(owner.unlink, missing_ok=True)
    others = [other for other in folder.parent.iterdir() if other != folder]
    for other in others:
        if who := _living_owner(other / "owner.json", now=owner.stat().st_mtime):
            shutil.rmtree(folder)
            raise SpeechmillError(
                f"another run ({who}) is using {folder.parents[2]}; "
                "wait for it, or choose another output"
            )
    for other in others:
        # The rename takes effect at once; a job could race a deletion.
        shutil.rmtree(other.rename(other.with_name(os.urandom(6).hex())), ignore_errors=True)
    threading.Thread(target=_beat, args=[owner], daemon=True).start()


def _living_owner(owner: Path, now: float) -> str:
    with suppress(FileNotFoundError, DamagedFile, psutil.NoSuchProcess):
        host, pid, started = read_json(owner)
        if host == socket.gethostname():
            process = psutil.Process(pid)
            alive = abs(process.create_time() - started) < 2 and process.status() != "zombie"
        else:
            alive = now - owner.stat().st_mtime < DEAD_AFTER_SECONDS
        return f"process {pid} on {host}" if alive else ""
    return ""


def _beat(owner: Path) -> None:
    while True:
        time.sleep(HEARTBEAT_SECONDS)
        with suppress(OSError):
            os.utime(owner)
