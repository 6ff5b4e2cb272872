"""Carries out COPY TO, EXPLAIN, LOCK and `set_config`. The query in each takes the way of any other."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from proxy import errors
from proxy.converting import Converter
from proxy.engines import Query, Sink
from proxy.errors import Refusal, SchemaChanged, SqlError
from proxy.session.portals import Portal, Prepared, Trace
from proxy.session.queries import Queries
from proxy.session.state import SessionState
from proxy.settings import KNOWN_SETTINGS
from proxy.sql.dialects import Dialect, lower
from proxy.sql.outline import Step, duckdb_outline, postgres_outline, written
from proxy.sql.plan import Plan
from proxy.sql.wrappers import CopyTo, Explain, Lock, SetConfig, Wrapper
from proxy.wire import backend
from proxy.wire.backend import Field
from proxy.wire.results import Collector, Discard

_PLAN_TYPES = {"TEXT": backend.TEXT_TYPE, "JSON": 114, "XML": 142}
_POSTGRES_PLAN = "EXPLAIN (FORMAT JSON, COSTS OFF) "
# On real tables, DuckDB's optimizer drops a scan that the greatest value rules out, which would give a hidden one away.
_DUCKDB_PLAN = "SELECT json_serialize_plan(CAST($1 AS VARCHAR), optimize := false)"


class Wrappers:
    def __init__(
        self, state: SessionState, queries: Queries, set_variable: Callable[..., Awaitable[None]], dialect: Dialect
    ) -> None:
        self._state, self._queries, self._set, self._dialect = state, queries, set_variable, dialect

    async def describe(
        self, command: Wrapper, prepared: Prepared, trace: Trace
    ) -> tuple[tuple[int, ...], Sequence[Field] | None]:
        described = await self._queries.describe(_inner(command, prepared), trace)
        return described.parameter_types, _fields(command)

    async def run(self, command: Wrapper, outer: Portal, sink: Sink, trace: Trace, *, describe: bool) -> str:
        """Returns the command's tag."""
        inner = _inner(command, outer.prepared)
        portal = Portal(inner, outer.parameters, outer.parameter_formats, miscount=outer.miscount)
        match command:
            case CopyTo():
                await self._copy(command, portal, sink, trace)
                return f"COPY {trace.rows}"
            case Lock() | Explain() if self._dialect.is_trino:
                what = "LOCK" if isinstance(command, Lock) else "EXPLAIN"
                hint = "An administrator can see the SQL that Trino gets with `govern explain`."
                message = f"{what} is not supported on a Trino source"
                raise Refusal(errors.NOT_SUPPORTED, message, hint=hint if what == "EXPLAIN" else None)
            case Lock():
                if self._state.status == "I":
                    raise SqlError(errors.NO_TRANSACTION, "LOCK TABLE can only be used in transaction blocks")
                await self._queries.run(portal, Discard(), trace, describe=True)
                trace.rows = 0
                return "LOCK TABLE"
            case Explain():
                texts, tag = written(await self._outline(portal, trace), command.format), "EXPLAIN"
            case SetConfig():
                texts = await self._set_config(command, portal, trace)
                tag = f"SELECT {len(texts)}"
        heading = backend.row_description(_fields(command) or (), outer.result_formats) if describe else b""
        sink.write(heading + b"".join(backend.data_row([text.encode()]) for text in texts))
        trace.rows = len(texts)
        return tag

    async def _copy(self, command: CopyTo, portal: Portal, sink: Sink, trace: Trace) -> None:
        if isinstance(sink, Discard):
            raise Refusal(errors.NOT_SUPPORTED, "COPY TO STDOUT needs a client's connection", hint="Use SELECT.")
        from proxy.wire.copy_out import CopyOut  # a server that never copies need not load Arrow

        copy = CopyOut(command.options)
        portal.result_formats = (1,) if command.options.format == "binary" else ()
        run = partial(self._queries.run, portal, trace=trace, describe=True)
        await Converter(copy.convert, sink, self._state.cancel).relay(run)
        sink.write(copy.end())

    async def _set_config(self, command: SetConfig, portal: Portal, trace: Trace) -> list[str]:
        computed = Collector()
        await self._queries.run(portal, computed, trace, describe=True)
        trace.rows = 0
        given, value, local = (None if cell is None else cell.decode() for cell in computed.rows[0])
        name = lower(given or "")
        if command.if_known and name not in KNOWN_SETTINGS:
            return []
        await self._set(name, value, local=local == "t")
        return [await self._state.show(name, self._state.journal.catalog.search_path)]

    async def _outline(self, portal: Portal, trace: Trace) -> Step:
        while True:
            plan = await self._queries.plan(portal.prepared, trace)
            context = self._queries.planned_on
            with suppress(SchemaChanged):
                await self._queries.check_binding(portal, plan, describe=True)
                await self._queries.describe_plan(portal.prepared, plan)  # for the errors that the query would give
                sent = await self._queries.with_tokens(portal, plan)
                query, literals = sent.query(plan, context.catalog), sent.prepared.literals
                if not context.dialect.is_duckdb:
                    explained = await self._ask(replace(query, sql=_POSTGRES_PLAN + query.sql), plan, literals)
                    return postgres_outline(json.loads(explained), plan)
                asking = Query(_DUCKDB_PLAN, (backend.TEXT_TYPE,), [query.sql.encode()], catalog=query.catalog)
                serialized = json.loads(await self._ask(asking, plan, literals))
                if serialized["error"]:
                    hint = "If it has parameters, write their values in."
                    raise Refusal(errors.NOT_SUPPORTED, "DuckDB cannot show a plan for this statement", hint=hint)
                return duckdb_outline(serialized, plan)

    async def _ask(self, query: Query, plan: Plan, literals: Sequence[str]) -> bytes:
        answer = Collector()
        try:
            await (await self._state.connection()).run(query, answer, describe=True)
        except SqlError as error:
            error.offset = error.offset and max(error.offset - len(_POSTGRES_PLAN), 0)
            raise plan.for_caller(error, literals) from None
        return answer.rows[0][0] or b""


def _inner(command: Wrapper, outer: Prepared) -> Prepared:
    return Prepared(command.query, outer.literals, outer.text, outer.types)


def _fields(command: Wrapper) -> Sequence[Field] | None:
    match command:
        case Explain():
            return (Field("QUERY PLAN", _PLAN_TYPES[command.format]),)
        case SetConfig():
            return (Field(command.heading),)
    return None
