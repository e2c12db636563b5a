"""Kills preparation at random moments, recovers, and compares the bytes with an unbroken run's."""

import argparse
import hashlib
import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import REPOSITORY, SPEECHMILL, Bench, audio_files, timed

ARGUMENTS = ["prepare", "-j", "2", "--configfile", "config.yaml"]


def prepared_bytes(output: Path) -> dict[str, str]:
    """A hash of every file that users are given."""
    return {
        str(path.relative_to(output)): hashlib.sha1(path.read_bytes()).hexdigest()
        for path in output.rglob("*")
        if path.is_file()
        and path.relative_to(output).parts[0] not in (".state", "logs")
        and path.name != ".snakemake_timestamp"
    }


def kill_and_recover(folder: Path, *, after: float, orphans: bool) -> None:
    """With `orphans`, only Snakemake dies, and its jobs live on beside the recovery."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    run = subprocess.Popen([*SPEECHMILL, "run", *ARGUMENTS], cwd=folder, process_group=0, **quiet)
    time.sleep(after)
    with suppress(ProcessLookupError):
        (os.kill if orphans else os.killpg)(run.pid, signal.SIGKILL)
    run.wait()
    timed([*SPEECHMILL, "recover", *ARGUMENTS], folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.kills", description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", default=REPOSITORY / "demo/trainingdata")
    parser.add_argument("--kills", type=int, default=30)
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        work, rng = Path(name), random.Random(0)
        bench = Bench(work, audio_files(options.corpus), 48, 0, 20, 2)
        seconds = bench.workflow("prepare", "out", bench.clips)
        unbroken, same = prepared_bytes(work / "out"), 0
        for number in range(options.kills):
            shutil.rmtree(work / "out")
            kill_and_recover(work, after=rng.uniform(0.15, 0.95) * seconds, orphans=number % 2 == 0)
            same += prepared_bytes(work / "out") == unbroken
    print(f"{same} of {options.kills} recoveries gave the unbroken run's {len(unbroken)} files")
    raise SystemExit(same != options.kills)
