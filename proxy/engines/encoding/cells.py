"""Cells are an Arrow array of byte strings, one for each row. These are the ways to make and combine them."""

from __future__ import annotations

from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Cells: TypeAlias = pa.LargeBinaryArray
Numbers: TypeAlias = NDArray[Any]

BYTES = pa.large_binary()


@cache
def constant(value: bytes) -> pa.Scalar:
    return pa.scalar(value, BYTES)


def spelled(values: pa.Array) -> Cells:
    """Arrow's own text for each value."""
    return values.cast(pa.large_string()).view(BYTES)


def numbers(values: pa.Array, layout: str) -> Numbers:
    """The raw values of a fixed-width array. Those of its NULLs are arbitrary."""
    item = np.dtype(layout)
    return np.frombuffer(values.buffers()[1], item, len(values), values.offset * item.itemsize)


def offsets(cells: Cells) -> Numbers:
    return np.frombuffer(cells.buffers()[1], np.int64, len(cells) + 1, cells.offset * 8)


def sizes(cells: Cells) -> Numbers:
    bounds = offsets(cells)
    return bounds[1:] - bounds[:-1]


def content(cells: Cells) -> memoryview:
    bounds = offsets(cells)
    return memoryview(cells.buffers()[2] or b"").cast("B")[bounds[0] : bounds[-1]]


def nulls(values: pa.Array) -> Numbers:
    mask: Numbers = values.is_null().to_numpy(zero_copy_only=False)
    return mask


def from_offsets(bounds: Numbers, data: Numbers | bytes) -> Cells:
    return pa.Array.from_buffers(BYTES, len(bounds) - 1, [None, pa.py_buffer(bounds), pa.py_buffer(data)])


def packed(values: Numbers) -> Cells:
    """Each item of an array, or each row of a matrix, as it lies in memory."""
    width = values.nbytes // len(values)
    return from_offsets(np.arange(0, values.nbytes + 1, width), np.ascontiguousarray(values))


def ragged(matrix: Numbers, keep: Numbers) -> Cells:
    """Each row of a matrix, less the items that `keep` rules out."""
    bounds = np.zeros(len(matrix) + 1, np.int64)
    np.cumsum(keep.sum(axis=1) * matrix.itemsize, out=bounds[1:])
    return from_offsets(bounds, matrix[keep])


def record(layout: str, *fields: Numbers | int) -> Cells:
    """Packs one number of each field into a cell; `layout` lists their NumPy types."""
    records = np.empty(np.broadcast(*fields).size, layout)
    for name, values in zip(records.dtype.names or (), fields, strict=True):
        records[name] = values
    return packed(records.view(np.uint8).reshape(len(records), -1))


def join(*parts: Cells | bytes) -> Cells:
    """Row by row; a NULL part adds nothing."""
    arrays = [constant(part) if isinstance(part, bytes) else part for part in parts]
    return pc.binary_join_element_wise(*arrays, constant(b""), null_handling="replace")


def choose(condition: Numbers, chosen: Cells | bytes, otherwise: Cells | bytes) -> Cells:
    branches = [constant(part) if isinstance(part, bytes) else part for part in (chosen, otherwise)]
    return pc.if_else(pa.array(condition), *branches)


def with_nulls(cells: Cells, source: pa.Array) -> Cells:
    return pc.if_else(source.is_valid(), cells, pa.scalar(None, BYTES)) if source.null_count else cells


def length_words(cells: Cells) -> tuple[Cells, Numbers]:
    """The word that goes before each value on the wire, and the size of both together."""
    lengths = sizes(cells)
    if cells.null_count:
        lengths = np.where(nulls(cells), -1, lengths)
    return packed(lengths.astype(">i4")), np.maximum(lengths, 0) + 4
