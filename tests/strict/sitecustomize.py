"""On the PYTHONPATH of every process that a test starts: speechmill may use nothing deprecated."""

import warnings

for category in (DeprecationWarning, PendingDeprecationWarning, FutureWarning):
    warnings.filterwarnings("error", category=category, module=r"speechmill\b|__main__")
# Python only prints this one, whatever the filter, so the tests look for it in what is printed.
warnings.filterwarnings("always", "This process .* is multi-threaded", DeprecationWarning)
