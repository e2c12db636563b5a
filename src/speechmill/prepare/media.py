"""Opens a shard's sources, whether they are files or members of archives."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryFile

from speechmill.audio.given import InMemory, Media
from speechmill.corpus.archives import format_of
from speechmill.corpus.archives.members import Read
from speechmill.corpus.scan import unchanged
from speechmill.prepare.shards import Roots, Source
from speechmill.runtime.errors import UnreadableAudio, UnusableAudio


def media_of(
    sources: Sequence[Source], roots: Roots
) -> Iterator[tuple[list[Source], AbstractContextManager[Media]]]:
    """Yield each file's sources, and a context that gives the file or raises `UnusableAudio`.

    The sources of one file must be adjacent, and so must those of one archive.
    """
    for (root, archive), neighbours in groupby(sources, _root_and_archive):
        with ExitStack() as stack:
            # An archive is opened when its first member is read, and stays open for the others.
            reader = cache(partial(_open, stack, os.path.join(roots[root], archive or "")))
            for file, group in groupby(neighbours, lambda source: source.file):
                in_file = list(group)
                if archive:
                    yield in_file, _member(reader, in_file[0])
                else:
                    yield in_file, _file(Path(roots[root], file), in_file[0].content)


def _root_and_archive(source: Source) -> tuple[str, str | None]:
    """Return a source's root, and the archive that holds it, or None for an ordinary file."""
    return source.root, source.member[0] if source.member else None


class AnyOrder:
    """An opener of sources in any order, although an archive can only be read forwards."""

    def __init__(self, roots: Roots) -> None:
        self._roots = roots
        # By root and file: the offset and size of a member's copy, or why it could not be read.
        self._places: dict[tuple[str, str], tuple[int, int] | UnusableAudio] = {}

    @contextmanager
    def copies_of(self, sources: Sequence[Source]) -> Iterator[None]:
        """Keep the members among `sources` in a temporary file, from which they can be opened."""
        members = sorted((s for s in sources if s.member), key=lambda s: (s.root, s.member, s.file))
        with TemporaryFile() as self._copies:
            for (source, *_), opened in media_of(members, self._roots):
                try:
                    with opened as media:
                        assert isinstance(media, InMemory)
                        offset = self._copies.tell()
                        size = self._copies.write(media.data)
                    self._places[source.root, source.file] = offset, size
                except UnusableAudio as reason:
                    self._places[source.root, source.file] = reason
            yield

    def open(self, source: Source) -> AbstractContextManager[Media]:
        """Return a context that gives a source's file. A member needs `copies_of` to be open."""
        if not source.member:
            return _file(Path(self._roots[source.root], source.file), source.content)
        place = self._places[source.root, source.file]
        if isinstance(place, UnusableAudio):
            raise place
        offset, size = place
        self._copies.seek(offset)
        return nullcontext(InMemory(source.file, self._copies.read(size)))


def _open(stack: ExitStack, archive: str) -> Read:
    """Open an archive until `stack` closes, and return the function that reads its members."""
    read: Read = stack.enter_context(format_of(archive).reader(archive))
    return read


@contextmanager
def _file(path: Path, content: str) -> Iterator[Media]:
    """Give an ordinary file's path, and check that its hash stays `content` while it is used."""
    with unchanged(path, content):
        yield path


@contextmanager
def _member(reader: Callable[[], Read], source: Source) -> Iterator[Media]:
    """Give an archive's member, read into memory."""
    assert source.member
    _, position, size = source.member
    try:
        read = reader()
        data = read(position, size, source.content)
    except OSError as error:
        raise UnreadableAudio.because(error) from None
    yield InMemory(source.file, data)
