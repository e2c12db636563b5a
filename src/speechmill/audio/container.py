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

from speechmill.audio.given import InMemory, Media
from speechmill.runtime.errors import UnreadableAudio, UnusableAudio

PLAYLIST = re.compile(rb"(\xef\xbb\xbf)?\s*(#EXTM3U|ffconcat|\[playlist\]|<\?xml.*<MPD)", re.S)
FORMATS_THAT_OPEN_OTHER_FILES = {"concat", "dash", "hls", "imf", "sdp", "vobsub"}
OPTIONS = {
    "protocol_whitelist": "file,subfile",
    "format_whitelist": ",".join(av.formats_available - FORMATS_THAT_OPEN_OTHER_FILES),
}
CHUNK_NAME = re.compile(rb"[\w ]{4}")
APPENDED_TAGS = (b"ID3", b"TAG", b"APET")
PADDING_BYTES = 2048


class Part(NamedTuple):
    """A byte range that is a media file in itself. An end of 0 is the file's end."""

    start: int = 0
    end: int = 0
    length_is_wrong: bool = False


class _Bytes(io.BytesIO):
    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """FFmpeg tries seeks before the start, and expects a refusal, not an exception."""
        return -1 if offset < 0 and whence == os.SEEK_SET else super().seek(offset, whence)


WHOLE = Part()


def open_media(media: Media | str, part: Part = WHOLE) -> InputContainer:
    options = OPTIONS | {"ignore_length": "1"} if part.length_is_wrong else OPTIONS
    source: Any
    if isinstance(media, InMemory):
        source = _Bytes(media.data[part.start : part.end or None])
        source.name = f"sound.{re.split('[^0-9A-Za-z]', media.name)[-1]}"
    else:
        subfile = f"subfile,,start,{part.start},end,{part.end},,:" if part.start or part.end else ""
        source = f"{subfile}file:{media}"
    container: InputContainer = av.open(source, "r", container_options=options)
    return container


def parts_of(media: Media) -> list[Part]:
    """One part, unless WAV or Ogg files were joined end to end."""
    if isinstance(media, InMemory):
        return _parts(io.BytesIO(media.data), len(media.data))
    try:
        if not stat.S_ISREG((status := os.stat(media)).st_mode):
            raise UnusableAudio("unreadable: it is not an ordinary file")
        with open(media, "rb") as file:
            return _parts(file, status.st_size)
    except (OSError, ValueError) as error:
        raise UnreadableAudio.because(error) from None


def header_seconds(media: Media | str) -> float | None:
    """The length that the file claims, which may be 0. None if it holds no audio."""
    try:
        with open_media(media) as container:
            seconds = max(0, container.duration or 0) / av.time_base
            return seconds if container.streams.audio else None
    except av.FFmpegError, ValueError:
        return None


def header_rate(media: Media | str) -> int:
    """The sample rate that the file claims."""
    try:
        with open_media(media) as container:
            return container.streams.audio[0].codec_context.sample_rate or 1
    except av.FFmpegError, ValueError, IndexError:
        raise UnusableAudio("undecodable: it has no audio that can be read") from None


def _parts(file: BinaryIO, size: int) -> list[Part]:
    if not (head := file.read(512)):
        raise UnusableAudio("empty: the file has no bytes")
    if PLAYLIST.match(head):
        raise UnusableAudio("playlist: it names other files, which are not followed")
    if head.startswith(b"RIFF") and head[8:12] == b"WAVE":
        return list(_wav_parts(file, size))
    return list(_ogg_parts(file)) if head.startswith(b"OggS") else [WHOLE]


def _wav_parts(file: BinaryIO, size: int) -> Iterator[Part]:
    start, position, previous = 0, 12, b""
    while position + 8 <= size:
        file.seek(position)
        name, length = struct.unpack("<4sI", file.read(8))
        if name == b"RIFF":
            yield Part(start, position)
            start, length = position, 4
        elif not CHUNK_NAME.fullmatch(name) or position + 8 + length > size:
            # A recorder that was cut off leaves more samples than its header says.
            more = size - position > PADDING_BYTES and not name.startswith(APPENDED_TAGS)
            yield Part(start, length_is_wrong=more and previous == b"data")
            return
        previous, position = name, position + 8 + length + length % 2
    yield Part(start)


def _ogg_parts(file: BinaryIO) -> Iterator[Part]:
    """Each link of a chain opens with one or more pages that are marked as a stream's first."""
    start, position, opening = 0, file.seek(0), True
    while len(header := file.read(27)) == 27 and header.startswith(b"OggS"):
        first = bool(header[5] & 2)
        if first and not opening:
            yield Part(start, position)
            start = position
        opening, position = first, file.seek(sum(file.read(header[26])), os.SEEK_CUR)
    yield Part(start)
