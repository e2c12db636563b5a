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
    """Return the bits in the Huffman code of each byte, and last of `END_OF_BLOCK`."""
    # Each byte is a signed difference between two grey levels.
    steps = np.abs(np.arange(256, dtype=np.uint8).view(np.int8).astype(float))
    shares = [*np.maximum(np.exp(-steps / SPREAD) / (2 * SPREAD), RAREST), RAREST]
    # Whole numbers, so that the last bit of `exp` cannot change the code between machines.
    trees = sorted((round(share * 2**16), [symbol]) for symbol, share in enumerate(shares))
    lengths = [0] * len(shares)
    while len(trees) > 1:
        weight, symbols = heapq.heappop(trees)
        other_weight, others = heapq.heappop(trees)
        for symbol in symbols + others:
            lengths[symbol] += 1
        heapq.heappush(trees, (weight + other_weight, symbols + others))
    return lengths


def _canonical_codes(lengths: list[int]) -> list[int]:
    """Return each symbol's canonical Huffman code, given the codes' lengths.

    They are bit-reversed, because deflate packs from the low end but sends codes from the high end.
    """
    codes = [0] * len(lengths)
    code = -1
    previous_length = 0
    for length, symbol in sorted((length, symbol) for symbol, length in enumerate(lengths)):
        code = (code + 1) << (length - previous_length)
        previous_length = length
        codes[symbol] = int(f"{code:0{length}b}"[::-1], 2)
    return codes


def _header(lengths: list[int]) -> list[tuple[int, int]]:
    """Return (value, bits) for zlib's header, and that of one final block with its own code."""
    fields = [
        (0x0178, 16),  # zlib's header
        (1, 1),  # BFINAL: this block is the last
        (2, 2),  # BTYPE: it sends its own Huffman code
        (0, 5),  # HLIT: 257 literal codes
        (0, 5),  # HDIST: one distance code
        (15, 4),  # HCLEN: 19 codes in which the lengths are sent
    ]
    # The three codes for repeats are unused. Each length, 0 to 15, is itself sent in four bits.
    fields += [(0, 3)] * 3 + [(4, 3)] * 16
    four_bits = _canonical_codes([4] * 16)
    return fields + [(four_bits[length], 4) for length in [*lengths, 1]]  # and an unused distance


def _pair_table(singles: NDArray[np.uint64]) -> NDArray[Any]:
    """Return an entry for each pair of bytes, as [second, first].

    An entry has both codes in its high bits, and their total length in the low eight.
    """
    codes, lengths = singles[:256, 0], singles[:256, 1]
    both_codes = codes[None, :] | (codes[:, None] << lengths[None, :])
    both_lengths = lengths[None, :] + lengths[:, None]
    table: NDArray[Any] = (both_codes << 8) | both_lengths
    return table


_LENGTHS = _code_lengths()
_SINGLES = np.array([_canonical_codes(_LENGTHS), _LENGTHS], np.uint64).T  # rows of (code, bits)
_HEADER = np.array(_header(_LENGTHS), np.uint64)
_PAIRS = _pair_table(_SINGLES)


def deflate(data: NDArray[np.uint8]) -> bytes:
    """Return `data` as a zlib stream. Bytes are coded two at a time, and an odd last one alone."""
    even = len(data) // 2 * 2
    tail = _SINGLES[[*data[even:], END_OF_BLOCK]]
    words = np.empty(len(data) // 2 + len(_HEADER), "<u4")
    size = _pack(_HEADER, data[:even].view("<u2"), _PAIRS.ravel(), tail, words)
    checksum = isal_zlib.adler32(data.data).to_bytes(4)
    return b"".join([words.view(np.uint8)[:size].data, checksum])


@compiled()
def _pack(
    head: NDArray[np.uint64],
    pairs: NDArray[np.uint16],
    table: NDArray[np.uint64],
    tail: NDArray[np.uint64],
    words: NDArray[np.uint32],
) -> int:
    """Write `head`, the pairs' codes and `tail` end to end in `words`. Return the bytes used."""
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
    """Append `bits` bits of `value` at bit `position`. Return the new `held` and `position`.

    `held` is the word being filled. There is no branch: the word is written every time, and
    dropped from `held` once it is full.
    """
    used = position & np.uint64(31)
    held |= value << used
    words[position >> np.uint64(5)] = held
    return held >> ((used + bits) & np.uint64(32)), position + bits
