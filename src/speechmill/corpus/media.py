"""Opens a shard's sources, whether they are files or members of archives."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, partial
from itertools import groupby
from pathlib import Path

from speechmill.audio.given import InMemory, Media
from speechmill.corpus.archives import format_of
from speechmill.corpus.archives.members import Read
from speechmill.corpus.scan import unchanged
from speechmill.corpus.shards import Roots, Source
from speechmill.errors import UnreadableAudio


def media_of(
    sources: Sequence[Source], roots: Roots
) -> Iterator[tuple[list[Source], AbstractContextManager[Media]]]:
    """Each file's sources, and a context that gives the file or raises `UnusableAudio`."""
    for (root, archive), near in groupby(sources, lambda s: (s.root, s.member and s.member[0])):
        with ExitStack() as stack:
            reader = cache(partial(_open, stack, f"{roots[root]}/{archive}"))
            for file, group in groupby(near, lambda source: source.file):
                own = list(group)
                path = Path(roots[root], file)
                yield own, _member(reader, own[0]) if archive else _file(path, own[0].content)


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
