"""Accounts for the archives that lie beside loose recordings, and so are not read."""

import os
from collections.abc import Iterator

from speechmill.corpus.archives.listing import list_archives
from speechmill.corpus.archives.names import archive_format
from speechmill.corpus.folder import Folder
from speechmill.corpus.recording import Recording

NOT_UNPACKED = "in an archive beside loose recordings; unpack it to use it"
NOT_OPENED = "an archive of over 1 GB beside loose recordings, which was not opened"
LARGEST = 1 << 30  # bytes. Only a zip can be listed without reading all of it


def unopened_recordings(folder: Folder) -> Iterator[Recording]:
    """Yield an unused row for each recording of the unopened archives that was not unpacked.

    A recording counts as unpacked if a loose one has its name and its size. An archive that is too
    slow to list gets one row for all that it holds.
    """
    archives = [file for file in folder.archives if archive_format(file) in ("tar", "zip")]
    large = [file for file in archives if _is_slow_to_list(f"{folder.root}/{file}")]
    yield from (Recording(file, unused=NOT_OPENED) for file in large)
    archives = sorted(set(archives) - set(large))
    if not archives:
        return
    listings = list_archives([f"{folder.root}/{file}" for file in archives], folder.memory)
    packed_names = {_name(member.name) for listing in listings for member in listing.members}
    loose = {
        (_name(file), _size(f"{folder.root}/{file}"))
        for file in folder.audio
        if _name(file) in packed_names
    }
    for archive, listing in zip(archives, listings, strict=True):
        if listing.problem:
            yield Recording(archive, unused=f"an archive beside loose files; {listing.problem}")
        for member in listing.members:
            if (_name(member.name), member.size) not in loose:
                yield Recording(f"{archive}/{member.name}", unused=NOT_UNPACKED)


def _is_slow_to_list(path: str) -> bool:
    return archive_format(path) != "zip" and _size(path) > LARGEST


def _name(file: str) -> str:
    return file.rpartition("/")[2]


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0
