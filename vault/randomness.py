"""Random bytes for a whole batch, from one call to the system."""

from __future__ import annotations

import secrets
import struct


def random_pieces(count: int, size: int) -> list[bytes]:
    return [piece for (piece,) in struct.iter_unpack(f"{size}s", secrets.token_bytes(count * size))]
