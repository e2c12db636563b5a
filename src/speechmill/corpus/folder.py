"""One walk over a corpus folder."""

import math
import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from speechmill.corpus.archives.listing import list_archives
from speechmill.corpus.archives.members import Member
from speechmill.corpus.archives.names import archive_format, as_unpacked
from speechmill.corpus.recording import Recording
from speechmill.corpus.suffixes import NEVER_AUDIO, is_audio, suffix
from speechmill.errors import SpeechmillError

MAX_FILES = 5_000_000
MANY_CLIPS = 1_000_000  # of a Common Voice release, past which a sample is taken from its lists
PROBES = 8  # files of an unknown suffix that are opened to see whether it means audio


class TooManyFiles(SpeechmillError):
    def __init__(self, root: Path | str) -> None:
        super().__init__(
            f"{root} holds more than the limit of {MAX_FILES:,} files; of a Common Voice release, "
            "corpus.max_per_class takes a sample"
        )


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
    longest_clip: float = 0  # seconds, among those that speechmill itself exported


class Packed(NamedTuple):
    """A recording in an archive."""

    archive: str
    member: Member
    seconds: float  # an estimate
    run: int  # shared by the neighbours that are best read together


class Folder:
    """The files below `root`, as sorted relative paths, leaving out the folders in `skip`.

    With `sampled`, Common Voice's clips are left unlisted if they are very many, and `seed` chooses
    among them. `memory` is a folder for what is slow to read.
    """

    def __init__(
        self,
        root: str,
        *,
        skip: Iterable[str] = (),
        sampled: bool = False,
        memory: Path | None = None,
        seed: int = 0,
    ) -> None:
        self.root, self.memory, self.seed = Path(root), memory, seed
        self.counted_whole: set[str] = set()  # folders whose files share one row
        self.choices = Choices()
        self.audio: list[str] = []
        self.others: list[str] = []
        self.packed: dict[str, Packed] = {}
        self.packed_others: list[str] = []
        self.rejects: list[Recording] = []
        self.unopened: list[Recording] = []  # what is in the archives that are not read
        self.damaged: dict[str, str] = {}  # the archives that could not be read whole, and why
        self._real_root = os.path.realpath(root)
        self._skipped = {os.path.realpath(folder) for folder in skip if folder} - {self._real_root}
        self._real_folders: dict[str, str] = {}
        self._links: set[str] = set()
        self._clip_folders: list[Iterator[str]] = []
        self._add(self._walk(root, "", (self._real_root,), []))
        most = MANY_CLIPS if sampled else MAX_FILES
        clips = list(islice((file for walk in self._clip_folders for file in walk), most + 1))
        self.has_unlisted_clips = len(clips) > most
        if self.has_unlisted_clips and not sampled:
            raise TooManyFiles(root)
        self._add([] if self.has_unlisted_clips else clips)
        self.others.sort()
        self.all_archives = [file for file in self.others if archive_format(file)]
        self.archives = self.all_archives  # those not yet opened
        unusual = set(self._unusual_audio())
        self.audio = sorted([*self.audio, *unusual])
        self.others = [file for file in self.others if file not in unusual]
        self.files = {*self.audio, *self.others}

    def open_archives(self) -> bool:
        """Count their recordings as files. Returns whether there are new ones."""
        if not (archives := self.still_packed()):
            return False
        before = len(self.packed)
        listings = list_archives([f"{self.root}/{archive}" for archive in archives], self.memory)
        self.archives = sorted(set(self.archives) - set(archives))
        for archive, (members, others, problem, pace) in zip(archives, listings, strict=True):
            if problem and archive.rpartition("/")[2] != "metadata.parquet":
                self.reject(archive, problem)
                self.damaged[archive] = problem
            length = 4 * math.isqrt(len(members))  # long runs, but enough of them for many cores
            for number, member in enumerate(members):
                file = f"{archive}/{member.name}"
                if ".." in member.name.split("/"):
                    self.reject(file, "unsafe: its path leads out of the archive")
                    continue
                if file in self.packed:
                    self.reject(file, "a later member of its archive has the same name")
                run = number // length if member.stretch is None else member.stretch
                self.packed[file] = Packed(archive, member, member.size * pace, run)
            self.packed_others += [f"{archive}/{name}" for name in others]
            if len(self.packed) > MAX_FILES:
                raise TooManyFiles(self.root)
        opened = {packed.archive for packed in self.packed.values()}
        opened |= {row.file for row in self.rejects}
        self.others = [file for file in self.others if file not in opened]
        self.audio = sorted({*self.audio, *self.packed})
        self.files.update(self.packed)
        return len(self.packed) > before

    def reject(self, place: str, reason: str) -> None:
        """Account for a damaged archive or row, which names no recording."""
        self.rejects.append(Recording(place, rejected=reason))

    def still_packed(self) -> list[str]:
        """The unopened archives, less those that have been unpacked beside themselves."""
        folders = {file.rpartition("/")[0] for file in self.audio if self.archives}
        filled = {str(above) for own in folders for above in (own, *Path(own).parents)}
        return [
            archive
            for archive in self.archives
            if (own := as_unpacked(archive)) == posixpath.dirname(archive) or own not in filled
        ]

    def named(self, name: str) -> list[str]:
        """Every file called `name` that is not audio, at any depth."""
        return [file for file in self.others if posixpath.basename(file).lower() == name]

    def real_path(self, file: str) -> str:
        """The same for every spelling of one file's path, and for every link to it."""
        if packed := self.packed.get(file):
            return f"{self.real_path(packed.archive)}/{packed.member.name}"
        if file in self._links or file not in self.files:
            return real_path(os.path.join(self.root, file))
        folder, _, name = file.rpartition("/")
        return f"{self._real_folders[folder]}/{name}"

    def _add(self, files: Iterable[str]) -> None:
        for count, file in enumerate(files, len(self.audio) + len(self.others)):
            if count == MAX_FILES:
                raise TooManyFiles(self.root)
            (self.audio if is_audio(file) else self.others).append(file)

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
                    if entry.name == "clips" and os.path.isfile(f"{folder}/validated.tsv"):
                        self._clip_folders.append(files)
                        continue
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
            if suffix(file) not in NEVER_AUDIO and not archive_format(file):
                unknown[suffix(file)].append(file)
        for ending, files in unknown.items():
            if any(map(self._holds_audio, files[:: len(files) // PROBES + 1])):
                yield from files if ending else filter(self._holds_audio, files)

    def _holds_audio(self, file: str) -> bool:
        from speechmill.audio.container import header_seconds  # training does without PyAV

        return os.path.isfile(path := f"{self.root}/{file}") and header_seconds(path) is not None
