"""Time and memory of the jobs that split 660,000 clips, from made-up decode reports and traits.

Each source has three clips. One class has 100,000 clips, and 175 have 3,200. Needs GNU `time`.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import REPOSITORY
from speechmill.audio.landmarks import Landmarks
from speechmill.audio.timbre import SIZE
from speechmill.corpus.clips import Clip
from speechmill.corpus.recording import Recording
from speechmill.prepare.clues import NO_CLUES
from speechmill.prepare.traits import Traits, write_traits
from speechmill.runtime.files import listing_bytes, read_rows, write_rows

CLIPS, LARGE, USUAL, SHARDS, COPY_EVERY = 660_000, 100_000, 3200, 1000, 100


def make(work: Path) -> None:
    rng = np.random.default_rng(0)
    spread = 14 / (1 + np.arange(SIZE) / 16)  # as in real speech, a few directions vary most
    voices = rng.standard_normal((CLIPS // 3 + 1, SIZE), np.float32)
    for shard in range(SHARDS):
        clips, traits = [], []
        for number in range(shard, CLIPS, SHARDS):
            name, hashed = f"{number:07d}", rng.bytes(16).hex()
            timbre = spread * (voices[number // 3] + rng.normal(0, 0.55, SIZE))
            own = np.random.default_rng(number - (number % COPY_EVERY == 1))
            frames = np.cumsum(own.integers(8, 40, 38)).astype(np.uint16)
            traits.append(
                Traits(
                    name, 10, timbre, Landmarks(frames, own.integers(2**64, size=38, dtype="u8"))
                )
            )
            hashes = {"file_hash": hashed[:16], "sound_hash": hashed}
            clips.append(Clip(name, f"{name}.mp3", 0, 10, recording=name, codec="mp3", **hashes))
        write_rows(work / f"decoded{shard:03d}.csv", Clip, clips)
        write_traits(work / f"{shard:03d}.npz", traits)
    labels = (f"Language {max(0, (n - LARGE) // USUAL + 1)}" for n in range(CLIPS))
    rows = [Recording(f"{n:07d}.mp3", label, name=f"{n:07d}") for n, label in enumerate(labels)]
    (work / "corpus.json").write_bytes(listing_bytes(rows, Recording._fields.index("columns")))
    (work / "clues.json").write_bytes(NO_CLUES.as_bytes())
    (work / "none.json").write_bytes(listing_bytes([]))


def measure(work: Path) -> None:
    traits = "--traits " + " ".join(f"{shard:03d}.npz" for shard in range(SHARDS))
    decoded = " ".join(f"decoded{shard:03d}.csv" for shard in range(SHARDS))
    jobs = {
        "copies": f"{traits} --copies copies.csv --common common.txt",
        "screen": f"--recordings corpus.json --decoded {decoded} --copies copies.csv "
        "--common common.txt --exclusions none.json --clips screened.csv",
        "split": f'--screened screened.csv {traits} --split {{"train_per_class":"all"}} '
        '--min-clips "auto" '
        "--clues clues.json --seed 0 --max-rejected 0.1 --clips clips.csv --lists a b c d "
        "--labels labels.txt --summary split.json",
        "audit": f"--screened screened.csv --clips clips.csv {traits} --summary e --table f",
    }
    for job, words in jobs.items():
        script = REPOSITORY / f"workflow_scripts/{job}.py"
        command = ["time", "-f", f"{job}: %e s, %M kB", sys.executable, script, *words.split()]
        subprocess.run(command, cwd=work, check=True)
    clips = read_rows(work / "clips.csv", Clip)
    trained = {int(clip.clip) // 3 for clip in clips if clip.split == "train"}
    for title, large in (("the large class", True), ("the others", False)):
        val = [n // 3 for c in clips if c.split == "val" and ((n := int(c.clip)) < LARGE) == large]
        print(f"{title}: {np.mean([n in trained for n in val]):.1%} of validation shares a source")
    print(f"{sum(bool(clip.copy_of) for clip in clips) // 2} of {CLIPS // COPY_EVERY} copies tied")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        make(Path(folder))
        measure(Path(folder))
