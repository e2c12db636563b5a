"""The `speechmill` command. Each subcommand is imported only when it is chosen."""

import argparse
import os
import sys
from importlib import import_module

from speechmill import __version__
from speechmill.runtime.errors import SpeechmillError, in_one_line
from speechmill.runtime.machine import thread_settings, tune_memory

SNAKEMAKE_COMMANDS = {
    "demo": "run the whole workflow on a small synthetic corpus",
    "run": "run the workflow; takes Snakemake's arguments",
    "recover": "after a hard kill: release the lock, then carry on as `run` would",
}


def parser() -> argparse.ArgumentParser:
    """Return the parser of the command line, with every subcommand's options."""
    top = argparse.ArgumentParser(
        prog="speechmill", description="From speech recordings to training data and trained models."
    )
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str, usage: str | None = None) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=text, description=text, usage=usage, allow_abbrev=False
        )

    for name, text in SNAKEMAKE_COMMANDS.items():
        command(name, text, f"speechmill {name} [target ...] [Snakemake's options]")

    init = command("init", "look at a corpus, and write a config for it")
    init.add_argument("corpus", nargs="+", help="a folder of recordings, or several")
    init.add_argument("--labels", help="a label table that lies outside the folder")
    init.add_argument("--config", default="speechmill.yaml", help="default: %(default)s")
    init.add_argument("--slurm", action="store_true", help="also write profiles/slurm, to edit")

    check = command("check", "tell whether this machine trains each network rightly, and how fast")
    check.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    check.add_argument("--precision", choices=["auto", "float32", "bfloat16"], default="auto")
    check.add_argument("--benchmark", action="store_true", help="also beside stock PyTorch")

    identify = command("identify", "name the language of recordings")
    identify.add_argument("model", help="a model file, an ONNX file, or openai/whisper-small")
    identify.add_argument("inputs", nargs="+", metavar="FILE_OR_FOLDER", help="- is standard input")
    identify.add_argument("--format", choices=["table", "jsonl", "csv"], default="table")
    identify.add_argument("--top", type=int, default=3, help="languages a file; default: 3")
    identify.add_argument("--timeline", action="store_true", help="spans of language, with times")

    label = command("label", "label a folder of recordings by a model, into a table of spans")
    label.add_argument("folder", metavar="FOLDER")
    label.add_argument("table", metavar="labels.csv")
    label.add_argument("--model", default="openai/whisper-small", help="default: %(default)s")
    for subcommand in (identify, label):
        subcommand.add_argument("--languages", metavar="de,nl,...", help="choose only among these")
        subcommand.add_argument(
            "--threshold", type=float, help="name no language below this confidence"
        )

    evaluate = command("evaluate", "score a trained model on a corpus, and print JSON")
    evaluate.add_argument("model", help="a model that identifies languages or enhances speech")
    evaluate.add_argument("corpus", help="a folder or a config; its test set, or else all of it")
    evaluate.add_argument("--labels", help="a label table for the folder")
    evaluate.add_argument("--rows", metavar="OUT.csv", help="for enhancement: each file's scores")

    onnx = command("onnx", "write a model, with its front end, as one ONNX file")
    onnx.add_argument("model", help="a model that identifies languages or enhances speech")
    onnx.add_argument("output", metavar="OUT.onnx")
    onnx.add_argument("--int8", action="store_true", help="8-bit weights, in a quarter of the size")

    denoise = command("denoise", "enhance noisy speech, into WAV")
    denoise.add_argument("model", help="such as results/models/phasen/model.pt")
    denoise.add_argument("input", help="a file, a folder, or - for standard input")
    denoise.add_argument("output", help="a .wav file, a folder, or - for standard output")
    denoise.add_argument("--keep-rate", action="store_true", help="default: 16 kHz")
    denoise.add_argument("--keep-channels", action="store_true", help="default: mono")
    denoise.add_argument("--limit", type=float, metavar="DB", help="turn nothing down by more")
    for subcommand in (identify, label, evaluate, onnx, denoise):
        subcommand.add_argument(
            "--network", metavar="MODULE:CLASS", help="for a network of your own"
        )
    return top


def main() -> int:
    """Run the chosen subcommand, and return the exit status.

    A problem that the user can act on is printed as one line, with no traceback.
    """
    top = parser()
    options, snakemake_arguments = top.parse_known_args()
    tune_memory()
    os.environ.update(thread_settings())
    try:
        if options.command in SNAKEMAKE_COMMANDS:
            module = import_module("speechmill.cli.run")
            return int(module.main(options.command, snakemake_arguments))
        module = import_module(f"speechmill.cli.{options.command}")
        return int(module.main(top.parse_args()))  # parsed again, to refuse unknown arguments
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130  # as a shell reports Ctrl-C
    except ModuleNotFoundError as error:
        problem = f"{options.command} needs {error.name}; install the `train` extra"
    except (SpeechmillError, OSError) as error:
        problem = in_one_line(error)
    print(f"speechmill: {problem}", file=sys.stderr)
    return 1
