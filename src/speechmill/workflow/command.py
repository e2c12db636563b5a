"""The start of a job's command: the interpreter, torchrun if it has several GPUs, the script."""

import os
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from speechmill.workflow.engine import Engine

PACKAGE = Path(__file__).parents[1]


def command(engine: Engine, script: Path, resources: Mapping[str, Any]) -> str:
    folder = engine.plan.folder.absolute()
    words = ["python3" if engine.uses_conda else sys.executable]
    # A job must use the speechmill that planned it, even in a conda environment that lacks it.
    if PACKAGE.parent.name == "src":
        inherited = [] if engine.uses_conda else [os.environ.get("PYTHONPATH", "")]
        words[:0] = [
            "env",
            f"PYTHONPATH={os.pathsep.join([str(PACKAGE.parent), *filter(None, inherited)])}",
        ]
    elif engine.uses_conda:
        words[:0] = ["env", f"PYTHONPATH={folder}"]  # it has a link to this package alone
    if (gpus := gpu_count(resources)) > 1:
        words += [str(script.with_name("torchrun.py")), "--standalone", "--local-addr=127.0.0.1"]
        words += [f"--nproc-per-node={gpus}", "--"]
    return shlex.join([*words, str(script), "--scratch", str(folder)])


def gpu_count(resources: Mapping[str, Any]) -> int:
    """From `gpu: 2` or `gres: gpu:a100:2`. A job that asks for none still runs one process."""
    gres = re.fullmatch(r"gpu:(?:.+:)?(\d+)", str(resources.get("gres")))
    return max(1, int(resources.get("gpu") or (gres[1] if gres else 1)))
