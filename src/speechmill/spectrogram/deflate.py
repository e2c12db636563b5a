"""A zlib stream (RFC 1950, 1951) for the differences between a spectrogram's rows.

They are noise with a known spread, so searching for repeats and counting symbols, where a
general compressor spends its time, gain nothing. One fixed Huffman code packs them nearly as
tightly as ISA-L does, in a third of the time. With ISA-L, stored preparation takes 18 % longer.
"""

import heapq
from typing import Any

import numba
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from speechmill.spectrogram.compiled import compiled

END_OF_BLOCK = 256
SPREAD = 5.6  # decibels; the scale of the Laplace distribution that the differences follow
RAREST = 2.0**-13  # keeps every code within deflate's 15 bits, and two of them within 32


def _code_lengths() -> list[int]:
    steps = np.abs(np.arange(256, dtype=np.uint8).view(np.int8).astype(float))
    shares = [*np.maximum(np.exp(-steps / SPREAD) / (2 * SPREAD), RAREST), RAREST]
    # Whole numbers, so that the last bit of `exp` cannot change the code between machines.
    trees = sorted((round(share * 2**16), [symbol]) for symbol, share in enumerate(shares))
    lengths = [0] * len(shares)
    while len(trees) > 1:
        (weight, symbols), (other_weight, others) = heapq.heappop(trees), heapq.heappop(trees)
        for symbol in symbols + others:
            lengths[symbol] += 1
        heapq.heappush(trees, (weight + other_weight, symbols + others))
    return lengths


def _canonical_codes(lengths: list[int]) -> list[int]:
    """Bit-reversed, because deflate packs from the low end but sends codes from the high end."""
    codes, code, previous = [0] * len(lengths), -1, 0
    for length, symbol in sorted((length, symbol) for symbol, length in enumerate(lengths)):
        code, previous = (code + 1) << (length - previous), length
        codes[symbol] = int(f"{code:0{length}b}"[::-1], 2)
    return codes


def _header(lengths: list[int]) -> list[tuple[int, int]]:
    """(value, bits) for zlib's header, and for one final block that sends its own code."""
    fields = [(0x0178, 16), (1, 1), (2, 2), (0, 5), (0, 5), (15, 4)]
    fields += [(0, 3)] * 3 + [(4, 3)] * 16  # each length, 0 to 15, is itself sent in four bits
    four_bits = _canonical_codes([4] * 16)
    return fields + [(four_bits[length], 4) for length in [*lengths, 1]]  # and an unused distance


_LENGTHS = _code_lengths()
_SINGLES = np.array([_canonical_codes(_LENGTHS), _LENGTHS], np.uint64).T
_HEADER = np.array(_header(_LENGTHS), np.uint64)
# For each pair of bytes: both codes in the high bits, and their total length in the low eight.
_FIRST, _SECOND = _SINGLES[None, :256], _SINGLES[:256, None]
_PAIRS: NDArray[Any] = (_FIRST[..., 0] | _SECOND[..., 0] << _FIRST[..., 1]) << 8 | (
    _FIRST + _SECOND
)[..., 1]


def deflate(data: NDArray[np.uint8]) -> bytes:
    even = len(data) // 2 * 2
    tail = _SINGLES[[*data[even:], END_OF_BLOCK]]
    words = np.empty(len(data) // 2 + len(_HEADER), "<u4")
    size = _pack(_HEADER, data[:even].view("<u2"), _PAIRS.ravel(), tail, words)
    return b"".join([words.view(np.uint8)[:size].data, isal_zlib.adler32(data.data).to_bytes(4)])


@compiled()
def _pack(
    head: NDArray[np.uint64],
    pairs: NDArray[np.uint16],
    table: NDArray[np.uint64],
    tail: NDArray[np.uint64],
    words: NDArray[np.uint32],
) -> int:
    """Write the fields and the pairs' codes end to end. Returns the number of bytes."""
    held = position = np.uint64(0)
    for value, bits in head:
        held, position = _put(words, held, position, value, bits)
    for pair in pairs:
        entry = table[pair]
        held, position = _put(words, held, position, entry >> np.uint64(8), entry & np.uint64(255))
    for value, bits in tail:
        held, position = _put(words, held, position, value, bits)
    words[position >> np.uint64(5)] = held
    return int(np.int64(position) + 7) // 8


@numba.njit(inline="always")
def _put(
    words: NDArray[np.uint32],
    held: np.uint64,
    position: np.uint64,
    value: np.uint64,
    bits: np.uint64,
) -> tuple[np.uint64, np.uint64]:
    """With no branch: the word is written every time, and dropped from `held` once it is full."""
    used = position & np.uint64(31)
    held |= value << used
    words[position >> np.uint64(5)] = held
    return held >> ((used + bits) & np.uint64(32)), position + bits
