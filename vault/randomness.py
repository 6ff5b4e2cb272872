"""Random bytes for a whole batch, from one call to the system."""

from __future__ import annotations

import secrets


def random_pieces(count: int, size: int) -> list[bytes]:
    data = secrets.token_bytes(count * size)
    return [data[at : at + size] for at in range(0, len(data), size)]
