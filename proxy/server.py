"""Listens for clients, and sees each connection from its login to its end."""

from __future__ import annotations

import asyncio
import logging
import secrets
import socket
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine

from proxy import errors
from proxy.arrival import Arrival
from proxy.conversation import Conversation, internal_error
from proxy.credentials import Registrar
from proxy.errors import SqlError
from proxy.gateway import Gateway
from proxy.limits import Limits
from proxy.login import Cancellation, Login, log_in
from proxy.session.session import Session
from proxy.throttle import Throttle
from proxy.tls import Certificate
from proxy.visit import Visit
from proxy.warden import Warden
from proxy.wire import backend

_POLL_SECONDS = 0.02
_FEWEST_LOGINS = 100  # that may be under way at once, however few connections are allowed

log = logging.getLogger("govern")


class Server:
    def __init__(self, gateway: Gateway, registrar: Registrar, limits: Limits, tls: Certificate | None) -> None:
        self.ended = Counter[str]()  # the connections that were turned away or ended, by SQLSTATE
        self.key_prefix = b""
        self.forward_cancel: Callable[[bytes], Awaitable[None]] | None = None  # for another process's keys
        self.hand_off: Callable[[socket.socket], bool] | None = None  # says whether another process took the client
        self._gateway, self._registrar, self._limits, self._tls = gateway, registrar, limits, tls
        self.throttle = Throttle()
        self._arriving: dict[Visit, None] = {}  # oldest first
        self._admitted: dict[bytes, Visit] = {}  # by cancellation key
        self._tasks: set[asyncio.Task[None]] = set()
        self._chores: set[asyncio.Task[None]] = set()
        self._farewell: SqlError | None = None  # once it drains

    @property
    def connections(self) -> int:
        return len(self._admitted)

    @property
    def load(self) -> int:
        return len(self._admitted) + len(self._arriving)

    async def start(self, listening: socket.socket | None) -> None:
        """With no socket, it serves only those whom it is asked to `welcome`."""
        if listening:
            listening.setblocking(False)
            _spawn(self._listen(listening), self._chores)
        warden = Warden(self._gateway, self._registrar, self._limits, self._visits)
        for chore in (warden.keep_time(), warden.review_credentials()):
            _spawn(chore, self._chores)

    async def drain(self, seconds: float, hurry: asyncio.Event, others: asyncio.Future[None] | None = None) -> None:
        """Ends each connection once it is outside a transaction. Until then, and until `others` is done, cancel
        requests are still taken."""
        self._farewell = farewell = SqlError(errors.SHUTTING_DOWN, "Govern is shutting down")
        for visit in self._admitted.values():
            visit.pulse.farewell = farewell
            if visit.pulse.is_between and not visit.pulse.is_busy:
                visit.end(farewell)
        deadline = time.monotonic() + seconds
        while (self._admitted or (others and not others.done())) and time.monotonic() < deadline and not hurry.is_set():
            await asyncio.sleep(_POLL_SECONDS)
        await self._stop(farewell)

    async def _stop(self, farewell: SqlError) -> None:
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)
        for visit in self._visits():
            visit.end(farewell)
            visit.abandon()
        if self._tasks:
            await asyncio.wait(self._tasks)

    async def cancel(self, key: bytes) -> bool:
        """Whether the key is of this server."""
        if (visit := self._admitted.get(key)) and visit.session:
            await visit.session.state.cancel()
        return visit is not None

    def _visits(self) -> list[Visit]:
        return [*self._arriving, *self._admitted.values()]

    async def _listen(self, listening: socket.socket) -> None:
        while True:
            try:
                accepted, (address, *_) = await asyncio.get_running_loop().sock_accept(listening)
            except ConnectionError:
                continue
            except OSError as error:
                log.error("cannot accept a connection: %s", error.strerror)
                await asyncio.sleep(1)
                continue
            if not (self.hand_off and self.hand_off(accepted)):
                self.welcome(accepted, address)

    def welcome(self, accepted: socket.socket, address: str) -> None:
        visit = Visit(Arrival(accepted, address, self._tls))
        visit.task = _spawn(self._serve(visit), self._tasks)
        self._arriving[visit] = None
        if len(self._arriving) > max(self._limits.connections, _FEWEST_LOGINS):
            self._make_room()

    def _make_room(self) -> None:
        """At the cost of the address with the most logins under way, so that its silence keeps nobody else out."""
        worst = Counter(each.arrival.origin for each in self._arriving).most_common(1)[0][0]
        oldest = next(each for each in self._arriving if each.arrival.origin == worst)
        del self._arriving[oldest]
        oldest.end(SqlError(errors.TOO_MANY_CONNECTIONS, "too many logins are under way"))

    async def _serve(self, visit: Visit) -> None:
        arrival, stream = visit.arrival, visit.arrival.stream
        try:
            login = await log_in(arrival, self._gateway, self._registrar, self.throttle)
            if isinstance(login, Cancellation):
                if not await self.cancel(login.key) and self.forward_cancel:
                    await self.forward_cancel(login.key)
                return
            session = self._admit(visit, login)
            stream.on_close = visit.end  # a client that vanishes must not leave its query running
            await session.start(login.settings)
            await session.state.connection()
            stream.write(backend.backend_key(visit.key))
            await Conversation(stream, arrival.inbox, session, visit.pulse).run()
        except OSError:  # the client has gone, or its handshake failed
            pass
        except BaseException as error:
            if reason := _reason(error, visit):
                self.ended[reason.sqlstate] += 1
                stream.write(backend.error_response(reason, "FATAL"))
        finally:
            self._arriving.pop(visit, None)
            try:
                await visit.close()
            finally:
                self._admitted.pop(visit.key, None)

    def _admit(self, visit: Visit, login: Login) -> Session:
        limits, user, others = self._limits, login.credential.user, self._admitted.values()
        if self._farewell:
            raise SqlError(errors.CANNOT_CONNECT_NOW, "Govern is shutting down")
        if len(others) >= limits.connections:
            hint = f"Govern's `limits.connections` is {limits.connections}."
            raise SqlError(errors.TOO_MANY_CONNECTIONS, "sorry, too many clients already", hint=hint)
        own = sum(1 for each in others if each.login and each.login.credential.user == user)
        if own >= limits.connections_per_user:
            hint = f"Govern's `limits.connections_per_user` is {limits.connections_per_user}."
            raise SqlError(errors.TOO_MANY_CONNECTIONS, f'too many connections for role "{user}"', hint=hint)
        source, claims = self._gateway.sources[login.source], login.credential.claims
        visit.login, visit.session = login, Session(self._gateway, source, user, visit.arrival.address, claims)
        visit.key = (self.key_prefix + (secrets.randbits(31) or 1).to_bytes(4))[:4] + secrets.token_bytes(4)
        self._arriving.pop(visit, None)
        self._admitted[visit.key] = visit
        return visit.session


def _spawn(work: Coroutine[None, None, None], among: set[asyncio.Task[None]]) -> asyncio.Task[None]:
    task = asyncio.create_task(work)
    among.add(task)
    task.add_done_callback(among.discard)
    return task


def _reason(error: BaseException, visit: Visit) -> SqlError | None:
    if isinstance(error, SqlError):
        return error
    return internal_error(error) if isinstance(error, Exception) else visit.reason
