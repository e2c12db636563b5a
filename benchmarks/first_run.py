"""What a new user types, `init` and then `run`, beside an earlier commit of speechmill.

Both use the installed libraries. The outputs stay in WORK, for other benchmarks to use.
"""

import argparse
import io
import shutil
import subprocess
import tarfile
from pathlib import Path

from benchmarks.harness import REPOSITORY, SPEECHMILL, timed
from speechmill.runtime.files import read_json

RELEASED = "ff6e396"  # 0.2.0


def checkout(commit: str, folder: Path) -> Path:
    archive = subprocess.check_output(["git", "archive", commit], cwd=REPOSITORY)
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
    subprocess.run([SPEECHMILL[0], "-m", "compileall", "-q", folder / "src"], check=True)
    return folder


def first_run(commit: str, corpus: Path, folder: Path) -> float:
    shutil.rmtree(folder, ignore_errors=True)
    source = checkout(commit, folder / "code") / "src"
    speechmill = ["env", f"PYTHONPATH={source}", *SPEECHMILL]
    seconds = timed([*speechmill, "init", corpus], folder) + timed([*speechmill, "run"], folder)
    [metrics] = folder.glob("results/models/*/metrics.json")
    scores = {side: read_json(metrics)[side]["accuracy"] for side in ("val", "test")}
    print(f"{commit}: {seconds:.0f} s; {metrics.parent.name} has {scores}", flush=True)
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.first_run", description=__doc__)
    parser.add_argument("corpus", type=lambda text: Path(text).absolute())
    parser.add_argument("work", type=lambda text: Path(text).absolute())
    parser.add_argument("--rival", default=RELEASED, help="a commit; default: %(default)s")
    options = parser.parse_args()
    ours = first_run("HEAD", options.corpus, options.work / "speechmill-now")
    theirs = first_run(options.rival, options.corpus, options.work / "speechmill-before")
    print(f"{theirs / ours:.2f} times as fast")
