"""Failures that the user can act on. They are shown as one line, with no traceback."""

from collections.abc import Iterable


class SpeechmillError(Exception):
    """A problem with the user's files, settings or machine."""


class UnusableAudio(SpeechmillError):
    """One recording cannot be used. The message is the reason, without the file's name."""


class SilentAudio(UnusableAudio):
    """The recording decodes, but there is nothing to hear."""


def first_few(items: Iterable[str], limit: int = 5) -> str:
    """Join items for a message that must stay one line however many there are."""
    names = list(items)
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more
