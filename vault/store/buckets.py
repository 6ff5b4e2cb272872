"""The small integers that the store indexes in place of digests and tokens.

Those are random, so a batch rewrites pages all over their indexes, and the smaller an entry, the fewer the pages.
A lookup finds the bucket, and then compares the whole text.
"""

from __future__ import annotations

import struct
from binascii import a2b_base64
from collections.abc import Iterable
from zlib import crc32

HOLDER_BITS = 20
_HOLDER_MASK = (1 << HOLDER_BITS) - 1
_DIGEST, _CLAIM = struct.Struct("!I11x"), struct.Struct("!I11xI11x")  # the first four bytes of each digest


def of_tokens(tokens: Iterable[str]) -> list[int]:
    return [check >> 1 for check in map(crc32, map(str.encode, tokens))]


def of_subjects(subjects: Iterable[str]) -> list[int]:
    return [start >> 1 for (start,) in _DIGEST.iter_unpack(a2b_base64("".join(subjects)))]


def of_digests(digests: Iterable[str]) -> list[int]:
    """The first of the buckets that each value's holders are spread over."""
    return [start >> 5 << HOLDER_BITS for (start,) in _DIGEST.iter_unpack(a2b_base64("".join(digests)))]


def of_claims(claims: Iterable[str]) -> list[int]:
    starts = _CLAIM.iter_unpack(a2b_base64("".join(claims)))
    return [digest >> 5 << HOLDER_BITS | holder & _HOLDER_MASK for digest, holder in starts]
