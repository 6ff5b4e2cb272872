"""Binds a statement to its arguments, which gives its columns without running it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import duckdb
from duckdb import DuckDBPyConnection
from duckdb.sqltypes import DuckDBPyType

from proxy.engines.duckdb.failures import is_fatal, translate
from proxy.engines.duckdb.parameters import Argument, sample_argument
from proxy.engines.duckdb.spelled import Spelled
from proxy.engines.duckdb.template import Template
from proxy.errors import SqlError

_SPELLED = re.compile(r"CAST\(\$argument_(\d+) AS [^()]+(?:\(\d+, ?\d+\))?(?:\[\])?\)|\$argument_(\d+)")
_EXPLAIN = "EXPLAIN "

_Columns = tuple[list[str], list[DuckDBPyType]]


class Bound:
    """Values go to DuckDB apart from the text. A cast around each keeps its type, which a NULL would not have."""

    def __init__(
        self, handle: DuckDBPyConnection, template: Template, arguments: Sequence[Argument], select_list: str = ""
    ) -> None:
        self._handle, self._template, self._arguments = handle, template, arguments
        self._prefix = f"SELECT {select_list} FROM (" if select_list else ""
        self._fillings = [_placeholder(number, arguments[number - 1]) for number in template.numbers]
        sql = template.fill(self._fillings)
        if select_list:
            sql = f"{self._prefix}{sql.rstrip().removesuffix(';')}\n)"
        values = {f"argument_{number}": arguments[number - 1].value for number in template.numbers}
        try:
            self.relation = handle.sql(sql, params=values or None)
        except duckdb.Error as error:
            raise self._explained(error, sql, values) from None
        self.types = self.relation.types

    @property
    def names(self) -> list[str]:
        """DuckDB names a column after its expression, so the parameters in a name are put back as they were."""
        names = self.relation.columns
        return [_SPELLED.sub(r"$\1\2", name) for name in names] if self._template.numbers else names

    @property
    def references(self) -> list[str]:
        return [f"#{place}" for place in range(1, len(self.types) + 1)]

    @property
    def can_run_again(self) -> bool:
        """DuckDB carries out anything but a plain query as it is bound, and so finds a PIVOT's columns."""
        return self.relation.type == "QUERY_RELATION" and "PIVOT" not in self._template.sql.upper()

    def projected(self, expressions: list[str]) -> Bound:
        if expressions == self.references:
            return self
        return Bound(self._handle, self._template, self._arguments, ", ".join(expressions))

    def locate(self, position: int) -> int | None:
        return self._template.offset(self._fillings, position - len(self._prefix.encode()))

    def _explained(self, error: duckdb.Error, sql: str, values: Mapping[str, object]) -> SqlError:
        """An error from binding a relation lacks its position; the same error from EXPLAIN has it."""
        if isinstance(error, duckdb.BinderException | duckdb.CatalogException):
            try:
                self._handle.execute(_EXPLAIN + sql, values).fetchall()
            except duckdb.Error as again:
                if type(again) is type(error):
                    return translate(again, lambda position: self.locate(position - len(_EXPLAIN)))
        return translate(error, self.locate)


def _placeholder(number: int, argument: Argument) -> str:
    return f"CAST($argument_{number} AS {argument.type})" if argument.type else f"$argument_{number}"


def bind(handle: DuckDBPyConnection, template: Template, arguments: Sequence[Argument]) -> Bound:
    if template.count > len(arguments):
        raise SqlError("42P02", f"there is no parameter ${template.count}")
    return Bound(handle, template, arguments)


def sample_columns(handle: DuckDBPyConnection, template: Template, types: Sequence[int]) -> _Columns:
    """Binds made-up values. Some functions read a text while they are bound, so a few are tried, NULL the last."""
    for text in ("1", "day") if template.numbers else ():
        try:
            return _columns(handle, template, [sample_argument(type_id, text) for type_id in types])
        except SqlError as error:
            if is_fatal(error):
                raise
    return _columns(handle, template, [sample_argument(type_id, None) for type_id in types])


def _columns(handle: DuckDBPyConnection, template: Template, arguments: Sequence[Argument]) -> _Columns:
    if template.may_write:  # which making a relation of it would carry out
        return Spelled(handle, template, arguments).columns()
    bound = bind(handle, template, arguments)
    return bound.names, bound.types
