"""Grayscale PNGs, several times faster than a general library makes and reads them.

Every row uses the "up" filter and the image is one IDAT chunk, so either direction is one
subtraction or sum, and one pass of deflate.
"""

import io
import struct

import numpy as np
from isal import isal_zlib

from speechmill.spectrogram.picture import Pixels

SIGNATURE = b"\x89PNG\r\n\x1a\n"
END = b"\0\0\0\0IEND\xaeB`\x82"
GREY = bytes([8, 0, 0, 0, 0])  # eight bits, one channel, not interlaced
UP = 2  # PNG's filter that stores each row as its difference from the row above
DATA_START = 41  # bytes before the pixels' data: the signature, IHDR, and IDAT's length and name
TRAILER = 16  # bytes after it: IDAT's checksum, and END


def encode_png(pixels: Pixels) -> bytes:
    """Return grey levels [height, width] as a PNG file's bytes."""
    from speechmill.spectrogram.deflate import deflate  # readers do without numba

    height, width = pixels.shape
    rows = np.empty((height, width + 1), np.uint8)
    rows[:, 0] = UP
    rows[0, 1:] = pixels[0]
    np.subtract(pixels[1:], pixels[:-1], out=rows[1:, 1:])
    header = struct.pack(">II", width, height) + GREY
    data = deflate(rows.ravel())
    return b"".join([SIGNATURE, *_chunk(b"IHDR", header), *_chunk(b"IDAT", data), END])


def png_shape(png: bytes) -> tuple[int, int]:
    """Return (height, width) of a PNG whose checksums are right, or else raise ValueError."""
    view = memoryview(png)
    position = len(SIGNATURE)
    if not (png.startswith(SIGNATURE) and png.endswith(END)):
        raise ValueError("it is not a whole PNG")
    while position < len(png):
        # A chunk is its data's length, its name, the data, and a checksum of the name and data.
        end = position + 8 + int.from_bytes(view[position : position + 4])
        if isal_zlib.crc32(view[position + 4 : end]).to_bytes(4) != view[end : end + 4]:
            raise ValueError("a checksum in the PNG is wrong")
        position = end + 4
    width, height = struct.unpack_from(">II", png, 16)
    return height, width


def decode_png(png: bytes) -> Pixels:
    """Return the grey levels [height, width] of any PNG. Another program's is handed to Pillow."""
    data_size = len(png) - DATA_START - TRAILER
    one_chunk = png[DATA_START - 8 : DATA_START] == _idat_header(data_size)
    if not (one_chunk and png[24:29] == GREY):
        return _by_pillow(png)
    width, height = struct.unpack_from(">II", png, 16)
    data = isal_zlib.decompress(memoryview(png)[DATA_START:-TRAILER], bufsize=height * (width + 1))
    if data[:: width + 1].count(UP) != height:  # each row starts with its filter
        return _by_pillow(png)
    pixels = np.frombuffer(data, np.uint8).reshape(height, width + 1)[:, 1:].copy()
    # A running sum down the rows, in strips: few enough calls, each over whole rows.
    strips = pixels.reshape(-1, np.gcd(height, 16), width)
    for row in range(1, strips.shape[1]):
        strips[:, row] += strips[:, row - 1]
    for strip in range(1, len(strips)):
        strips[strip] += strips[strip - 1, -1]
    return pixels


def _by_pillow(png: bytes) -> Pixels:
    from PIL import Image

    with Image.open(io.BytesIO(png)) as image:
        if image.mode.startswith("I"):  # `convert` would clip 16 bits, not scale them
            return np.array(np.array(image) >> 8, np.uint8)
        return np.array(image.convert("L"))


def _idat_header(size: int) -> bytes:
    return struct.pack(">i", size) + b"IDAT"


def _chunk(kind: bytes, data: bytes) -> tuple[bytes, ...]:
    """Return the pieces of a PNG chunk, to be joined: length, name, data and checksum."""
    checksum = isal_zlib.crc32(data, isal_zlib.crc32(kind))
    return struct.pack(">I", len(data)), kind, data, struct.pack(">I", checksum)
