"""The one way in for a statement. Whatever becomes of it, it leaves exactly one audit record."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable, Mapping, Sequence

from proxy import errors
from proxy.engines import Sink
from proxy.errors import Refusal, SqlError
from proxy.evidence import Event
from proxy.gateway import Gateway, Source
from proxy.session.commands import Commands
from proxy.session.journal import Journal
from proxy.session.portals import Portal, Prepared, Trace
from proxy.session.queries import Queries
from proxy.session.registry import Registry
from proxy.session.state import SessionState
from proxy.session.writes import Writes
from proxy.sql.commands import Command, Declare, End, Execute, Savepoint, parse_command
from proxy.sql.context import Context
from proxy.sql.plan import Plan
from proxy.sql.shape import original_offset
from proxy.sql.statements import Statement
from proxy.sql.wrappers import Wrapper
from proxy.wire import backend
from proxy.wire.backend import Field


class Session:
    def __init__(self, gateway: Gateway, source: Source, user: str, client: str, claims: Hashable = None) -> None:
        self._gateway, self._source, self._user, self.client = gateway, source, user, client
        self._claims = claims
        self.state = SessionState(source.engine, Journal(gateway, source, user, claims))
        self.registry = Registry(self._record)
        self.recorder = gateway.recorder
        self.sent_ahead = 0.0  # when the engine was given the statement that comes next, if it has it already
        self.queries = Queries(gateway, source, user, self.state)
        self.writes = Writes(self.state, self.queries)
        self._commands = Commands(gateway, source, self.state, self.queries, self.writes, self.registry)

    async def start(self, settings: Mapping[str, str]) -> None:
        await self._gateway.check_catalog(self._source, frozenset())
        try:
            for name, value in settings.items():
                await self._commands.set(name, value)
        except Refusal as error:  # such as a purpose that the caller does not hold
            self.reject(error)
            raise
        self.state.variables.initial = self.state.variables.current
        await self.sync()

    async def close(self) -> None:
        self.registry.drop_portals()
        await self.registry.close_portals()
        await self.state.close()

    async def read(self, sql: str, types: tuple[int, ...] = ()) -> Sequence[Prepared]:
        try:
            statements, literals = await self._gateway.read(sql, self._source.dialect, self.state.variables.escapes)
        except SqlError as error:
            self.reject(error, sql)
            raise
        return [Prepared(statement, literals, sql, types) for statement in statements]

    def recall(self, sql: str, types: tuple[int, ...] = ()) -> Prepared | None:
        """The text's one statement, if its shape has been read before."""
        statements, literals = self._gateway.recall(sql, self._source.dialect, self.state.variables.escapes)
        return Prepared(statements[0], literals, sql, types) if len(statements) == 1 else None

    def watch(self, context: Context) -> Callable[[float], bool]:
        """As `Queries.is_current`, but cheaper, and only for as long as the session rests."""
        return self._gateway.watch(self._source, context, self._claims)

    def reject(self, error: SqlError, text: str = "", statement: Statement | None = None) -> None:
        """Records a statement that was turned away before it could be looked at."""
        self._failed(self._trace(statement), error, text)

    async def explain(self, prepared: Prepared) -> Plan:
        """The plan, even if it is a refusal. Nothing is run, so nothing is recorded."""
        trace = self._trace(prepared.statement)
        try:
            return await self.queries.plan(prepared, trace)
        except Refusal:
            if trace.plan:
                return trace.plan
            raise

    async def describe(self, prepared: Prepared) -> tuple[tuple[int, ...], Sequence[Field] | None]:
        """The parameters' types, and the columns if there are any. Only a failure is recorded."""
        if not prepared.statement:
            return prepared.types, None
        trace = self._trace(prepared.statement)
        try:
            command = await self._admit(prepared)
            if isinstance(command, Declare):
                inner = Prepared(command.query, prepared.literals, prepared.text, prepared.types)
                return (await self.queries.describe(inner, trace)).parameter_types, None
            if isinstance(command, Wrapper):
                return await self._commands.wrappers.describe(command, prepared, trace)
            if command:
                return prepared.types, await self._commands.fields(command, trace)
            return await self._commands.describe(prepared, trace)
        except SqlError as error:
            self._failed(trace, error, prepared.text)
            raise

    async def execute(self, portal: Portal, sink: Sink, limit: int = 0, *, describe: bool) -> bytes:
        """Writes the rows, after their description if that is asked for. Returns the message that ends the answer."""
        prepared = portal.prepared
        if not prepared.statement:
            return backend.EMPTY_QUERY
        if portal.finished:
            return backend.command_complete("SELECT 0")
        trace, portal.suspended = portal.suspended or self._trace(prepared.statement), None
        try:
            command = await self._admit(prepared)
            if isinstance(command, Execute):
                await self._commands.resolve(command, portal, trace)
                command = None
            tag: str | None
            if command:
                tag = await self._commands.run(command, portal, sink, trace, describe=describe)
            elif portal.prepared.statement and portal.prepared.statement.is_write:
                tag = await self.writes.run(portal, sink, trace, limit, describe=describe)
            elif not limit and not portal.cursor:
                await self.queries.run(portal, sink, trace, describe=describe)
                tag = f"SELECT {trace.rows}"
            else:
                rows = await self.queries.fetch(portal, limit, sink, trace, describe=describe)
                tag = None if rows == limit > 0 else f"SELECT {rows}"
        except BaseException as error:
            if isinstance(error, SqlError) and portal.prepared is not prepared:
                error.offset = None  # it lies in the text of the PREPARE
            self._failed(trace, error, prepared.text)
            raise
        if tag is None:
            portal.suspended = trace
            return backend.PORTAL_SUSPENDED
        portal.finished = True
        self._record(trace)
        return backend.command_complete(tag)

    async def sync(self) -> None:
        """Ends the transaction that a statement outside any other runs in. Raises if its writes are lost."""
        if self.state.status == "I":
            if self.registry.portals:
                self.registry.drop_portals()
            if self.state.is_unsettled:
                has_written = self.state.journal.has_written
                try:
                    await self.state.end(commit=True)
                except SqlError as error:
                    if has_written:  # otherwise the database has gone, and the next statement will say so
                        self.reject(error)
                        raise

    async def changed_settings(self) -> dict[str, str]:
        return await self.state.changed_settings(self._source.catalog.search_path)

    async def _admit(self, prepared: Prepared) -> Command | None:
        """What holds for every statement. Gives the command, unless it is a query or a write."""
        gateway, statement = self._gateway, prepared.statement
        assert statement
        is_planned = statement.is_query or statement.is_write
        command = None if is_planned else parse_command(statement, prepared.literals, self._source.dialect)
        if gateway.recorder.failing and not isinstance(command, End):
            hint = "Tell Govern's operator. Statements are accepted again once it can."
            raise Refusal(errors.IO_ERROR, "the audit log cannot be written, so no statement can run", hint=hint)
        if gateway.is_stale:
            await gateway.refresh()
        recovers = isinstance(command, End) or (isinstance(command, Savepoint) and command.verb == "ROLLBACK TO")
        if self.state.status == "E" and not recovers:
            message = "current transaction is aborted, commands ignored until end of transaction block"
            raise SqlError(errors.FAILED_TRANSACTION, message)
        return command

    def _trace(self, statement: Statement | None) -> Trace:
        return Trace(statement, self.sent_ahead or time.time(), self.state.variables.purpose)

    def _failed(self, trace: Trace, error: BaseException, text: str) -> None:
        self.state.fail()
        trace.outcome = "refused" if isinstance(error, Refusal) else "failed"
        if isinstance(error, SqlError):
            trace.sqlstate = error.sqlstate
            error.offset = error.offset and original_offset(text, error.offset, self.state.variables.escapes)
        else:
            trace.sqlstate = errors.INTERNAL_ERROR if isinstance(error, Exception) else errors.CONNECTION_FAILURE
        self._record(trace)

    def _record(self, trace: Trace) -> None:
        source = self._source
        footprint = trace.plan.footprint if trace.plan else self._gateway.bare_footprint(trace.statement, source)
        who = self._user, trace.purpose, source.name, self.client
        result = trace.outcome, trace.sqlstate, trace.rows
        self._gateway.recorder.record(Event(trace.started, time.time() - trace.started, *who, *result, footprint))
