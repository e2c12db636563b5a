"""`speechmill init`: looks at a corpus, says how it reads it, and writes a short config for it."""

import math
import os
import shutil
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

import yaml

from speechmill.cli import advice
from speechmill.cli.pair_parts import find_pair_parts
from speechmill.cli.run import DEFAULT_CONFIG, HOME
from speechmill.cli.survey import survey_language, survey_pairs
from speechmill.config.loading import merge
from speechmill.corpus.propose.parts import Section
from speechmill.output.space import amount
from speechmill.runtime.errors import Question, SpeechmillError
from speechmill.runtime.machine import Machine, duration, this_machine

HEADING = "# The other settings are in speechmill's docs/configuration.md.\noutput: results\n"
CLUSTER = Machine(cores=32, gpu=True, bfloat16=True)
NOTHING = advice.Size(0, 0, 0)


def main(options: Namespace) -> int:
    roots, config = list(map(Path, options.corpus)), Path(options.config)
    for root in (root for root in roots if not root.is_dir()):
        raise SpeechmillError(f"there is no folder {root}")
    if os.path.lexists(config):
        raise SpeechmillError(f"{config} exists; remove it, or name another with --config")
    sections: list[Section] = [{} for _ in roots]
    pairs: Section = {}
    others: Section = {}
    question = None
    machine, free = CLUSTER if options.slurm else this_machine(), shutil.disk_usage(".").free
    try:
        if find_pair_parts(roots, pairs):
            chosen = advice.for_pairs(*survey_pairs(pairs), machine)
        else:
            chosen = advice.for_languages(*survey_language(roots, sections, others), machine, free)
    except Question as error:
        question = error  # the config is written all the same, so that it can take the answer
        small = {"": advice.Size(1, 1, 0)}
        chosen = (
            advice.for_pairs(NOTHING, NOTHING, machine)
            if pairs
            else advice.for_languages(small, NOTHING, machine, free)
        )
    key, advised = "enhancement" if pairs else "corpus", merge(others, chosen.settings)
    sections = [merge(own, advised.get(key, {})) for own in ([pairs] if pairs else sections)]
    advised.pop(key, None)
    settings = {key: sections if len(sections) > 1 else sections[0]} | advised
    text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, width=math.inf)
    config.write_text(f"# Chosen because {chosen.why}.\n{HEADING}{text}", encoding="utf-8")

    flags = "" if options.config == DEFAULT_CONFIG else f" --configfile {config}"
    if options.slurm:
        if not os.path.exists("profiles/slurm"):
            shutil.copytree(HOME / "profiles/slurm", "profiles/slurm")
        print("Set your account and partitions in profiles/slurm/config.yaml.")
        flags += " --profile profiles/slurm"
    if question:
        raise SpeechmillError(f"{question}. The rest is in {config}; add the answer there")
    if not find_spec("torch"):
        flags = f" prepare{flags}"
    cores = f"{machine.cores} cores{' and a GPU' * machine.gpu}"
    print(f"Settings: {chosen.why}.")
    print(f"Expect about {duration(chosen.seconds)} on {cores}, and {amount(chosen.disk)} of disk.")
    print(f"Wrote {config}. Look it over, then: speechmill run{flags}")
    return 0
