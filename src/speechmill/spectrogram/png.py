"""Grayscale PNGs, several times faster than a general library makes and reads them.

Every row uses the "up" filter and the image is one IDAT chunk, so either direction is one
subtraction or sum, and one pass of deflate.
"""

import struct

import numpy as np
from isal import isal_zlib

from speechmill.errors import SpeechmillError
from speechmill.spectrogram.picture import Pixels

SIGNATURE = b"\x89PNG\r\n\x1a\n"
END = b"\0\0\0\0IEND\xaeB`\x82"
UP = 2
DATA_START = 41


def encode_png(pixels: Pixels) -> bytes:
    from speechmill.spectrogram.deflate import deflate  # readers do without numba

    height, width = pixels.shape
    rows = np.empty((height, width + 1), np.uint8)
    rows[:, 0] = UP
    rows[0, 1:] = pixels[0]
    np.subtract(pixels[1:], pixels[:-1], out=rows[1:, 1:])
    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    data = deflate(rows.ravel())
    return b"".join([SIGNATURE, *_chunk(b"IHDR", header), *_chunk(b"IDAT", data), END])


def png_shape(png: bytes) -> tuple[int, int]:
    """(height, width) of a whole PNG from `encode_png`."""
    whole = png.startswith(SIGNATURE) and png.endswith(END) and len(png) > DATA_START
    if not whole or png[DATA_START - 8 : DATA_START] != _idat_header(len(png) - DATA_START - 16):
        raise SpeechmillError("not a whole PNG as speechmill writes them")
    width, height = struct.unpack_from(">II", png, 16)
    return height, width


def decode_png(png: bytes) -> Pixels:
    """The pixels of a PNG from `encode_png`."""
    height, width = png_shape(png)
    data = isal_zlib.decompress(memoryview(png)[DATA_START:-16], bufsize=height * (width + 1))
    pixels = np.frombuffer(data, np.uint8).reshape(height, width + 1)[:, 1:].copy()
    # A running sum down the rows, in strips: few enough calls, each over whole rows.
    strips = pixels.reshape(-1, np.gcd(height, 16), width)
    for row in range(1, strips.shape[1]):
        strips[:, row] += strips[:, row - 1]
    for strip in range(1, len(strips)):
        strips[strip] += strips[strip - 1, -1]
    return pixels


def _idat_header(size: int) -> bytes:
    return struct.pack(">i", size) + b"IDAT"


def _chunk(kind: bytes, data: bytes) -> tuple[bytes, ...]:
    checksum = isal_zlib.crc32(data, isal_zlib.crc32(kind))
    return struct.pack(">I", len(data)), kind, data, struct.pack(">I", checksum)
