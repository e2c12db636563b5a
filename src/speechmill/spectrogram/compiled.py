"""Compiles the picture's inner loops with numba."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(**options: Any) -> Callable[[Any], Any]:
    """Return a `numba.njit` decorator that frees the GIL, and keeps machine code for later runs."""

    def decorate(function: Any) -> Any:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # neither the package's folder nor the home folder can be written
            return numba.njit(nogil=True, **options)(function)

    return decorate
