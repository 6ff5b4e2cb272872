"""Answers a repeated query on PostgreSQL from the sockets' own callbacks, at a third of the usual cost.

It only guesses: it sends what the session would send if nothing has changed, and passes on an answer that is whole and
plain once it has seen that nothing has. Everything else goes to the conversation as if it had just arrived, and the
engine's answer is then used only if the session arrives at the very same plan.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import monotonic, time

from proxy import errors
from proxy.engines.postgres.connection import PostgresConnection
from proxy.errors import SqlError
from proxy.evidence import Event
from proxy.pulse import Pulse
from proxy.session.portals import Prepared
from proxy.session.session import Session
from proxy.sql.context import Context
from proxy.sql.plan import Plan
from proxy.sql.shape import split, unquote
from proxy.stream import Stream
from proxy.wire import backend, frontend
from proxy.wire.frontend import DESCRIBE_AND_RUN, RUN

_MAX_REQUEST, _MAX_ROUTES = 8192, 64
_QUERY, _PARSE, _BIND = b"QPB"
_new = tuple.__new__  # half the cost of a named tuple's own constructor
_length_at = struct.Struct("!xI").unpack_from


@dataclass(slots=True)
class _Route:
    prepared: Prepared
    plan: Plan
    context: Context
    holds: Callable[[float], bool]
    sql: str  # for `prepared`, whose keys are parameters if it came as a simple query


class Express:
    def __init__(self, stream: Stream, session: Session, pulse: Pulse) -> None:
        self.request = b""  # the client's bytes, for as long as the engine has them
        self._stream, self._session, self._pulse = stream, session, pulse
        self._recorder = session.recorder
        self._routes: dict[str | bytes, _Route] = {}  # by shape, by statement's name, or by Parse message
        self._connection: PostgresConnection
        self._route: _Route
        self._arrived = self._started = 0.0  # on the monotonic clock, and since the epoch
        self._greeting, self._escapes = b"", False

    def open(self) -> None:
        """For when the client has been told that the session is ready, and has sent nothing more."""
        connection = self._session.state.resting_connection
        if isinstance(connection, PostgresConnection):
            self._connection, self._escapes = connection, self._session.state.variables.escapes
            self._stream.tap = self._offer

    def close(self) -> bytes:
        """Gives back the request that is under way, if any."""
        request, self.request, self._stream.tap = self.request, b"", None
        self._routes.clear()
        if request:
            self._connection.stop_listening()
            self._session.sent_ahead = self._started
        return request

    async def settle(self) -> None:
        """Before the client is told that the session is ready: an answer that was not used by now never will be."""
        if self._session.sent_ahead:
            self._session.sent_ahead = 0.0
            await self._connection.drop_ahead()

    def abandon(self) -> None:
        if self.close():
            self._record(0, errors.CONNECTION_FAILURE)

    def _offer(self, data: bytes) -> bool:
        if self.request or not 5 < len(data) < _MAX_REQUEST or self._pulse.farewell or self._recorder.failing:
            return False
        self._arrived = monotonic()
        try:
            is_sent = self._simple(data) if data[0] == _QUERY else self._extended(data)
        except (SqlError, ValueError, struct.error):  # the conversation will say what is wrong with it
            return False
        if is_sent:
            pulse, self.request, self._started = self._pulse, data, time()
            pulse.steps += 1
            pulse.is_busy, pulse.is_between = True, False
        return is_sent

    def _simple(self, data: bytes) -> bool:
        if _length_at(data)[0] != len(data) - 1 or data[-1]:
            return False
        sql = data[5:-1].decode()
        shape, literals = split(sql, self._escapes)
        route = self._routes.get(shape) or self._learn(shape, self._session.recall(sql), is_simple=True)
        if not route or not (plan := route.plan).is_trusted(self._arrived):
            return False
        if plan.consulted and not plan.holds_for(literals):
            return False
        self._route, self._greeting = route, b""
        if not plan.keys or (len(literals) > len(plan.keys) and route.sql != _keyed(plan, literals)):
            return self._connection.query_ahead(plan, plan.sql(literals), self._answer)
        values = frontend.text_values([unquote(literals[at]).encode() for at in plan.keys])
        return self._connection.execute_ahead(
            plan, route.sql, plan.key_types, True, values + DESCRIBE_AND_RUN, len(values), self._answer
        )

    def _extended(self, data: bytes) -> bool:
        """Takes Bind and Execute of the unnamed portal with their Sync, after a Parse of the unnamed statement too."""
        start = 1 + _length_at(data)[0] if data[0] == _PARSE else 0
        end = start + 1 + _length_at(data, start)[0]
        if data[end:] not in (DESCRIBE_AND_RUN, RUN) or data[start] != _BIND or data[start + 5]:
            return False
        values = data.index(0, start + 6, end) + 1
        key = data[: start + 1] + data[start + 6 : values] if start else data[5:values]
        route = self._routes.get(key) or self._learn(key, self._bound(data[:start], data[start + 6 : values - 1]))
        if not route or not route.plan.is_trusted(self._arrived):
            return False
        prepared, self._route, self._greeting = route.prepared, route, backend.BIND_COMPLETE
        if start:
            self._session.registry.add_prepared("", prepared)
            self._greeting = backend.PARSE_COMPLETE + backend.BIND_COMPLETE
        return self._connection.execute_ahead(
            route.plan, route.sql, prepared.types, prepared.repeated, data[values:], end - values, self._answer
        )

    def _bound(self, parse: bytes, name: bytes) -> Prepared | None:
        if not parse:
            return self._session.registry.prepared(name.decode()) if name else None
        parsed_name, sql, types = frontend.read_parse(parse[5:])
        return None if name or parsed_name else self._session.recall(sql, types)

    def _learn(self, key: str | bytes, prepared: Prepared | None, *, is_simple: bool = False) -> _Route | None:
        if not prepared or not (known := self._session.queries.known_plan(prepared)):
            return None
        plan, context = known
        if is_simple and plan.parameters:
            return None
        if len(self._routes) >= _MAX_ROUTES:
            self._routes.clear()
        sql = _keyed(plan, prepared.literals) if is_simple else plan.sql(prepared.literals)
        route = self._routes[key] = _Route(prepared, plan, context, self._session.watch(context), sql)
        return route

    def _answer(self, answer: bytes | None, rows: int) -> bool:
        """The one look at the policies comes last, so it covers whatever changed before or during the statement."""
        pulse = self._pulse
        if answer is None or pulse.farewell or not self._route.holds(self._arrived):
            self._stream.interrupt()
            return False
        self.request, pulse.is_busy, pulse.is_between = b"", False, True
        self._record(rows)
        self._stream.send(self._greeting + answer)
        return True

    def _record(self, rows: int, sqlstate: str | None = None) -> None:
        began, who, footprint = self._started, self._route.context, self._route.plan.footprint
        took, client, outcome = time() - began, self._session.client, "failed" if sqlstate else "allowed"
        event = began, took, who.user, who.purpose, who.source, client, outcome, sqlstate, rows, footprint
        self._recorder.record(_new(Event, event))


def _keyed(plan: Plan, literals: Sequence[str]) -> str:
    marks = {at: f"${number}" for number, at in enumerate(plan.keys, 1)}
    return plan.sql([marks.get(at, literal) for at, literal in enumerate(literals)])
