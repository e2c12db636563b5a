"""Failures that the user can act on. They are shown as one line, with no traceback."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class SpeechmillError(Exception):
    """A problem with the user's files, settings or machine."""


class PassingTrouble(SpeechmillError):
    """A failure that may not happen again, so that the job is worth retrying.

    A job is not retried after any other `SpeechmillError`.
    """


class Question(SpeechmillError):
    """A doubt about a corpus, where a wrong guess could leak or mislabel.

    Its message names the setting that answers it.
    """


class DamagedFile(SpeechmillError):
    """A file that speechmill wrote no longer holds what was written."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path} is damaged: {self.cause}"


class UnusableAudio(SpeechmillError):
    """One recording cannot be used. The message is the reason, without the file's name."""


class SilentAudio(UnusableAudio):
    """The recording decodes, but there is nothing to hear."""


class UnreadableAudio(UnusableAudio):
    """The fault lies with the file system, not with the recording, and may pass."""

    @classmethod
    def because(cls, error: OSError | ValueError) -> UnreadableAudio:
        """Return the error for a file that could not be opened or read, with the reason."""
        if isinstance(error, FileNotFoundError | NotADirectoryError | ValueError):
            return cls("missing: there is no such file")
        return cls(f"unreadable: {error.strerror}")


def say(message: str) -> None:
    """Print a message for the user on standard error."""
    print(f"speechmill: {message}", file=sys.stderr)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """End the process with a one-line message, on a failure that the user can act on."""
    try:
        yield
    except (SpeechmillError, OSError) as error:
        sys.exit(f"speechmill: {in_one_line(error)}")


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import of an optional package into an error that names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SpeechmillError(
            f"{purpose} needs {error.name}; install the `{extra}` extra"
        ) from None


def in_one_line(error: BaseException) -> str:
    """Return an error's message for the user: for an `OSError`, the file and the reason."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'cannot write the output'}: {error.strerror}"
    return str(error)


def first_few(items: Iterable[str], limit: int = 5) -> str:
    """Join items for a message that must stay one line however many there are."""
    names = list(items)
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more
