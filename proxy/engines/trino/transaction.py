"""A session's transaction: one change, which waits for the commit. Used on the session's thread."""

from __future__ import annotations

import logging
import re
from dataclasses import dataclass

from proxy.catalog import TEMPORARY, Catalog, Table, TableName
from proxy.engines.duckdb.quoting import identifier
from proxy.engines.trino.client import Client, TrinoFailure
from proxy.engines.trino.directory import Listing
from proxy.engines.trino.failures import translate
from proxy.engines.trino.staging import new_stage, seize
from proxy.errors import INSUFFICIENT_PRIVILEGE, NOT_SUPPORTED, READ_ONLY, SCHEMA_CHANGED, UNDEFINED_SAVEPOINT, SqlError
from proxy.writes import STAGED

_SAVEPOINT = re.compile(r"(SAVEPOINT|RELEASE|ROLLBACK(?=.*\bTO\b))\b.*?(\S+)$", re.DOTALL)
# After any other failure the statement may have taken effect: one that is killed goes on with a commit that has begun.
_REFUSED = re.compile(
    r"\w+_(NOT_FOUND|ALREADY_EXISTS|NOT_EMPTY)|CONSTRAINT_VIOLATION|TRANSACTION_CONFLICT|PERMISSION_DENIED|NOT_SUPPORTED"
)

_log = logging.getLogger(__name__)


@dataclass
class Change:
    name: TableName | None  # None for a schema
    before: Table | None = None  # the table as it was found
    after: Table | None = None  # the table as it will be, once that is known
    stage: str = ""  # the SQL name of the table that holds the new rows
    deferred: str = ""  # or else the statement itself
    is_renaming: bool = False  # perhaps still, if the answer was lost


class Transaction:
    def __init__(self, client: Client, listing: Listing) -> None:
        self.change: Change | None = None
        self._client, self._listing = client, listing
        self._savepoints: list[tuple[str, int]] = []  # each with the number of writes before it
        self._writes = 0
        self._may_write = False

    @property
    def stand_ins(self) -> dict[TableName, str]:
        """By which the session reads what it has written."""
        change = self.change
        if not (change and change.name and change.stage):
            return {}
        both = f"(SELECT * FROM {self._sql(change.name)} UNION ALL SELECT * FROM {change.stage})"
        return {change.name: both if change.before else change.stage, TableName(TEMPORARY, STAGED): change.stage}

    def run(self, sql: str) -> None:
        sql = sql.strip().upper()
        if savepoint := _SAVEPOINT.match(sql):
            self._savepoint(savepoint[1], savepoint[2])
        elif sql.startswith(("COMMIT", "ROLLBACK")):
            self.end(commit=sql.startswith("COMMIT"))
        elif "REPEATABLE" in sql or "SERIALIZABLE" in sql:
            hint = "Each statement sees the tables as they are when it begins, as in READ COMMITTED."
            raise SqlError(NOT_SUPPORTED, "a Trino source does not have this isolation level", hint=hint)
        else:
            self._may_write = "READ WRITE" in sql or (self._may_write and "READ ONLY" not in sql)

    def end(self, *, commit: bool) -> None:
        self._savepoints, self._may_write = [], False
        try:
            if commit and self.change:
                self._commit(self.change)
        finally:
            self._discard()

    def stage_for(self, name: TableName, catalog: Catalog, *, is_new: bool) -> Change:
        """Counts as a write from here on: one that fails may yet have left its rows."""
        if is_new or not (self.change and self.change.name == name and self.change.stage):
            change = self._begin(Change(name, stage=self._sql(new_stage(name))))
            if not is_new:
                change.before = change.after = catalog.tables[name]
                self._client.execute(f"CREATE TABLE {change.stage} AS SELECT * FROM {self._sql(name)} WITH NO DATA")
        self._writes += 1
        assert self.change
        return self.change

    def defer(self, sql: str, name: TableName | None, catalog: Catalog) -> None:
        self._begin(Change(name, before=catalog.tables[name] if name else None, deferred=sql))
        self._writes += 1

    def _begin(self, change: Change) -> Change:
        if not self._may_write:
            raise SqlError(READ_ONLY, "cannot write in a read-only transaction")
        if (served := self._client.address.schemas) and not (change.name and change.name.schema in served):
            raise SqlError(INSUFFICIENT_PRIVILEGE, "this source serves only the schemas that govern.yaml lists")
        if self.change:
            message = "on Trino a transaction can create, fill or drop one table, or create or drop one schema"
            raise SqlError(NOT_SUPPORTED, message, hint="No commit spans two. Commit first.")
        self.change = change
        return change

    def _commit(self, change: Change) -> None:
        names = frozenset([change.name.name] if change.name else [])
        try:
            if change.name and self._listing.catalog(names).tables.get(change.name) != change.before:
                message = f"{change.name} was created, altered or dropped meanwhile, so nothing was written"
                raise SqlError(SCHEMA_CHANGED, message, hint="Run it again.")
        except TrinoFailure as failure:
            raise _not_committed(failure) from None
        try:
            self._publish(change)
        except TrinoFailure as failure:
            if failure.kind == "USER_ERROR" and _REFUSED.fullmatch(failure.name):
                raise _not_committed(failure) from None
            error = translate(failure)
            raise SqlError(error.sqlstate, error.message, hint="Look whether the commit landed.") from None
        try:
            if change.after is not change.before or not change.name:
                self._listing.catalog(names)
        except (TrinoFailure, SqlError):
            _log.warning("the catalog could not be read after a commit")

    def _publish(self, change: Change) -> None:
        if not (change.name and change.stage):
            self._client.execute(change.deferred)
            return
        target = self._sql(change.name)
        if change.before:
            names = ", ".join(identifier(column.name) for column in change.before.columns)
            self._client.execute(f"INSERT INTO {target} ({names}) SELECT {names} FROM {change.stage}")
        else:
            change.is_renaming = True
            self._client.execute(f"ALTER TABLE {change.stage} RENAME TO {target}")
            change.stage = ""

    def _discard(self) -> None:
        change, self.change, self._writes = self.change, None, 0
        if change and change.name and change.stage:
            try:
                stage = seize(self._client, change.stage, change.name) if change.is_renaming else change.stage
                self._client.execute(f"DROP TABLE IF EXISTS {stage}")
            except TrinoFailure as failure:
                _log.warning("the table %s is left until the next purge: %s", change.stage, failure)

    def _savepoint(self, verb: str, name: str) -> None:
        if verb == "SAVEPOINT":
            self._savepoints.append((name, self._writes))
            return
        depths = [depth for depth, (known, _) in enumerate(self._savepoints) if known == name]
        if not depths:
            raise SqlError(UNDEFINED_SAVEPOINT, "the savepoint does not exist")
        writes = self._savepoints[depths[-1]][1]
        if verb == "ROLLBACK" and writes not in (0, self._writes):
            message = "Trino cannot roll back to this savepoint and keep the changes made before it"
            raise SqlError(NOT_SUPPORTED, message, hint="Roll back the whole transaction.")
        if verb == "ROLLBACK" and not writes:
            self._discard()
        del self._savepoints[depths[-1] + (verb == "ROLLBACK") :]

    def _sql(self, name: TableName) -> str:
        return identifier(self._client.address.catalog, name.schema, name.name)


def _not_committed(failure: TrinoFailure) -> SqlError:
    """Lineage goes by the SQLSTATE's class to know that it did not happen."""
    error = translate(failure)
    sqlstate = error.sqlstate if error.sqlstate.startswith("23") else "40000"
    return SqlError(sqlstate, f"{error.message}; nothing was written", hint=error.hint)
