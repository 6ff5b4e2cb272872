"""Runs queries under the policy and the catalog of this moment."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from proxy.access import TableAccess
from proxy.engines import Description, Sink
from proxy.errors import INSUFFICIENT_PRIVILEGE, SCHEMA_CHANGED, Refusal, SchemaChanged, SqlError, StaleStatement
from proxy.gateway import Gateway, Source
from proxy.revealing.lookups import with_tokens
from proxy.revealing.rows import Revealing
from proxy.session.held_rows import HeldRows
from proxy.session.portals import Portal, Prepared, Trace
from proxy.session.state import SessionState
from proxy.session.vigil import Vigil, outdated
from proxy.settings import PLANNED_SETTINGS
from proxy.sql.context import Context
from proxy.sql.plan import Plan
from proxy.wire import backend

_COMPILE_FAILURES = ("42", "0A")
_HELD_AT_ONCE = 20_000  # rows


class Queries:
    def __init__(self, gateway: Gateway, source: Source, user: str, state: SessionState) -> None:
        self._gateway, self._source, self._user, self._state = gateway, source, user, state
        self._journal = state.journal
        self._context: Context | None = None
        self._variables: object = None

    async def plan(self, prepared: Prepared, trace: Trace, *, may_skip_check: bool = False) -> Plan:
        """Raises the refusal, if the plan is one."""
        gateway, statement = self._gateway, prepared.statement
        assert statement
        while True:
            context = self._current_context()
            plan = gateway.cached_plan(statement, prepared.literals, prepared.types, context)
            trace.plan = plan = plan or await gateway.new_plan(statement, prepared.literals, prepared.types, context)
            now = time.monotonic()
            if may_skip_check and plan.is_trusted(now) and self._is_in_use(context):
                return plan
            plan.asked = now
            await self._check_catalog(plan)
            if self._is_in_use(context):
                plan.checked = now
                plan.enforce()
                return plan

    def known_plan(self, prepared: Prepared) -> tuple[Plan, Context] | None:
        """The cached plan, if `run` would have nothing to do but send its SQL and relay the rows."""
        statement, context = prepared.statement, self._current_context()
        if not (statement and statement.is_query):
            return None
        plan = self._gateway.cached_plan(statement, prepared.literals, prepared.types, context)
        if not plan or not plan.self_checking or plan.lookups or plan.reveals:
            return None
        is_described = prepared.told[0] is plan if prepared.told else not prepared.repeated
        return (plan, context) if is_described else None

    def is_current(self, context: Context) -> bool:
        try:
            return not self._gateway.is_stale and self._current_context() is context
        except Refusal:  # the caller has just been removed
            return False

    @property
    def planned_on(self) -> Context:
        """Just after `plan`."""
        assert self._context
        return self._context

    def _current_context(self) -> Context:
        variables, source, known = self._state.variables, self._source, self._context
        clearance, catalog = self._journal.clearance(variables.purpose), self._journal.catalog
        if known and known.clearance is clearance and known.catalog is catalog and self._variables is variables.current:
            return known
        caller = clearance, self._user, variables.purpose, variables.search_path(catalog.search_path)
        settings = tuple((name, variables.own_value(name, ())) for name in PLANNED_SETTINGS)
        self._context = self._gateway.shared(
            Context(source.name, source.dialect, catalog, source.admitted, *caller, variables.is_read_only, settings)
        )
        self._variables = variables.current
        return self._context

    async def still_holds(self, plan: Plan, context: Context) -> bool:
        """Whether the caller sees the plan's tables as they did when it was made."""
        if self._gateway.is_stale:
            await self._gateway.refresh()
        then, now = context.clearance, self._journal.clearance(context.purpose)
        tables = () if now is then else filter(None, map(context.catalog.tables.get, plan.decisions))
        return all(_sight(then.access(table)) == _sight(now.access(table)) for table in tables)

    async def describe(self, prepared: Prepared, trace: Trace) -> Description:
        while True:
            plan = await self.plan(prepared, trace)
            with suppress(SchemaChanged):
                description = await self.describe_plan(prepared, plan)
                prepared.told = plan, description.fields
                return description

    async def run(self, portal: Portal, sink: Sink, trace: Trace, *, describe: bool) -> None:
        """Writes every row. Outside a transaction, a failure due to a change of the schema is simply tried again."""
        prepared, is_alone = portal.prepared, self._state.status == "I" and not self._state.implicit
        while True:
            plan = await self.plan(prepared, trace, may_skip_check=is_alone and not self._journal.is_private)
            context = self.planned_on
            vigil = self._vigil(plan, context, sink, trace)
            await self.check_binding(portal, plan, describe=describe)
            sent = await self.with_tokens(portal, plan) if plan.lookups else portal
            connection = await self._state.connection()
            try:
                run = partial(connection.run, sent.query(plan, context.catalog), describe=describe)
                rows = await (self._revealed(run, portal, plan, vigil) if plan.reveals else run(vigil))
            except SqlError as error:
                await vigil.settle()
                may_be_stale = error.sqlstate == SCHEMA_CHANGED or (
                    is_alone and error.sqlstate[:2] in _COMPILE_FAILURES
                )
                if may_be_stale and not vigil.written and (is_alone or isinstance(error, SchemaChanged)):
                    await self._check_catalog(plan)
                    if self._journal.catalog is not context.catalog:
                        continue
                if vigil.is_void and is_alone:
                    continue
                raise (outdated() if vigil.is_void else plan.for_caller(error, sent.prepared.literals)) from None
            if not vigil.written:
                await vigil.settle()
            if not vigil.is_void:
                trace.rows = rows
                return

    async def fetch(self, portal: Portal, count: int, sink: Sink, trace: Trace, *, describe: bool) -> int:
        """Writes up to `count` more rows. The policy is asked again each time."""
        prepared = portal.prepared
        plan, context = await self.plan(prepared, trace), self.planned_on
        if portal.plan and (portal.plan.template, portal.plan.reveals) != (plan.template, plan.reveals):
            hint = "Run the query again."
            raise Refusal(
                INSUFFICIENT_PRIVILEGE, "what you may see has changed since this cursor was opened", hint=hint
            )
        if isinstance(portal.cursor, HeldRows) and plan.decisions:
            await self._refuse_after_erasure(portal)
        if describe:
            fields = prepared.told[1] if prepared.told and prepared.told[0] is plan else None
            sink.write(
                backend.row_description(fields or (await self.describe(prepared, trace)).fields, portal.result_formats)
            )
        if portal.finished:
            return 0
        await self.check_binding(portal, plan, describe=describe)
        if not isinstance(portal.cursor, HeldRows):
            await self._state.hold()
        sent = None
        if not portal.cursor:
            sent = await self.with_tokens(portal, plan) if plan.lookups else portal
            portal.sent_literals = sent.prepared.literals
        vigil = self._vigil(plan, context, sink, trace)
        try:
            if sent:
                query = sent.query(plan, context.catalog)
                portal.cursor, portal.plan = await (await self._state.connection()).open(query), plan
                portal.begun = time.monotonic_ns()
            assert portal.cursor
            before, fetch = trace.rows, partial(portal.cursor.fetch, count)
            reveals = plan.reveals and not isinstance(sink, HeldRows)  # a file gets tokens, never their values
            rows = await (self._revealed(fetch, portal, plan, vigil) if reveals else fetch(vigil))
        except SqlError as error:
            await vigil.settle()
            raise (outdated() if vigil.is_void else plan.for_caller(error, portal.sent_literals)) from None
        await vigil.settle()
        if vigil.is_void:
            raise outdated()
        trace.rows = before + rows
        return rows

    async def hold(self, portal: Portal, room: int, trace: Trace) -> None:
        """Reads the rest of a cursor's rows, so that it no longer needs its transaction."""
        held = HeldRows(room, is_whole=not portal.cursor)
        try:
            while await self.fetch(portal, _HELD_AT_ONCE, held, replace(trace), describe=False) == _HELD_AT_ONCE:
                await held.check()
            await held.check()
            assert portal.cursor
            await portal.cursor.close()
        except BaseException as error:
            await held.close()
            if isinstance(error, SqlError):
                error.offset = None  # it lies in the text of the DECLARE
            raise
        portal.cursor = held

    async def describe_plan(self, prepared: Prepared, plan: Plan) -> Description:
        connection, literals = await self._state.connection(), plan.without_values(prepared.literals)
        try:
            description = await connection.describe(plan.sql(literals), prepared.types, plan.reads_with(literals))
        except SqlError as error:
            raise plan.for_caller(error, literals) from None
        if plan.writing and plan.writing.own_columns:
            return replace(description, fields=description.fields[: -plan.writing.own_columns])
        if not plan.reveals:
            return description
        return replace(
            description, fields=(await Revealing.of(plan, self._gateway.revealer)).fields(description.fields)
        )

    async def with_tokens(self, portal: Portal, plan: Plan) -> Portal:
        return await asyncio.to_thread(with_tokens, portal, plan, self._gateway.revealer) if plan.lookups else portal

    async def _refuse_after_erasure(self, portal: Portal) -> None:
        """Nothing tells whose the held rows are."""
        if await self._journal.screening.current_version() != portal.bars_version:
            message = "somebody was erased or readmitted since this cursor was declared"
            raise Refusal(SCHEMA_CHANGED, message, hint="Close it, and run the query again.")

    def _is_in_use(self, context: Context) -> bool:
        return self._current_context() is context

    def _vigil(self, plan: Plan, context: Context, sink: Sink, trace: Trace) -> Vigil:
        return Vigil(
            sink, trace, partial(self.is_current, context), partial(self.still_holds, plan, context), self._state.cancel
        )

    async def _check_catalog(self, plan: Plan) -> None:
        if self._journal.is_private:
            await self._journal.look(await self._state.connection(), plan.names)
        await self._gateway.check_catalog(self._source, plan.names)

    async def _revealed(self, produce: Callable[[Sink], Awaitable[int]], portal: Portal, plan: Plan, sink: Sink) -> int:
        revealing = await Revealing.of(plan, self._gateway.revealer, portal.result_formats)
        return await revealing.relay(produce, sink, await self._state.connection())

    async def check_binding(self, portal: Portal, plan: Plan, *, describe: bool) -> None:
        """A client that does not ask for the columns again will decode the rows by those it was last told of."""
        prepared = portal.prepared
        if len(portal.parameters) != max(plan.parameters, len(prepared.types)):
            counts = f"needs {max(plan.parameters, len(prepared.types))} parameters, and got {len(portal.parameters)}"
            raise SqlError(portal.miscount, f"the statement {counts}")
        told = prepared.told
        has_rows = not plan.writing or plan.writing.shows_rows
        if has_rows and (told or prepared.repeated) and not (told and told[0] is plan):
            fields = (await self.describe_plan(prepared, plan)).fields
            if told and not describe and [field.type for field in fields] != [field.type for field in told[1]]:
                raise StaleStatement
            prepared.told = plan, fields


def _sight(access: TableAccess) -> object:
    return access.allowed, access.filters, [(column.mask, column.protected) for column in access.columns]
