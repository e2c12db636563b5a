"""`speechmill run`, `demo` and `recover`: Snakemake, pointed at the packaged workflow."""

import os
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import yaml

from speechmill import snakefile
from speechmill.runtime.caches import cache_in_working_folder, can_write_in, usual_cache
from speechmill.runtime.errors import SpeechmillError
from speechmill.workflow.terminal import terminal

DEFAULT_CONFIG = "speechmill.yaml"
HOME = Path(snakefile()).parent  # of the packaged workflow


def main(command: str, arguments: list[str]) -> int:
    """Run Snakemake in this process, with the user's arguments and the command's defaults."""
    arguments = _with_defaults(command, _split_at_equals(arguments))
    for word in arguments:
        if word.endswith((".yaml", ".yml")) and os.path.isfile(word):
            _check_readable(Path(word))

    if not can_write_in(usual_cache()):
        cache_in_working_folder()
    snakemake = ["snakemake", *arguments, "--snakefile", snakefile()]
    if command == "recover":
        unlock = subprocess.run([sys.executable, "-m", *snakemake, "--unlock"])
        if unlock.returncode:
            sys.exit(unlock.returncode)
    terminal.hush()
    sys.argv = snakemake
    runpy.run_module("snakemake", run_name="__main__")
    return 0


def _split_at_equals(arguments: list[str]) -> list[str]:
    """Turn each `--option=value` into two words."""
    words = []
    for argument in arguments:
        if argument.startswith("--"):
            words += argument.split("=", 1)
        else:
            words.append(argument)
    return words


def _with_defaults(command: str, given: list[str]) -> list[str]:
    """Return the arguments with the profile's folder, and the default cores, config and target."""
    arguments = list(given)
    if "--profile" in arguments[:-1]:
        at = arguments.index("--profile") + 1
        arguments[at] = _profile(arguments[at])
    elif not any(word.startswith(("-j", "-c", "--jobs", "--cores")) for word in arguments):
        arguments += ["--cores", "all"]
    names_config = "--configfile" in arguments or "--configfiles" in arguments
    if command != "demo" and not names_config and os.path.exists(DEFAULT_CONFIG):
        arguments += ["--configfile", DEFAULT_CONFIG]
    if command == "demo" and not find_spec("torch"):
        print("speechmill: torch is not installed, so the demo only prepares", file=sys.stderr)
        arguments.insert(0, "report")
    return arguments


def _profile(name: str) -> str:
    """Return the user's own copy of a profile, or else the packaged one, or else just its name."""
    places = (Path(name), Path("profiles", name), HOME / name, HOME / "profiles" / name)
    return next((str(place) for place in places if place.is_dir()), name)


def _check_readable(config: Path) -> None:
    """Stop with the line and the cause if a config is not valid YAML in UTF-8.

    Snakemake reads the config before the workflow can, and names neither line nor cause.
    """
    try:
        text = config.read_text(encoding="utf-8")
    except UnicodeDecodeError:
        raise SpeechmillError(f"{config} is not UTF-8 text; save it as UTF-8") from None
    try:
        yaml.compose(text)
    except yaml.MarkedYAMLError as error:
        if error.problem_mark is None or text.lstrip().startswith("{"):  # it may be JSON
            return
        number = error.problem_mark.line
        lines = text.split("\n")
        has_brace = number < len(lines) and "{" in lines[number]
        hint = "; put a pattern in single quotes" if has_brace else ""
        raise SpeechmillError(
            f"{config}, line {number + 1}: not valid YAML ({error.problem}){hint}"
        ) from None
    except yaml.YAMLError:
        raise SpeechmillError(f"{config} holds control characters; save it as UTF-8") from None
