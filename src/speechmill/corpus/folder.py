"""One walk over a corpus folder, and finding in it the files that lists name."""

import os
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from speechmill.errors import SpeechmillError

MAX_FILES = 5_000_000
AUDIO_SUFFIXES = frozenset(
    "3gp aac ac3 aif aifc aiff amr ape au avi caf dts flac gsm m4a m4b mka mkv mov mp2 mp3 mp4 "
    "mpc mpg mpga nist oga ogg ogv opus ra rf64 sph spx ts tta voc w64 wav wave webm wma wmv "
    "wv".split()
)


def is_audio(name: str) -> bool:
    _, dot, suffix = name.rpartition(".")
    return bool(dot) and suffix.lower() in AUDIO_SUFFIXES


def stem(file: str) -> str:
    name = file.rpartition("/")[2]
    return name.rpartition(".")[0] or name


class Folder:
    """The files below `root`, as sorted relative paths."""

    def __init__(self, root: str, *, skip: str = "") -> None:
        self.root = Path(root)
        self.audio: list[str] = []
        self.others: list[str] = []
        for count, file in enumerate(_walk(root, "", {os.path.realpath(skip)} if skip else set())):
            if count == MAX_FILES:
                raise SpeechmillError(f"{root} holds more than the limit of {MAX_FILES:,} files")
            (self.audio if is_audio(file) else self.others).append(file)
        self.audio.sort()
        self.others.sort()
        self._files = {*self.audio, *self.others}

    def named(self, name: str) -> list[str]:
        """Every file called `name` that is not audio, at any depth."""
        return [file for file in self.others if posixpath.basename(file).lower() == name]

    def find(self, listed: str, *, beside: Path | None = None) -> str | None:
        """The file that a list means by `listed`, when exactly one fits.

        Lists are written on other machines: with backslashes, from another folder, in another
        letter case, or as bare names or ids.
        """
        if listed in self._files:
            return listed
        path = posixpath.normpath(listed.replace("\\", "/"))
        if path in self._files:
            return path
        if "/" in path:
            for base in (self.root, beside or self.root):
                if os.path.isfile(full := os.path.normpath(base / path)):
                    return full.removeprefix(f"{self.root}/")
        parts = _fold(path).split("/")
        for start in range(len(parts)):
            if matches := self._by_path.get("/".join(parts[start:])):
                return matches[0] if len(matches) == 1 else None
        matches = self._by_name.get(parts[0], []) if len(parts) == 1 else []
        return matches[0] if len(matches) == 1 else None

    @cached_property
    def _by_path(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for file in self.audio:
            for key in (file, file.rpartition(".")[0]):
                index[_fold(key)].append(file)
        return index

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for file in self.audio:
            for key in (posixpath.basename(file), stem(file)):
                index[_fold(key)].append(file)
        return index


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _walk(folder: str, prefix: str, above: set[str]) -> Iterator[str]:
    """Follow links, but not in circles. Hidden files are the operating system's, not the user's."""
    if (real := os.path.realpath(folder)) in above:
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name in ("__MACOSX", "lost+found"):
                continue
            if entry.is_dir():
                yield from _walk(entry.path, f"{prefix}{entry.name}/", above | {real})
            else:
                yield prefix + entry.name
