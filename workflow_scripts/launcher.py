"""Makes a job use the speechmill that planned it, even in a conda environment that lacks it."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec

# Only for this one import: the folder may be another Python's site-packages.
sys.path.insert(0, os.environ["SPEECHMILL_LIBRARY"])
import_module("speechmill")
del sys.path[0]

from speechmill.job import run  # noqa: E402
from speechmill.machine import tune_memory  # noqa: E402

tune_memory()

__all__ = ["run"]

if os.path.basename(sys.argv[0]).startswith(("train", "predict", "enhance")) and not find_spec(
    "torch"
):
    sys.exit("speechmill: this step needs torch; install the `train` extra, or run `prepare`")
