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
    """Each file's sources, and a context that gives the file or raises `UnusableAudio`."""
    for (root, archive), near in groupby(sources, lambda s: (s.root, s.member and s.member[0])):
        with ExitStack() as stack:
            reader = cache(partial(_open, stack, os.path.join(roots[root], archive or "")))
            for file, group in groupby(near, lambda source: source.file):
                own = list(group)
                path = Path(roots[root], file)
                yield own, _member(reader, own[0]) if archive else _file(path, own[0].content)


class AnyOrder:
    """Opens sources in any order, although an archive can only be read forwards."""

    def __init__(self, roots: Roots) -> None:
        self._roots = roots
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
                        place = self._copies.tell(), self._copies.write(media.data)
                    self._places[source.root, source.file] = place
                except UnusableAudio as reason:
                    self._places[source.root, source.file] = reason
            yield

    def open(self, source: Source) -> AbstractContextManager[Media]:
        if not source.member:
            return _file(Path(self._roots[source.root], source.file), source.content)
        if isinstance(place := self._places[source.root, source.file], UnusableAudio):
            raise place
        self._copies.seek(place[0])
        return nullcontext(InMemory(source.file, self._copies.read(place[1])))


def _open(stack: ExitStack, archive: str) -> Read:
    read: Read = stack.enter_context(format_of(archive).reader(archive))
    return read


@contextmanager
def _file(path: Path, content: str) -> Iterator[Media]:
    with unchanged(path, content):
        yield path


@contextmanager
def _member(reader: Callable[[], Read], source: Source) -> Iterator[Media]:
    assert source.member
    try:
        data = reader()(source.member[1], source.member[2], source.content)
    except OSError as error:
        raise UnreadableAudio.because(error) from None
    yield InMemory(source.file, data)
