"""The two things that a Snakefile needs: the plan, and the command that starts a job."""

import json
import os
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_type_hints

from speechmill.errors import SpeechmillError
from speechmill.files import read_json
from speechmill.machine import tune_memory
from speechmill.planning import runs
from speechmill.planning.orders import PACKAGE
from speechmill.planning.plan import Plan
from speechmill.seeds import stable_hash
from speechmill.settings import Config, ModelSettings, restore


def get_plan(home: Path, given: Mapping[str, Any], *, main_process: bool, may_demo: bool) -> Plan:
    """Cluster jobs parse the Snakefile again. They inherit the plan's place, and scan nothing."""
    variable = f"SPEECHMILL_PLAN_{stable_hash(given.get('output')):x}"
    os.environ["SPEECHMILL_LIBRARY"] = str(PACKAGE.parent)
    # So that `python3` is this one, unless a job's conda environment comes before it.
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    tune_memory()
    if not main_process:
        return _inherited(Path(os.environ.get(variable, "")))
    from speechmill.planning.planner import make_plan

    plan = make_plan(home, given, may_demo=may_demo)
    runs.notice_deleted_files(plan)
    content = {name: getattr(plan, name) for name in get_type_hints(Plan)}
    (path := plan.folder / "plan.json").write_text(json.dumps(content, default=vars))
    os.environ[variable] = str(path.absolute())
    for note in plan.notes:
        print(f"speechmill: {note}", file=sys.stderr)
    return plan


def command(home: Path, plan: Plan, script: str, wildcards: Mapping[str, str]) -> str:
    words = ["python3", home / "workflow_scripts" / f"{script}.py", "--run", plan.folder]
    for name, value in wildcards.items():
        words += ["--wildcard", name, value]
    return shlex.join(map(str, words))


def gpu_count(resources: Mapping[str, Any]) -> int:
    """From `gpu: 2` or `gres: gpu:a100:2`. A job that asks for none still runs one process."""
    gres = re.fullmatch(r"gpu:(?:.+:)?(\d+)", str(resources.get("gres")))
    return max(1, int(resources.get("gpu") or (gres[1] if gres else 1)))


def _inherited(path: Path) -> Plan:
    if not path.is_file():
        raise SpeechmillError("the run that submitted this job has been replaced by a newer one")
    content = read_json(path)
    config = content.pop("config")
    config["models"] = {name: restore(ModelSettings, m) for name, m in config["models"].items()}
    return Plan(restore(Config, config), **content)
