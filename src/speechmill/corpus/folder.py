"""Lists the files of a corpus folder in one walk, and those in its archives on request."""

import math
import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from speechmill.corpus.archives.listing import list_archives, shelf_of
from speechmill.corpus.archives.members import Listing, Member
from speechmill.corpus.archives.names import archive_format, as_unpacked
from speechmill.corpus.recording import Recording
from speechmill.corpus.suffixes import NEVER_AUDIO, is_audio, suffix
from speechmill.runtime.errors import SpeechmillError

MAX_FILES = 5_000_000
MANY_CLIPS = 1_000_000  # of a Common Voice release, past which a sample is taken from its lists
PROBES = 8  # files of an unknown suffix that are opened to see whether it means audio


class TooManyFiles(SpeechmillError):
    """A corpus has more files than speechmill will list."""

    def __init__(self, root: Path | str) -> None:
        super().__init__(
            f"{root} holds more than the limit of {MAX_FILES:,} files; of a Common Voice release, "
            "corpus.max_per_class takes a sample"
        )


def real_path(path: str) -> str:
    """Resolve links as `os.path.realpath` does, but quickly for the many files of one folder."""
    path = path.replace("\0", "")
    if os.path.islink(path):
        return os.path.realpath(path)
    folder, name = os.path.split(path)
    return f"{_real_folder(folder)}/{name}"


@lru_cache(maxsize=4096)
def _real_folder(folder: str) -> str:
    return os.path.realpath(folder).rstrip("/")


def _may_hold_recordings(file: str) -> bool:
    """Tell whether a file is an archive that is worth opening.

    Most ark files hold features, and `datasets` leaves copies of its rows in cache files.
    """
    kind = archive_format(file)
    is_cache = kind == "arrow" and posixpath.basename(file).startswith("cache-")
    return kind not in ("", "ark") and not is_cache


class Document(NamedTuple):
    """A file that is not audio. For one in an archive, the bytes lie elsewhere than its path."""

    path: Path
    stored: Path

    @classmethod
    def at(cls, path: str | Path) -> Document:
        """Return the document for an ordinary file, whose bytes lie at its path."""
        return cls(Path(path), Path(path))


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
        self.root = Path(root)
        self.memory = memory
        self.seed = seed
        self.counted_whole: set[str] = set()  # folders whose files share one row
        self.may_open = True  # whether archives are looked into when recordings are not found
        self.longest_exported = 0.0  # seconds, among the clips that speechmill itself wrote
        self.notes: list[str] = []  # for the user
        self.audio: list[str] = []
        self.others: list[str] = []  # the files that are not audio
        self.packed: dict[str, Packed] = {}
        self.packed_others: dict[str, Path | None] = {}  # each with its copy, if it may be a list
        self.rejects: dict[str, str] = {}  # why each cannot be used
        self.unopened: list[Recording] = []  # what is in the archives that are not read
        self.damaged: dict[str, str] = {}  # the archives that could not be read whole, and why
        self._real_root = os.path.realpath(root)
        self._skipped = {os.path.realpath(folder) for folder in skip if folder} - {self._real_root}
        self._real_folders: dict[str, str] = {}
        self._links: set[str] = set()
        self._clip_walks: list[Iterator[str]] = []  # over Common Voice's clips, put off till last
        self._add(self._walk(root, "", (self._real_root,), []))
        most = MANY_CLIPS if sampled else MAX_FILES
        all_clips = (file for walk in self._clip_walks for file in walk)
        clips = list(islice(all_clips, most + 1))
        self.has_unlisted_clips = len(clips) > most
        if self.has_unlisted_clips and not sampled:
            raise TooManyFiles(root)
        if not self.has_unlisted_clips:
            self._add(clips)
        self.others.sort()
        self.archives = list(filter(_may_hold_recordings, self.others))  # those not yet opened
        unusual = set(self._unusual_audio())
        self.audio = sorted([*self.audio, *unusual])
        self.others = [file for file in self.others if file not in unusual]
        self.files = {*self.audio, *self.others}

    def open_archives(self, archives: Sequence[str] = ()) -> bool:
        """Add the members of some archives to the files, and tell whether any recording is new.

        By default, the archives are all those that are still packed.
        """
        if not archives and self.may_open:
            archives = self.still_packed()
        if not archives:
            return False
        before = len(self.packed)
        paths = [os.path.join(self.root, archive) for archive in archives]
        self.archives = sorted(set(self.archives) - set(archives))
        listings = list_archives(paths, self.memory)
        for archive, path, listing in zip(archives, paths, listings, strict=True):
            self._add_members(archive, listing)
            shelf = shelf_of(path, self.memory)
            for name, copy in listing.others.items():
                is_usable = copy and ".." not in name.split("/")
                self.packed_others[f"{archive}/{name}"] = shelf / copy if is_usable else None
        opened = {packed.archive for packed in self.packed.values()}
        opened |= self.rejects.keys()
        lists = {file for file, copy in self.packed_others.items() if copy}
        self.others = sorted({*self.others, *lists} - opened)
        self.audio = sorted({*self.audio, *self.packed})
        self.files.update(self.packed, lists)
        return len(self.packed) > before

    def document(self, file: str) -> Document:
        """Return one of `others`, to be read."""
        return Document(self.root / file, self.packed_others.get(file) or self.root / file)

    def relative(self, path: Path) -> str:
        """Return a path as the folder's files are named: from the folder, if it lies there."""
        return str(path).removeprefix(f"{self.root}/")

    def reject(self, place: str, reason: str) -> None:
        """Account for a damaged archive or row, which names no recording."""
        self.rejects[place] = reason

    def still_packed(self) -> list[str]:
        """Return the unopened archives, less those that have been unpacked beside themselves."""
        if not self.archives:
            return []
        with_audio = set[str]()  # the folders that hold recordings, at any depth
        for folder in {file.rpartition("/")[0] for file in self.audio}:
            with_audio.add(folder)
            with_audio.update(map(str, Path(folder).parents))
        packed = []
        for archive in self.archives:
            target = as_unpacked(archive)
            if target == posixpath.dirname(archive) or target not in with_audio:
                packed.append(archive)
        return packed

    def named(self, name: str) -> list[str]:
        """Return every file called `name` that is not audio, at any depth."""
        return [file for file in self.others if posixpath.basename(file).lower() == name]

    def real_path(self, file: str) -> str:
        """Return a path that is the same for every spelling of a file's, and every link to it."""
        if packed := self.packed.get(file):
            return f"{self.real_path(packed.archive)}/{packed.member.name}"
        if file in self._links or file not in self.files or file in self.packed_others:
            return real_path(os.path.join(self.root, file))
        folder, _, name = file.rpartition("/")
        return f"{self._real_folders[folder]}/{name}"

    def _add_members(self, archive: str, listing: Listing) -> None:
        """Add an archive's recordings to `packed`, and reject what is damaged or unsafe."""
        if listing.problem and archive.rpartition("/")[2] != "metadata.parquet":
            self.reject(archive, listing.problem)
            self.damaged[archive] = listing.problem
        run_length = 4 * math.isqrt(len(listing.members))  # long runs, but enough for many cores
        for number, member in enumerate(listing.members):
            file = f"{archive}/{member.name}"
            if ".." in member.name.split("/"):
                self.reject(file, "unsafe: its path leads out of the archive")
                continue
            if file in self.packed:
                self.reject(
                    f"{file} (an earlier one)", "a later member of its archive has the same name"
                )
            run = number // run_length if member.stretch is None else member.stretch
            self.packed[file] = Packed(archive, member, member.size * listing.seconds_a_byte, run)
        if len(self.packed) > MAX_FILES:
            raise TooManyFiles(self.root)

    def _add(self, files: Iterable[str]) -> None:
        """Sort files into `audio` and `others`, and raise an error if there are too many."""
        for count, file in enumerate(files, len(self.audio) + len(self.others)):
            if count == MAX_FILES:
                raise TooManyFiles(self.root)
            (self.audio if is_audio(file) else self.others).append(file)

    def _walk(
        self, folder: str, prefix: str, above: tuple[str, ...], loops: list[str]
    ) -> Iterator[str]:
        """Yield the files below a folder, each with `prefix`, the folder's path from the root.

        Links are followed, but not in circles: `above` has the real paths of the folders that led
        here, ending with this one, and `loops` collects the targets of links that lead back up.
        Hidden files are left out, since they are the system's and not the user's.
        """
        if prefix and os.path.isdir(f"{folder}/.state/runs"):
            return  # the output of some run
        self._real_folders[prefix[:-1]] = above[-1]
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name in ("__MACOSX", "lost+found"):
                    continue
                file = prefix + entry.name
                is_link = entry.is_symlink()
                is_folder = os.path.isdir(entry) if is_link else entry.is_dir()
                if not is_folder:
                    if is_link:
                        self._links.add(file)
                    yield file
                    continue
                real = os.path.realpath(entry) if is_link else f"{above[-1]}/{entry.name}"
                if is_link and any(Path(outer).is_relative_to(real) for outer in above):
                    loops.append(real)
                elif real not in self._skipped:
                    before = len(loops)
                    files = self._walk(entry.path, f"{file}/", (*above, real), loops)
                    if entry.name == "clips" and os.path.isfile(f"{folder}/validated.tsv"):
                        self._clip_walks.append(files)
                        continue
                    if is_link and Path(real).is_relative_to(self._real_root):
                        # Two folders that link to each other are each read under their own name.
                        files = iter(list(files))  # walk it now, to fill `loops`
                        if set(loops[before:]) & set(above[1:]):
                            continue
                    yield from files

    def _unusual_audio(self) -> Iterator[str]:
        """Yield the files that FFmpeg finds audio in, although their names do not say so."""
        unknown = defaultdict(list)
        for file in self.others:
            if suffix(file) not in NEVER_AUDIO and not archive_format(file):
                unknown[suffix(file)].append(file)
        for ending, files in unknown.items():
            sample = files[:: len(files) // PROBES + 1]
            if not any(map(self._holds_audio, sample)):
                continue
            if ending:
                yield from files
            else:  # files with no suffix may be of any kind, so each is opened
                yield from filter(self._holds_audio, files)

    def _holds_audio(self, file: str) -> bool:
        from speechmill.audio.container import header_seconds  # training does without PyAV

        path = f"{self.root}/{file}"
        return os.path.isfile(path) and header_seconds(path) is not None
