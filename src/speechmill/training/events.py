"""A training's history as TensorBoard events, where that library is installed."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from speechmill.training.task import Scores

OURS = ".speechmill"  # ends the names of the event files that are written here


class Events:
    """A writer of TensorBoard events, which does nothing without a `folder` or that library.

    It starts from the history so far, in place of the events of any earlier job.
    """

    def __init__(self, folder: Path | None, history: Iterable[Scores]) -> None:
        self._writer = None
        if folder and find_spec("tensorboard"):
            from torch.utils.tensorboard import SummaryWriter

            for earlier in folder.glob(f"events.out.tfevents.*{OURS}"):
                earlier.unlink()
            self._writer = SummaryWriter(str(folder), flush_secs=10, filename_suffix=OURS)
        for row in history:
            self.add(row)

    def add(self, row: Scores) -> None:
        """Write each score of a row of the history, tagged as `train/NAME` or `val/NAME`."""
        if not self._writer:
            return
        for name in row.keys() - {"step"}:
            tag = name.replace("val_", "val/") if name.startswith("val_") else f"train/{name}"
            self._writer.add_scalar(tag, row[name], int(row["step"]))

    def close(self) -> None:
        if self._writer:
            self._writer.close()
