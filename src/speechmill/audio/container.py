"""Opens media files with FFmpeg, and finds the parts of a file that FFmpeg alone would miss."""

import io
import os
import re
import stat
import struct
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import av
from av.container import InputContainer

from speechmill.audio.given import InMemory, Media, Pipe
from speechmill.runtime.errors import UnreadableAudio, UnusableAudio

PLAYLIST = re.compile(rb"(\xef\xbb\xbf)?\s*(#EXTM3U|ffconcat|\[playlist\]|<\?xml.*<MPD)", re.S)
FORMATS_THAT_OPEN_OTHER_FILES = {"concat", "dash", "hls", "imf", "sdp", "vobsub"}
OPTIONS = {
    "protocol_whitelist": "file,subfile",
    "format_whitelist": ",".join(av.formats_available - FORMATS_THAT_OPEN_OTHER_FILES),
}
# FFmpeg would otherwise take in seconds of a stream to learn about it, before it decodes any.
LIVE_OPTIONS = {"analyzeduration": "1", "max_probe_packets": "1"}
CHUNK_NAME = re.compile(rb"[\w ]{4}")
APPENDED_TAGS = (b"ID3", b"TAG", b"APET")
OGG_HEADER_BYTES = 27
PADDING_BYTES = 2048  # so many may follow a WAV's last chunk without being taken for samples


class Part(NamedTuple):
    """A byte range that is a media file in itself. An end of 0 is the file's end."""

    start: int = 0
    end: int = 0
    length_is_wrong: bool = False


class _Bytes(io.BytesIO):
    """A file in memory that FFmpeg can seek in."""

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """Refuse a seek before the start with -1. FFmpeg tries those, and expects no exception."""
        return -1 if offset < 0 and whence == os.SEEK_SET else super().seek(offset, whence)


WHOLE = Part()


def open_media(media: Media | Pipe | str, part: Part = WHOLE) -> InputContainer:
    """Open a file, or one part of it, with FFmpeg. It may not open other files or any URL."""
    options = OPTIONS | {"ignore_length": "1"} if part.length_is_wrong else OPTIONS
    source: Any
    if isinstance(media, Pipe):
        source = media
        options = options | LIVE_OPTIONS
    elif isinstance(media, InMemory):
        source = _Bytes(media.data[part.start : part.end or None])
        suffix = re.split("[^0-9A-Za-z]", media.name)[-1]
        source.name = f"sound.{suffix}"  # the suffix helps FFmpeg to tell the format
    elif part.start or part.end:
        source = f"subfile,,start,{part.start},end,{part.end},,:file:{media}"
    else:
        source = f"file:{media}"
    container: InputContainer = av.open(source, "r", container_options=options)
    return container


def parts_of(media: Media | Pipe) -> list[Part]:
    """Return a file's parts. There is one, unless WAV or Ogg files were joined end to end."""
    if isinstance(media, Pipe):
        return [Part(length_is_wrong=media.is_wav)]  # its header came before its length was known
    if isinstance(media, InMemory):
        return _parts(io.BytesIO(media.data), len(media.data))
    try:
        status = os.stat(media)
        if not stat.S_ISREG(status.st_mode):
            raise UnusableAudio("unreadable: it is not an ordinary file")
        with open(media, "rb") as file:
            return _parts(file, status.st_size)
    except (OSError, ValueError) as error:
        raise UnreadableAudio.because(error) from None


def header_seconds(media: Media | str) -> float | None:
    """Return the length that the file claims, which may be 0, or None if it holds no audio."""
    try:
        with open_media(media) as container:
            seconds = max(0, container.duration or 0) / av.time_base
            return seconds if container.streams.audio else None
    except av.FFmpegError, ValueError:
        return None


def header_rate(media: Media | str) -> int:
    """Return the sample rate that the file claims, or 1 if it claims none."""
    try:
        with open_media(media) as container:
            return container.streams.audio[0].codec_context.sample_rate or 1
    except av.FFmpegError, ValueError, IndexError:
        raise UnusableAudio("undecodable: it has no audio that can be read") from None


def _parts(file: BinaryIO, size: int) -> list[Part]:
    head = file.read(512)
    if not head:
        raise UnusableAudio("empty: the file has no bytes")
    if PLAYLIST.match(head):
        raise UnusableAudio("playlist: it names other files, which are not followed")
    if head.startswith(b"RIFF") and head[8:12] == b"WAVE":
        return list(_wav_parts(file, size))
    if head.startswith(b"OggS"):
        return list(_ogg_parts(file))
    return [WHOLE]


def _wav_parts(file: BinaryIO, size: int) -> Iterator[Part]:
    """Walk a WAV's chunks, and yield a part for each RIFF header among them."""
    start = 0  # of the current part
    position = 12  # of the next chunk; the first follows "RIFF", a length and "WAVE"
    previous_name = b""
    while position + 8 <= size:
        file.seek(position)
        name, length = struct.unpack("<4sI", file.read(8))
        if name == b"RIFF":
            yield Part(start, position)
            start = position
            length = 4  # pass over "WAVE" alone, to reach this part's chunks
        elif not CHUNK_NAME.fullmatch(name) or position + 8 + length > size:
            # A recorder that was cut off leaves more samples than its header says.
            more = size - position > PADDING_BYTES and not name.startswith(APPENDED_TAGS)
            yield Part(start, length_is_wrong=more and previous_name == b"data")
            return
        previous_name = name
        position += 8 + length + length % 2  # chunks are padded to an even length
    yield Part(start)


def _ogg_parts(file: BinaryIO) -> Iterator[Part]:
    """Walk an Ogg file's pages, and yield a part for each link of a chain.

    Each link opens with one or more pages that are marked as a stream's first.
    """
    start = 0  # of the current part
    position = file.seek(0)  # of the next page
    previous_was_first = True
    while True:
        header = file.read(OGG_HEADER_BYTES)
        if len(header) < OGG_HEADER_BYTES or not header.startswith(b"OggS"):
            break
        is_first = bool(header[5] & 2)  # the flag for the beginning of a stream
        if is_first and not previous_was_first:
            yield Part(start, position)
            start = position
        previous_was_first = is_first
        segment_sizes = file.read(header[26])  # a byte each; the header ends with their number
        position = file.seek(sum(segment_sizes), os.SEEK_CUR)
    yield Part(start)
