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
CLUSTER = Machine(cores=32, gpu=True, bfloat16=True)  # the machine that --slurm plans for
NOTHING = advice.Size(0, 0, 0)
TINY_CORPUS = {"": advice.Size(1, 1, 0)}  # stands in for classes that could not be counted


def main(options: Namespace) -> int:
    """Survey the folders, write their config, and say what a run will take.

    If the corpus raises a question, the config is written all the same, to take the answer.
    """
    roots = [Path(folder) for folder in options.corpus]
    config = Path(options.config)
    for root in roots:
        if root.is_file():
            raise SpeechmillError(f"{root} is a file; name the folder that holds it")
        if not root.is_dir():
            raise SpeechmillError(f"there is no folder {root}")
    if os.path.lexists(config):
        raise SpeechmillError(f"{config} exists; remove it, or name another with --config")
    machine = CLUSTER if options.slurm else this_machine()
    free = shutil.disk_usage(".").free

    # The surveys fill these in as they go, so what they found before a question is kept.
    corpus_sections: list[Section] = [{} for _ in roots]
    if options.labels:
        if len(roots) > 1:
            raise SpeechmillError("--labels goes with one folder")
        corpus_sections = [{"audio": str(roots[0]), "labels": options.labels}]
    enhancement: Section = {}
    other_settings: Section = {}
    question = None
    try:
        if not options.labels and find_pair_parts(roots, enhancement):
            training, test = survey_pairs(enhancement)
            chosen = advice.for_pairs(training, test, machine)
        else:
            classes, test = survey_language(roots, corpus_sections, other_settings)
            chosen = advice.for_languages(classes, test, machine, free)
    except Question as error:
        question = error
        if enhancement:
            chosen = advice.for_pairs(NOTHING, NOTHING, machine)
        else:
            chosen = advice.for_languages(TINY_CORPUS, NOTHING, machine, free)

    advised = merge(other_settings, chosen.settings)
    if enhancement:
        text = _as_yaml("enhancement", [enhancement], advised)
    else:
        text = _as_yaml("corpus", corpus_sections, advised)
    config.write_text(f"# Chosen because {chosen.why}.\n{HEADING}{text}", encoding="utf-8")
    if options.slurm:
        if not os.path.exists("profiles/slurm"):
            shutil.copytree(HOME / "profiles/slurm", "profiles/slurm")
        print("Set your account and partitions in profiles/slurm/config.yaml.")
    if question:
        raise SpeechmillError(f"{question}. The rest is in {config}; add the answer there")

    cores = f"{machine.cores} cores and a GPU" if machine.gpu else f"{machine.cores} cores"
    print(f"Settings: {chosen.why}.")
    print(f"Expect about {duration(chosen.seconds)} on {cores}, and {amount(chosen.disk)} of disk.")
    print(f"Wrote {config}. Look it over, then: {_run_command(options)}")
    return 0


def _as_yaml(key: str, sections: list[Section], advised: Section) -> str:
    """Return the config's text: the corpora's sections under `key`, then the other settings."""
    sections = [merge(section, advised.get(key, {})) for section in sections]
    rest = {name: value for name, value in advised.items() if name != key}
    settings = {key: sections if len(sections) > 1 else sections[0]} | rest
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, width=math.inf)


def _run_command(options: Namespace) -> str:
    """Return the command that runs the new config."""
    command = "speechmill run"
    if not find_spec("torch"):
        command += " prepare"
    if options.config != DEFAULT_CONFIG:
        command += f" --configfile {Path(options.config)}"
    if options.slurm:
        command += " --profile profiles/slurm"
    return command
