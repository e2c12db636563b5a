"""One walk over a corpus folder."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from speechmill.corpus.suffixes import NEVER_AUDIO, is_audio, suffix
from speechmill.errors import SpeechmillError

MAX_FILES = 5_000_000
PROBES = 8  # files of an unknown suffix that are opened to see whether it means audio


def real_path(path: str) -> str:
    """`os.path.realpath`, quickly for the many files of one folder."""
    folder, name = os.path.split(path := path.replace("\0", ""))
    return os.path.realpath(path) if os.path.islink(path) else f"{_real_folder(folder)}/{name}"


@lru_cache(maxsize=4096)
def _real_folder(folder: str) -> str:
    return os.path.realpath(folder).rstrip("/")


@dataclass
class Choices:
    """What a reader took the corpus's columns and folders for."""

    columns: dict[str, dict[str, str]] = field(default_factory=dict)  # table: heading: role or ""
    splits: dict[str, str] = field(default_factory=dict)  # as in the setting corpus.splits
    folders: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # role: names
    notes: list[str] = field(default_factory=list)


class Folder:
    """The files below `root`, as sorted relative paths, leaving out the folders in `skip`."""

    def __init__(self, root: str, *, skip: Iterable[str] = ()) -> None:
        self.root = Path(root)
        self.choices = Choices()
        self.audio: list[str] = []
        self.others: list[str] = []
        self._real_root = os.path.realpath(root)
        self._skipped = {os.path.realpath(folder) for folder in skip if folder} - {self._real_root}
        self._real_folders: dict[str, str] = {}
        self._links: set[str] = set()
        for count, file in enumerate(self._walk(root, "", (self._real_root,), [])):
            if count == MAX_FILES:
                raise SpeechmillError(f"{root} holds more than the limit of {MAX_FILES:,} files")
            (self.audio if is_audio(file) else self.others).append(file)
        self.others.sort()
        unusual = set(self._unusual_audio())
        self.audio = sorted([*self.audio, *unusual])
        self.others = [file for file in self.others if file not in unusual]
        self.files = {*self.audio, *self.others}

    def named(self, name: str) -> list[str]:
        """Every file called `name` that is not audio, at any depth."""
        return [file for file in self.others if posixpath.basename(file).lower() == name]

    def real_path(self, file: str) -> str:
        """The same for every spelling of one file's path, and for every link to it."""
        if file in self._links or file not in self.files:
            return real_path(os.path.join(self.root, file))
        folder, _, name = file.rpartition("/")
        return f"{self._real_folders[folder]}/{name}"

    def _walk(
        self, folder: str, prefix: str, above: tuple[str, ...], loops: list[str]
    ) -> Iterator[str]:
        """Follow links, but not in circles. Hidden files are the system's, not the user's."""
        if prefix and os.path.isdir(f"{folder}/.state/runs"):
            return  # the output of some run
        self._real_folders[prefix[:-1]] = above[-1]
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name in ("__MACOSX", "lost+found"):
                    continue
                file, link = prefix + entry.name, entry.is_symlink()
                if not (os.path.isdir(entry) if link else entry.is_dir()):
                    if link:
                        self._links.add(file)
                    yield file
                    continue
                real = os.path.realpath(entry) if link else f"{above[-1]}/{entry.name}"
                if link and any(Path(outer).is_relative_to(real) for outer in above):
                    loops.append(real)
                elif real not in self._skipped:
                    before = len(loops)
                    files = self._walk(entry.path, f"{file}/", (*above, real), loops)
                    if link and Path(real).is_relative_to(self._real_root):
                        # Two folders that link to each other are each read under their own name.
                        files = iter(list(files))
                        if set(loops[before:]) & set(above[1:]):
                            continue
                    yield from files

    def _unusual_audio(self) -> Iterator[str]:
        """Files that FFmpeg finds audio in, although their names do not say so."""
        unknown = defaultdict(list)
        for file in self.others:
            if suffix(file) not in NEVER_AUDIO:
                unknown[suffix(file)].append(file)
        for ending, files in unknown.items():
            if any(map(self._holds_audio, files[:: len(files) // PROBES + 1])):
                yield from files if ending else filter(self._holds_audio, files)

    def _holds_audio(self, file: str) -> bool:
        from speechmill.audio.container import header_seconds  # training does without PyAV

        return os.path.isfile(path := f"{self.root}/{file}") and header_seconds(path) is not None
