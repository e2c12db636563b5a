"""Makes a job use the speechmill that planned it, even in a conda environment that lacks it."""

import os
import sys
from importlib import import_module

# Only for this one import: the folder may be another Python's site-packages.
sys.path.insert(0, os.environ["SPEECHMILL_LIBRARY"])
import_module("speechmill")
del sys.path[0]

from speechmill.job import run  # noqa: E402
from speechmill.machine import tune_memory  # noqa: E402

tune_memory()

__all__ = ["run"]
