"""What the rules must know before any job runs: the config, and which inputs each shard has."""

import json
import os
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

_plans: dict[str, Plan] = {}  # each `use rule` parses a module again


@dataclass
class Plan:
    config: Config
    token: str  # names this run's private folder
    variable: str  # of the environment; it tells jobs where the plan is saved
    roots: dict[str, str]  # these six are as in `Inputs`
    listings: dict[str, str]
    sizes: dict[str, list[tuple[int, float]]]
    pair_splits: list[str]
    encoders: dict[str, str]
    sources: Collection[str]

    @cached_property
    def state(self) -> Path:
        return Path(self.config.output, ".state")

    @cached_property
    def folder(self) -> Path:
        return self.state / "runs" / self.token

    def shards(self, branch: str) -> list[str]:
        """`branch` is corpus or pairs."""
        return [shard_name(number) for number in range(len(self.sizes.get(branch, [])))]

    def listing(self, name: str) -> Path:
        if name not in self.listings:
            raise SpeechmillError(f"nothing in the config gives {name}")
        return self.state / "listings" / self.listings[name]

    def encoder_location(self, key: str) -> str:
        for location in (location for location, own in self.encoders.items() if own == key):
            return location
        raise SpeechmillError(f"no model in the config has the encoder {key}")

    def begin(self, records: Records, replaced: list[str]) -> None:
        """For a run that holds the output folder, before its first job."""
        tidy.remove_spare_shards(records, self.sizes, self.sources)
        for line in list(tidy.set_edited_aside(records, replaced))[:5]:
            say(line)
        records.save(claimed=replaced)
        settle(self.state, self.listings, self.sizes)
        write_json(saved := self.folder.absolute() / "plan.json", asdict(replace(self, sources=[])))
        os.environ[self.variable] = str(saved)


def get_plan(
    home: Path, given: Mapping[str, Any], files: Sequence[Path], *, is_module: bool, is_main: bool
) -> Plan:
    """`home` holds the Snakefile, and `given` is what the user set, from the config `files`."""
    settings = [setting.name for setting in fields(Config)]
    if isinstance(given.get(SECTION), Mapping):
        given = given[SECTION]
    elif is_module:
        given = {key: value for key, value in given.items() if key in settings}
    if (key := json.dumps(given, default=str)) in _plans:
        return _plans[key]
    tune_memory()
    variable = f"SPEECHMILL_PLAN_{stable_hash(given.get('output', Config.output)):x}"
    if is_main or variable not in os.environ:
        for file in files:
            refuse_repeated_keys(Path(file), [*settings, SECTION])
        plan = _make(config_or_demo(home, given, may_demo=not (is_module or files)), variable)
    elif os.path.exists(path := os.environ[variable]):  # a cluster job scans nothing
        saved = read_json(Path(path))
        plan = Plan(**saved | {"config": load_config(saved["config"])})
    else:
        raise SpeechmillError("the run that submitted this job has been replaced by a newer one")
    return _plans.setdefault(key, plan)


def _make(config: Config, variable: str) -> Plan:
    tidy.refuse_to_cover(config.output, config.paths(FOLDERS))
    inputs = read_inputs(config, Path(config.output, ".state"))
    for note in inputs.notes:
        say(note)
    kept = inputs.roots, inputs.listings, inputs.sizes, inputs.pair_splits, inputs.encoders
    return Plan(config, os.urandom(6).hex(), variable, *kept, inputs.sources)
