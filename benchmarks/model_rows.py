"""The rows about training and using networks."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.harness import REPOSITORY, SPEECHMILL, Bench, Row, timed
from speechmill.runtime.machine import thread_settings

TINY = {"steps": 1, "batch_size": 2}
MODELS = {"main": TINY, "augmented": TINY, "tdnn": TINY}
MODELS["modern"] = {"network": "cnn", "preset": "modern", **TINY}


def _settings(bench: Bench, mode: str = "stored") -> dict[str, object]:
    """Both branches, from the one corpus. Speed does not depend on how well models are trained."""
    enhancement = {
        "clean": str(bench.corpus(min(bench.clips, 32))),
        "noise": str(REPOSITORY / "demo/noise"),
        "model": {"preset": "small", **TINY},
    }
    augment = {"mode": mode, "copies": bench.views}
    return {"augment": augment, "models": MODELS, "train": list(MODELS), "enhancement": enhancement}


def _made(bench: Bench, file: str) -> Path:
    bench.workflow(f"stored/{file}", "stored", min(bench.clips, 100), **_settings(bench))
    return bench.work / "stored" / file


def _training(name: str, bench: Bench) -> Row:
    for mode in ("stored", "online") if name == "augmented" else ("stored",):
        bench.workflow("prepare", mode, min(bench.clips, 100), **_settings(bench, mode))

    def rate(way: str, mode: str = "stored") -> float:
        command = [sys.executable, "-m", "benchmarks.steps", name, way, bench.work / mode, mode]
        command += [bench.cores, bench.views]
        environment = os.environ | (thread_settings() if way != "stock" else {})
        return float(
            subprocess.check_output(list(map(str, command)), cwd=REPOSITORY, env=environment)
        )

    import torch

    rivals = {"stock": partial(rate, "stock")}
    if torch.cuda.is_available():
        rivals["no loading"] = partial(rate, "resident")
    if name == "augmented":
        rivals["ours, online"] = partial(rate, "ours", "online")
    return Row("examples/s", partial(rate, "ours"), rivals)


def crowded(bench: Bench) -> Row:
    """Training `main` while other programs keep every core busy."""
    alone = _training("main", bench).ours

    def beside_others(**environment: str) -> float:
        others = [
            subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(bench.cores)
        ]
        try:
            with patch.dict(os.environ, environment):
                return alone()
        finally:
            for other in others:
                other.kill()

    spinning = partial(beside_others, GOMP_SPINCOUNT="300000")  # OpenMP's own default
    return Row("examples/s", beside_others, {"spinning": spinning, "alone": alone})


def _identify(name: str, bench: Bench) -> Row:
    model = _made(bench, f"models/{name}/model.pt")
    command = [*SPEECHMILL, "identify", model, bench.corpus(bench.clips)]
    few = bench.corpus(bench.rival_clips)
    rivals = {"plain loop": lambda: bench.rival_clips / bench.rival("identify", model, few)}
    return Row("files/s", lambda: bench.clips / timed(command, bench.work), rivals)


def identify_one(bench: Bench) -> Row:
    command = [*SPEECHMILL, "identify", _made(bench, "models/main/model.pt"), bench.sources[0]]
    rivals = {"import torch": lambda: 1 / timed([sys.executable, "-c", "import torch"], bench.work)}
    return Row("runs/s", lambda: 1 / timed(command, bench.work), rivals)


def denoise(bench: Bench) -> Row:
    model, corpus = _made(bench, "models/phasen/model.pt"), bench.corpus(bench.clips)
    command = [*SPEECHMILL, "denoise", model, corpus, bench.work / "denoised"]
    rivals = {"plain loop": lambda: bench.clips / bench.rival("denoise", model, corpus)}
    return Row("files/s", lambda: bench.clips / timed(command, bench.work), rivals)


def scoring(bench: Bench) -> Row:
    enhancement = {
        "test_clean": str(bench.corpus(bench.clips)),
        "noise": str(REPOSITORY / "demo/noise"),
    }
    run = partial(bench.workflow, output="scored", clips=0, corpus={}, enhancement=enhancement)
    run("prepare")

    def ours() -> float:
        bench.clear("scored/.state/quality")
        (bench.work / "scored/enhancement/noisy.json").unlink(missing_ok=True)
        return bench.clips / run("enhance")

    rivals = {"plain loop": lambda: bench.clips / bench.rival("scoring", bench.work / "scored")}
    return Row("files/s", ours, rivals)


ROWS = {
    **{
        f"train_{name}": partial(_training, name)
        for name in ("main", "augmented", "modern", "tdnn", "phasen")
    },
    **{f"identify_{name}": partial(_identify, name) for name in ("main", "tdnn")},
    **{row.__name__: row for row in (crowded, identify_one, denoise, scoring)},
}
