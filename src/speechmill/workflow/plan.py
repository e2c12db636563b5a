"""What the rules must know before any job runs: the config, and which inputs each shard has."""

import json
import os
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from speechmill.config.loading import config_or_demo, load_config
from speechmill.config.validation import refuse_repeated_keys
from speechmill.config.whole import FOLDERS, Config
from speechmill.corpus.clips import shard_name
from speechmill.output import tidy
from speechmill.output.records import Records
from speechmill.runtime.errors import SpeechmillError, say
from speechmill.runtime.files import read_json, write_json
from speechmill.runtime.machine import tune_memory
from speechmill.runtime.seeds import stable_hash
from speechmill.workflow.inputs import read_inputs, settle

SECTION = "speechmill"  # holds our settings, in a config that has others too
INPUTS = ("corpus", "enhancement", "exclude")  # the settings that name the user's files
NO_STORAGE = (
    "--default-storage-provider is not supported, since stores are read where they lie; set "
    "`output` to a folder on a file system that all jobs share"
)

_plans: dict[str, Plan] = {}  # each `use rule` parses a module again


@dataclass
class Plan:
    """The config of a run, and its inputs as they are dealt into shards."""

    config: Config
    token: str  # names this run's private folder
    variable: str  # of the environment; it tells jobs where the plan is saved
    roots: dict[str, str]  # these seven are as in `Inputs`
    listings: dict[str, str]
    sizes: dict[str, list[tuple[int, float]]]
    pair_splits: list[str]
    encoders: dict[str, str]
    labels: list[str]
    sources: Collection[str]
    problem: str | None = None  # why a module's inputs cannot be read; see `get_plan`

    @cached_property
    def state(self) -> Path:
        return Path(self.config.output, ".state")

    @cached_property
    def folder(self) -> Path:
        return self.state / "runs" / self.token

    def shards(self, branch: str) -> list[str]:
        """Return the names of a branch's shards. `branch` is corpus or pairs."""
        return [shard_name(number) for number in range(len(self.sizes.get(branch, [])))]

    def require_inputs(self) -> None:
        """End the run if our inputs could not be read. Call it once one of our jobs is needed."""
        if self.problem:
            sys.exit(f"speechmill: {self.problem}")

    def listing(self, name: str) -> Path:
        """Return the file that lists some inputs, such as those of one shard."""
        self.require_inputs()
        if name not in self.listings:
            raise SpeechmillError(f"nothing in the config gives {name}")
        return self.state / "listings" / self.listings[name]

    def encoder_location(self, key: str) -> str:
        """Return the folder or the Hugging Face name of the encoder with that key."""
        for location, its_key in self.encoders.items():
            if its_key == key:
                return location
        raise SpeechmillError(f"no model in the config has the encoder {key}")

    def begin(self, records: Records, replaced: list[str]) -> None:
        """Ready the output folder for jobs that will write the `replaced` paths."""
        tidy.remove_spare_shards(records, self.sizes, self.sources)
        for line in list(tidy.set_edited_aside(records, replaced))[:5]:
            say(line)
        records.save(claimed=replaced)
        settle(self.state, self.listings, self.sizes)
        saved = self.folder.absolute() / "plan.json"
        write_json(saved, asdict(replace(self, sources=[])))
        os.environ[self.variable] = str(saved)


def get_plan(
    home: Path,
    given: Mapping[str, Any],
    files: Sequence[Path],
    *,
    is_module: bool,
    is_main: bool,
    uses_storage: bool,
) -> Plan:
    """Return the plan for what the user has `given` in the config `files`.

    `home` holds the Snakefile. A module's corpus may be one that its host has yet to download, so
    there a problem with the inputs is kept until one of our jobs is needed.
    """
    settings = [setting.name for setting in fields(Config)]
    if isinstance(given.get(SECTION), Mapping):
        given = given[SECTION]
    elif is_module:
        given = {key: value for key, value in given.items() if key in settings}
    key = json.dumps(given, default=str)
    if key in _plans:
        return _plans[key]
    tune_memory()
    variable = f"SPEECHMILL_PLAN_{stable_hash(given.get('output', Config.output)):x}"
    if not is_main and variable in os.environ:
        return _plans.setdefault(key, _saved(Path(os.environ[variable])))
    for file in files:
        refuse_repeated_keys(file, [*settings, SECTION])
    try:
        if uses_storage:
            raise SpeechmillError(NO_STORAGE)
        plan = _make(config_or_demo(home, given, may_demo=not (is_module or files)), variable)
    except SpeechmillError as problem:
        if not is_module:
            raise
        config = load_config({name: given[name] for name in given if name not in INPUTS})
        plan = Plan(config, os.urandom(6).hex(), variable, {}, {}, {}, [], {}, [], [], str(problem))
    return _plans.setdefault(key, plan)


def _saved(path: Path) -> Plan:
    """Return the plan of the run that submitted this job, which then has nothing to scan."""
    if not path.exists():
        raise SpeechmillError("the run that submitted this job has been replaced by a newer one")
    saved = read_json(path)
    return Plan(**saved | {"config": load_config(saved["config"])})


def _make(config: Config, variable: str) -> Plan:
    """Read the inputs, and deal them into shards."""
    tidy.refuse_to_cover(config.output, config.paths(FOLDERS))
    inputs = read_inputs(config, Path(config.output, ".state"))
    for note in inputs.notes:
        say(note)
    kept = inputs.roots, inputs.listings, inputs.sizes, inputs.pair_splits, inputs.encoders
    return Plan(config, os.urandom(6).hex(), variable, *kept, inputs.labels, inputs.sources)
