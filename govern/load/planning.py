"""Decides the type that each of the file's columns is converted to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from govern.load.columns import Column
from govern.load.faults import BadOption
from govern.load.matching import find
from govern.load.options import Options
from govern.load.progress import tracking
from govern.load.readers import Reader
from govern.load.values.inference import Inference
from govern.load.values.types import portable, sql_name


def plan_columns(
    reader: Reader, names: Sequence[str], settled: Mapping[str, Column], options: Options
) -> tuple[list[Column], list[str]]:
    """The columns, and warnings. Those not `settled` get their type from the operator, the file, or their values."""
    columns = {**_asked_for(names, settled, options), **settled}
    guesses = {}
    for index, (name, given) in enumerate(zip(names, reader.columns, strict=True)):
        if name not in columns and given.type is not None:
            columns[name] = Column(name, portable(given.type))
        elif name not in columns:
            guesses[index] = Inference(name, given.quoted, reader.spelling)
    for rows in tracking(reader.batches(), "finding types", reader.count) if guesses else ():
        for index, guess in guesses.items():
            guess.see(rows.batch.column(index), rows.numbers)
    warnings = []
    for index, guess in guesses.items():
        kind, warning = guess.conclude(reader.columns[index].position)
        columns[names[index]] = Column(names[index], kind)
        warnings += [warning] if warning else []
    return [columns[name] for name in names], warnings


def _asked_for(names: Sequence[str], settled: Mapping[str, Column], options: Options) -> dict[str, Column]:
    columns = {}
    for written, kind in options.types.items():
        if not (name := find(written, names)):
            raise BadOption(f"--type names {written}, which is not a column of the file")
        if name in settled and (has := settled[name].type) != kind:
            raise BadOption(f"--type cannot change {name}, which is {sql_name(has) or has} already")
        columns[name] = Column(name, kind)
    return columns
