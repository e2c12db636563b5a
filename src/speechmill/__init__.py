"""From speech recordings to training-ready data and trained models."""

from pathlib import Path

__version__ = "0.3.0"


def snakefile() -> str:
    """The workflow's Snakefile, in a checkout or in the installed package, for `module`."""
    package = Path(__file__).resolve().parent
    installed = package / "workflow" / "Snakefile"
    return str(installed if installed.exists() else package.parents[1] / "Snakefile")
