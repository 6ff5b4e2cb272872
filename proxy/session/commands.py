"""Carries out the statements that are not queries: transactions, settings, PREPARE and cursors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from proxy import errors
from proxy.catalog import TEMPORARY
from proxy.engines import Sink
from proxy.errors import Refusal, SqlError
from proxy.gateway import Gateway, Source
from proxy.session.held_rows import HeldRows
from proxy.session.portals import Portal, Prepared, Trace
from proxy.session.queries import Queries
from proxy.session.registry import Registry
from proxy.session.state import SessionState
from proxy.session.wrappers import Wrappers
from proxy.session.writes import Writes
from proxy.settings import KNOWN_SETTINGS, POLICY_STATUS, POLICY_VERSION, PURPOSE, spelled
from proxy.sql.commands import (
    Begin,
    Command,
    Declare,
    End,
    Execute,
    Fetch,
    Forget,
    Idle,
    Prepare,
    Savepoint,
    Set,
    SetModes,
    Show,
)
from proxy.sql.grammar.writer import quote_name
from proxy.sql.statements import Statement, statements
from proxy.sql.wrappers import Wrapper
from proxy.wire import backend
from proxy.wire.backend import Field
from proxy.wire.results import Collector, Discard


class Commands:
    def __init__(
        self,
        gateway: Gateway,
        source: Source,
        state: SessionState,
        queries: Queries,
        writes: Writes,
        registry: Registry,
    ) -> None:
        self._gateway, self._source = gateway, source
        self._state, self._queries, self._writes, self._registry = state, queries, writes, registry
        self.wrappers = Wrappers(state, queries, self.set, source.dialect)

    async def describe(self, prepared: Prepared, trace: Trace) -> tuple[tuple[int, ...], Sequence[Field] | None]:
        """Of a query or a write: its parameters' types, and its columns if it has any."""
        if prepared.statement and prepared.statement.is_write:
            return await self._writes.describe(prepared, trace)
        description = await self._queries.describe(prepared, trace)
        return description.parameter_types, description.fields

    async def fields(self, command: Command, trace: Trace) -> Sequence[Field] | None:
        match command:
            case Show(name):
                return _shown_fields(name)
            case Execute(name):
                return (await self.describe(self._registry.query(name), trace))[1]
            case Fetch("FETCH", name):
                return (await self._queries.describe(self._registry.portal(name).prepared, trace)).fields
        return None

    async def run(self, command: Command, portal: Portal, sink: Sink, trace: Trace, *, describe: bool) -> str:
        """Returns the command's tag."""
        if isinstance(command, Wrapper):
            return await self.wrappers.run(command, portal, sink, trace, describe=describe)
        match command:
            case Fetch():
                return await self._fetch(command, portal, sink, trace, describe)
            case Show(name):
                if name == "all":
                    rows = [[spelled(each), await self._show(each), ""] for each in sorted(KNOWN_SETTINGS)]
                else:
                    rows = [[await self._show(name)]]
                heading = backend.row_description(_shown_fields(name), portal.result_formats) if describe else b""
                sink.write(heading + b"".join(backend.data_row([*map(str.encode, row)]) for row in rows))
                trace.rows = len(rows)
                return "SHOW"
        return await self._change(command, portal, trace)

    async def resolve(self, command: Execute, portal: Portal, trace: Trace) -> None:
        """Makes the portal of an EXECUTE one of the statement that it names, bound to its arguments' values."""
        prepared = self._registry.query(command.name)
        values: Sequence[bytes | None] = ()
        if command.arguments:
            plan = await self._queries.plan(prepared, trace)
            if any(lookup.is_parameter for lookup in plan.lookups):
                hint = "The database would see the value. Use the driver's parameters, or a literal."
                raise Refusal(errors.NOT_SUPPORTED, "EXECUTE cannot pass a value to tokenize", hint=hint)
            computed = Collector()
            arguments = replace(portal, prepared=self._part(portal.prepared, command.arguments), result_formats=())
            arguments.prepared.types = portal.prepared.types
            await self._queries.run(arguments, computed, replace(trace), describe=True)
            values = computed.rows[0] if computed.rows else ()
            if not self._source.dialect.is_postgres and not prepared.types:  # it types a parameter by its value
                needed = computed.fields[: plan.parameters]
                types = (0 if field.type == backend.TEXT_TYPE else field.type for field in needed)
                prepared = replace(prepared, types=tuple(types), told=None, repeated=False)
        portal.prepared, portal.parameters, portal.parameter_formats = prepared, values, ()
        portal.miscount = errors.SYNTAX_ERROR

    async def set(self, name: str, value: str | None, *, local: bool = False) -> None:
        if name == PURPOSE and value:
            self._state.journal.clearance(value)
        await self._state.set(name, value, local=local)

    async def _end(self, trace: Trace, *, commit: bool) -> bool:
        """Whether it committed. A cursor that is to outlast the transaction is first read to its end."""
        held, has_committed = self._registry.to_be_held(), False
        try:
            for name in held if commit and self._state.status != "E" else ():
                await self._hold(self._registry.portal(name), trace)
        except BaseException:
            commit = False
            raise
        finally:
            self._registry.drop_portals()
            try:
                has_committed = await self._state.end(commit=commit)
            finally:
                for name in () if has_committed else held:
                    await self._registry.close_portal(name)
        return has_committed

    async def _hold(self, cursor: Portal, trace: Trace) -> None:
        await self._queries.hold(cursor, self._registry.room_to_hold(), trace)

    async def _show(self, name: str) -> str:
        if name == POLICY_VERSION:
            return self._gateway.authority.policy_version
        if name == POLICY_STATUS:
            return self._gateway.authority.policy_status
        return await self._state.show(name, self._source.catalog.search_path)

    async def _change(self, command: Command, portal: Portal, trace: Trace) -> str:
        match command:
            case Begin(tag, isolation, read_only):
                await self._state.begin(isolation, read_only)
                return tag
            case SetModes(prefix, isolation, read_only):
                for mode, value in (("isolation", isolation), ("read_only", read_only)):
                    if value:
                        await self.set(f"{prefix}_{mode}", value)
                return "SET"
            case End(commit):
                return "COMMIT" if await self._end(trace, commit=commit) else "ROLLBACK"
            case Savepoint(verb, name):
                made = await self._state.savepoint(verb, name)
                if verb == "ROLLBACK TO":
                    await self._registry.close_portals(since=made)
                return verb.split()[0]
            case Set(name, value, local, tag):
                for each in [name] if name else list(self._state.variables.current):
                    await self.set(each, value, local=local)
                return tag
            case Prepare():
                await self._prepare(command, portal.prepared, trace)
                return "PREPARE"
            case Idle(tag):
                return tag
            case Declare(name, query):
                if self._state.status == "I" and not command.is_held:
                    raise SqlError(errors.NO_TRANSACTION, "DECLARE CURSOR can only be used in transaction blocks")
                if query.is_write:
                    raise Refusal(errors.NOT_SUPPORTED, "a cursor can only be declared for a query")
                cursor = Portal(self._part(portal.prepared, query), portal.parameters, portal.parameter_formats)
                cursor.prepared.types, cursor.is_binary = portal.prepared.types, command.is_binary
                cursor.is_held, cursor.result_formats = command.is_held, (1,) if command.is_binary else ()
                if command.is_held:
                    cursor.bars_version = await self._state.journal.screening.current_version()
                await self._queries.describe(cursor.prepared, trace)
                await self._registry.add_portal(name, cursor)
                if self._state.status == "I":
                    await self._hold(cursor, trace)
                return "DECLARE CURSOR"
            case Forget():
                return await self._forget(command, portal, trace)
        raise AssertionError(command)

    async def _forget(self, command: Forget, portal: Portal, trace: Trace) -> str:
        verb, name = command.verb, command.name
        if (verb, name) == ("DISCARD", "TEMP"):
            await self._drop_temporaries(trace)
            return "DISCARD TEMP"
        if verb == "DISCARD":
            if self._state.status != "I":
                raise SqlError(errors.ACTIVE_TRANSACTION, "DISCARD ALL cannot run inside a transaction block")
            await self._change(Set(None, None), portal, trace)
            for cursor in [each for each, kept in self._registry.portals.items() if kept.is_held]:
                await self._registry.close_portal(cursor)
            await self._drop_temporaries(trace)
        if verb == "CLOSE" and name is not None:
            self._registry.portal(name)
            await self._registry.close_portal(name)
        elif verb == "CLOSE":
            await self._registry.close_portals()
        elif name is not None:
            self._registry.prepared(name)
            self._registry.close_prepared(name)
        else:
            self._registry.close_all_prepared()
        return ("CLOSE CURSOR" if verb == "CLOSE" else verb) + (" ALL" if name is None else "")

    async def _drop_temporaries(self, trace: Trace) -> None:
        journal = self._state.journal
        if not journal.is_private:
            return
        catalog = await journal.look(await self._state.connection(), None)
        for table in [table for name, table in catalog.tables.items() if name.schema == TEMPORARY]:
            kind = "TABLE" if table.definition is None else "VIEW"
            sql = f"DROP {kind} IF EXISTS {TEMPORARY}.{quote_name(table.name.name)} CASCADE"
            drop = Portal(Prepared(statements(sql, self._source.dialect)[0], (), sql))
            await self._writes.run(drop, Discard(), replace(trace), 0, describe=False)

    async def _prepare(self, command: Prepare, outer: Prepared, trace: Trace) -> None:
        prepared = self._part(outer, command.query)
        if command.types:
            described = await self._queries.describe(self._part(outer, command.types), trace)
            prepared.types = tuple(field.type for field in described.fields)
        await self.describe(prepared, trace)
        self._registry.add_prepared(command.name, replace(prepared, repeated=True))

    async def _fetch(self, command: Fetch, portal: Portal, sink: Sink, trace: Trace, describe: bool) -> str:
        cursor, shows = self._registry.portal(command.name), command.verb == "FETCH"
        if not (cursor.prepared.statement and cursor.prepared.statement.is_query):
            raise SqlError(errors.NOT_SUPPORTED, "only a query's rows can be fetched")
        # As in PostgreSQL, the formats of a Bind message override the declaration.
        formats = (1,) if cursor.is_binary and not portal.is_bound else portal.result_formats
        if not cursor.cursor:
            cursor.result_formats = formats
        elif shows and any(cursor.result_formats) != any(formats):
            if not (isinstance(cursor.cursor, HeldRows) and cursor.cursor.is_whole):
                raise SqlError(errors.NOT_SUPPORTED, "a cursor's rows must all be fetched in one format")
            await cursor.cursor.close()
            cursor.cursor, cursor.result_formats = None, formats
            await self._hold(cursor, trace)
        try:
            rows = await self._queries.fetch(
                cursor, command.count, sink if shows else Discard(), trace, describe=describe
            )
        except SqlError as error:
            error.offset = None  # it lies in the text of the DECLARE
            raise
        trace.rows = rows if shows else 0
        return f"{command.verb} {rows}"

    def _part(self, outer: Prepared, query: Statement) -> Prepared:
        return Prepared(query, outer.literals, outer.text)


def _shown_fields(setting: str) -> Sequence[Field]:
    return [*map(Field, ("name", "setting", "description") if setting == "all" else [spelled(setting)])]
