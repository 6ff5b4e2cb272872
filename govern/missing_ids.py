"""Keeps NaN, which is how a float column says that an id is missing, from naming one subject for all such rows."""

import pyarrow as pa
import pyarrow.compute as pc


def without_nan(ids: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_nan(ids), None, ids) if ids.type in (pa.float32(), pa.float64()) else ids
