"""`speechmill init`: looks at a corpus, says how it reads it, and writes a short config for it."""

import os
import shutil
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

import yaml

from speechmill.cli.run import DEFAULT_CONFIG, HOME
from speechmill.cli.survey import Section, is_for_enhancement, survey_language, survey_pairs
from speechmill.errors import Question, SpeechmillError

HEADING = "# The other settings are in speechmill's docs/configuration.md.\noutput: results\n"
LANGUAGE_SETTINGS = """\
split:
  train_per_class: {train} # auto: as many from each class as the smallest allows; all: every clip
augment:
  mode: stored # online writes no PNGs, and takes a seventh of the disk
train: [main, augmented] # under 10,000 clips, tdnn learns more, and whisper far more
"""
ENHANCEMENT_SETTINGS = """\
  model:
    preset: published # needs a GPU; small learns on a CPU
"""


def main(options: Namespace) -> int:
    root, config = Path(options.corpus), Path(options.config)
    if not root.is_dir():
        raise SpeechmillError(f"there is no folder {root}")
    if os.path.lexists(config):
        raise SpeechmillError(f"{config} exists; remove it, or name another with --config")
    section: Section = {}
    for_pairs, train, question = is_for_enhancement(root), "auto", None
    try:
        if for_pairs:
            survey_pairs(root, section)
        else:
            train = survey_language(root, section)
    except Question as error:
        question = error  # the config is written all the same, so that it can take the answer
    title = "enhancement" if for_pairs else "corpus"
    found = yaml.safe_dump({title: section}, sort_keys=False, allow_unicode=True)
    rest = ENHANCEMENT_SETTINGS if for_pairs else LANGUAGE_SETTINGS.format(train=train)
    config.write_text(HEADING + found + rest, encoding="utf-8")

    flags = "" if options.config == DEFAULT_CONFIG else f" --configfile {config}"
    if options.slurm:
        if not os.path.exists("profiles/slurm"):
            shutil.copytree(HOME / "profiles/slurm", "profiles/slurm")
        print("Set your account and partitions in profiles/slurm/config.yaml.")
        flags += " --profile profiles/slurm"
    if question:
        raise SpeechmillError(f"{question}. The rest is in {config}; add the answer there")
    if not find_spec("torch"):
        print("torch is not installed, so only preparation can run; the `train` extra adds it.")
        flags = f" prepare{flags}"
    print(f"Wrote {config}. Look it over, then: speechmill run{flags}")
    return 0
