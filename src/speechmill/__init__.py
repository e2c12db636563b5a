"""From speech recordings to training-ready data and trained models.

The names in `__all__` are the public interface. Each is imported when it is first used, so that
`import speechmill` does not import torch.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from speechmill.config.settings import ComputeSettings
    from speechmill.inference.denoiser import Denoiser
    from speechmill.inference.identifier import Answer, Identifier, Span
    from speechmill.runtime.errors import SpeechmillError
    from speechmill.training.datasets import PairDataset, SpectrogramDataset, WaveformDataset

__version__ = "0.3.0"
__all__ = [
    "Answer",
    "ComputeSettings",
    "Denoiser",
    "Identifier",
    "PairDataset",
    "Span",
    "SpectrogramDataset",
    "SpeechmillError",
    "WaveformDataset",
    "snakefile",
]

_MODULES = {
    "Answer": "inference.identifier",
    "ComputeSettings": "config.settings",
    "Denoiser": "inference.denoiser",
    "Identifier": "inference.identifier",
    "PairDataset": "training.datasets",
    "Span": "inference.identifier",
    "SpectrogramDataset": "training.datasets",
    "SpeechmillError": "runtime.errors",
    "WaveformDataset": "training.datasets",
}


def __getattr__(name: str) -> object:
    """Import a public name on its first use."""
    if name not in _MODULES:
        raise AttributeError(f"module 'speechmill' has no attribute {name!r}")
    return getattr(import_module(f"speechmill.{_MODULES[name]}"), name)


def snakefile() -> str:
    """Return the path of the workflow's Snakefile, in a checkout or in the installed package."""
    package = Path(__file__).resolve().parent
    installed = package / "workflow" / "Snakefile"
    return str(installed if installed.exists() else package.parents[1] / "Snakefile")
