"""Reads the rows that a test gives into what their tables would store."""

from __future__ import annotations

from dataclasses import dataclass, field

from govern.errors import InvalidPolicies, Mistake
from govern.lineage.facts import FullName
from govern.policy import Caller
from govern.policy.expectations import Cell, GivenRows
from govern.policy.masking import Masking
from govern.policy.shape import Unfit
from govern.review.regime import Regime
from govern.testing.callers import today
from govern.testing.names import Names, mistaken
from govern.testing.sandbox.foreign import FOREIGN
from govern.testing.sandbox.values import Values, as_text
from govern.testing.sandbox.vault import FixtureVault
from proxy.catalog import Column, Table, TableName

_ANYBODY = Caller("", None, (), {})  # how a column is stored is the same for all


@dataclass(frozen=True)
class Fixture:
    vault: FixtureVault
    tables: dict[TableName, list[dict[str, str]]] = field(default_factory=dict)  # each cell as SQL; none is NULL

    def rows(self, table: Table) -> list[dict[str, str]] | None:
        """A parent holds the rows of its partitions and child tables. None if neither it nor they are given."""
        given = [self.tables[name] for name in (table.name, *table.descendants) if name in self.tables]
        return [row for rows in given for row in rows] if given else None


class FixtureReader:
    def __init__(self, regime: Regime, names: Names, values: Values) -> None:
        self._regime, self._names, self._values = regime, names, values

    def read(self, given: tuple[GivenRows, ...], source: str) -> Fixture:
        """A shared fixture may hold tables of other sources too. Raises InvalidPolicies, with all mistakes."""
        fixture, mistakes = Fixture(FixtureVault(self._regime.policies)), list[Mistake]()
        for each in given:
            try:
                name = self._names.table(each.table, source)
                if (table := self._regime.tables[name]).definition is not None:
                    raise mistaken(each.table, f"{name} is a view", "give rows to the tables that it reads")
            except InvalidPolicies as error:
                mistakes += error.mistakes
                continue
            rows = [self._row(name, cells, fixture.vault, mistakes) for cells in each.rows]
            if name.source == source:
                fixture.tables.setdefault(table.name, []).extend(rows)
        if mistakes:
            raise InvalidPolicies(mistakes)
        return fixture

    def _row(
        self, table: FullName, cells: tuple[Cell, ...], vault: FixtureVault, mistakes: list[Mistake]
    ) -> dict[str, str]:
        row: dict[str, str] = {}
        for cell in cells:
            try:
                column = self._names.column(table, cell.column)
                if column.name in row:
                    raise Unfit("it is given twice")
                if cell.value is not None:
                    row[column.name] = self._stored(table, column, cell.value, vault)
            except InvalidPolicies as error:
                mistakes += error.mistakes
            except Unfit as unfit:
                mistakes.append(cell.place.mistake(f"{table}.{cell.column.text}: {unfit.message}", unfit.suggestion))
        return row

    def _stored(self, table: FullName, column: Column, value: object, vault: FixtureVault) -> str:
        question = self._regime.question(_ANYBODY, table, today())
        if self._regime.policies.protection:
            protected = Masking(question, question.table.columns.index(column)).access().protected
            value = vault.protect(protected, as_text(value)) if protected else value
        if foreign := FOREIGN.get(self._regime.snapshot.dialects[table.source]):
            if not foreign.duckdb_type(column):
                raise Unfit(f"a fixture cannot hold the type {column.type}", "leave the column out")
            if column.width and len(as_text(value).rstrip(" ")) != column.width:
                raise Unfit(f"a fixture cannot pad or cut a value to character({column.width})", "fill the width")
            column = foreign.stand_in(column)
        return self._values.sql(value, column)
