"""The start of a job's command: the interpreter, torchrun if it has several GPUs, the script."""

import os
import shlex
import socket
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from speechmill.workflow.engine import Engine
from speechmill.workflow.gpus import DEVICES, gpu_count

PACKAGE = Path(__file__).parents[1]
KEPT = {"SLURM_JOB_ID", "SLURM_CLUSTER_NAME", "SLURM_CONF"}  # variables that srun still needs


def command(engine: Engine, script: Path, resources: Mapping[str, Any], torchrun: bool) -> str:
    """Return the command that starts a script. With `torchrun`, it may span GPUs and nodes."""
    folder, variables = engine.plan.folder.absolute(), {}
    # A job must use the speechmill that planned it, even in a conda environment that lacks it.
    if PACKAGE.parent.name == "src":
        inherited = [] if engine.snakemake.uses_conda else [os.environ.get("PYTHONPATH", "")]
        variables["PYTHONPATH"] = os.pathsep.join([str(PACKAGE.parent), *filter(None, inherited)])
    elif engine.snakemake.uses_conda:
        variables["PYTHONPATH"] = str(folder)  # it has a link to this package alone
    if devices := resources.get(DEVICES):
        variables["CUDA_VISIBLE_DEVICES"] = devices
    words = ["python3" if engine.snakemake.uses_conda else sys.executable]
    if torchrun:
        words = _with_torchrun(words, script.with_name("torchrun.py"), resources)
    environment = ["env", *map("=".join, variables.items())] if variables else []
    return shlex.join([*environment, *words, str(script), "--scratch", str(folder)])


def _with_torchrun(python: list[str], torchrun: Path, resources: Mapping[str, Any]) -> list[str]:
    """Return the words that start one process for each GPU, on each of the job's nodes."""
    processes = gpu_count(resources) or 1
    nodes = resources.get("nodes", 1)
    agent = [*python, str(torchrun), f"--nproc-per-node={processes}"]
    if nodes > 1 and resources.get("gpu"):
        sys.exit("speechmill: with several `nodes`, ask for each node's GPUs with `gres`")
    if nodes > 1 and "SLURM_JOB_ID" in os.environ:
        # A step of its own, which must not inherit the shape of the executor's one-node step.
        inherited = [name for name in os.environ if name.startswith("SLURM_") and name not in KEPT]
        srun = ["env", *(f"--unset={name}" for name in inherited), "srun", "--overlap"]
        srun += ["--cpu-bind=none", "--kill-on-bad-exit", "--ntasks-per-node=1"]
        srun += [f"--nodes={nodes}", f"--ntasks={nodes}", f"--cpus-per-task={resources['_cores']}"]
        meeting = f"--rdzv-endpoint={socket.gethostname()}:{_free_port()}"
        return [*srun, *agent, f"--nnodes={nodes}", "--rdzv-backend=c10d", meeting, "--"]
    return [*agent, "--standalone", "--local-addr=127.0.0.1", "--"] if processes > 1 else python


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])
