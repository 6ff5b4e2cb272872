"""One logged-in connection to PostgreSQL, which sends a request and sorts the answer."""

from __future__ import annotations

import asyncio
import hashlib
import json
import logging
import re
import socket
import struct
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from scramp import ScramClient, ScramException

from proxy.engines import Sink
from proxy.engines.postgres.address import Address
from proxy.engines.postgres.failures import read_failure
from proxy.engines.postgres.rows import rows_from
from proxy.errors import CONNECTION_FAILURE, SqlError
from proxy.stream import Stream
from proxy.wire import backend, frontend
from proxy.wire.framing import HEADER, Reader, frame, text
from proxy.wire.results import Discard

_CLEARTEXT, _MD5 = 3, 5
_ROW, _ROW_DESCRIPTION, _READY, _ERROR, _STATUS, _COMPLETE = b"DTZESC"
_length_at = struct.Struct("!xI").unpack_from
# PostgreSQL sends 8 KiB at a time. Within a long result, it costs far less to wake up for many of those at once.
_BULK, _GATHERING_SECONDS = 1 << 17, 0.001
# A peer that has vanished without a word is noticed within half a minute.
_KEEPALIVE = {"TCP_KEEPIDLE": 10, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3, "TCP_USER_TIMEOUT": 25_000}

_ACKNOWLEDGMENTS, _IDLE = b"123", backend.READY["I"]

# Is given a whole answer with its number of rows, or None for any other. Says whether it took it.
Listener = Callable[[bytes | None, int], bool]

log = logging.getLogger("govern")


@dataclass(slots=True)
class Answer:
    rows: int = 0
    tags: list[bytes] = field(default_factory=list)  # of the commands that completed
    messages: list[tuple[int, bytes]] = field(default_factory=list)  # those that did not go to a sink

    def bodies(self, kind: bytes) -> list[bytes]:
        return [body for each, body in self.messages if each == kind[0]]


class Link:
    def __init__(self, address: Address, stream: Stream) -> None:
        self.status: dict[str, str] = {}  # the settings that the server reports, by lower-case name
        self.transaction = "I"  # as ReadyForQuery last said: Idle, in a Transaction, or in one that met an Error
        self.was_cancelled = False
        self.opened = time.monotonic()
        self._address, self._stream = address, stream
        self._cancel_key = b""
        self._busy = False
        self._unread = b""
        self.ahead: object = None  # whose request has been sent, with its answer not yet asked for
        self._listener: Listener
        stream.on_close = self._give_up

    @classmethod
    async def open(cls, address: Address, settings: Mapping[str, str]) -> Link:
        """Why it failed goes to the log: the reason names hosts and roles, which are not the caller's to know."""
        stream = None
        try:
            async with asyncio.timeout(address.timeout):
                stream = await _dial(address)
                link = cls(address, stream)
                await link._log_in(settings)
                return link
        except BaseException as error:
            if stream:
                stream.close()
            if not isinstance(error, OSError | SqlError | ScramException):
                raise
            log.error(
                "cannot connect to PostgreSQL at %s:%s: %s", address.host, address.port, str(error) or "timed out"
            )
            hint = "The cause is in Govern's log."
            raise SqlError(CONNECTION_FAILURE, "Govern cannot connect to the database", hint=hint) from error

    @property
    def closed(self) -> bool:
        """An idle server speaks only to say that it is closing the connection."""
        return not self.ahead and (self._stream.closed or (not self._busy and self._stream.has_input))

    @property
    def is_ready(self) -> bool:
        """Whether the last answer was read to its end."""
        return not self._busy and not self._stream.closed

    @property
    def version(self) -> int:
        return int(re.split(r"\D", self.status["server_version"])[0])

    async def request(self, messages: bytes, sink: Sink | None = None) -> Answer:
        """Reads up to ReadyForQuery. Runs of rows, and their description, go to the sink in one piece."""
        if self.ahead:
            await self.drop_ahead()
        stream, answer, error = self._stream, Answer(), None
        stream.write(messages)
        stream.flush()
        self._busy = True
        data, at, rows, received = b"", 0, 0, 0
        try:
            while True:
                data = await self._whole_message(data[at:]) if at < len(data) else await stream.read()
                at = start = 0
                size = len(data)
                while at + 5 <= size and (end := at + 1 + _length_at(data, at)[0]) <= size:
                    kind = data[at]
                    if sink is not None and kind == _ROW:
                        at, run = rows_from(data, at)
                        rows += run
                        continue
                    if sink is not None and kind == _ROW_DESCRIPTION:
                        at = end
                        continue
                    if sink is not None and at > start:
                        sink.write(data[start:at], rows)
                        answer.rows, rows = answer.rows + rows, 0
                    if kind == _READY:
                        self._busy, self.transaction = False, chr(data[at + 5])
                        if error:
                            raise error
                        return answer
                    if kind == _ERROR:
                        error = read_failure(data[at + 5 : end])
                    elif kind == _COMPLETE:
                        answer.tags.append(data[at + 5 : end - 1])
                    elif kind == _STATUS:
                        self._note_status(data[at + 5 : end])
                    elif sink is None:
                        answer.messages.append((kind, data[at + 5 : end]))
                    at = start = end
                if sink is not None and at > start:
                    sink.write(memoryview(data)[start:at], rows)
                    answer.rows, rows = answer.rows + rows, 0
                    await sink.drain()
                    if (received := received + size) > _BULK > size:
                        await stream.gather(_GATHERING_SECONDS)
        except ConnectionError:
            raise self._lost(error) from None

    def send_ahead(self, messages: bytes, owner: object, listener: Listener) -> bool:
        """Says whether it was sent. An answer that the listener does not take is left for `take_ahead`, or dropped."""
        if not self._stream.ask(messages, self._overhear):
            return False
        self._busy, self.ahead, self._listener = True, owner, listener
        return True

    def stop_listening(self) -> None:
        self._stream.tap = None

    async def take_ahead(self, sink: Sink) -> Answer:
        self.ahead = None
        return await self.request(b"", sink)

    async def drop_ahead(self) -> None:
        await self.cancel()
        with suppress(SqlError):
            await self.take_ahead(Discard())

    def _overhear(self, data: bytes) -> bool:
        """Takes rows that came whole, in one piece with their tag and ReadyForQuery."""
        self._stream.tap = None
        start = rows = 0
        try:
            while data[start] in _ACKNOWLEDGMENTS:
                start += 5
            at = start + 1 + _length_at(data, start)[0] if data[start] == _ROW_DESCRIPTION else start
            while data[at] == _ROW:
                at, rows = at + 1 + _length_at(data, at)[0], rows + 1
            is_plain = data[at] == _COMPLETE and data[at + 1 + _length_at(data, at)[0] :] == _IDLE
        except (IndexError, struct.error):
            is_plain = False
        if not self._listener(data[start:] if is_plain else None, rows):
            return False
        self._busy, self.ahead = False, None
        return True

    def _give_up(self) -> None:
        if self._stream.tap:
            self._listener(None, 0)

    async def command(self, sql: str) -> Answer:
        return await self.request(frontend.query(sql))

    async def fetch(self, sql: str, *values: str) -> list[list[str | None]]:
        """Runs SQL of Govern's own."""
        request = frontend.parse(b"", sql, ()) + frontend.bind(b"", b"", (), [each.encode() for each in values], ())
        return rows_of(await self.request(request + frontend.execute(b"", 0) + frontend.SYNC))

    async def fetch_values(self, sql: str, *values: str) -> list[list[Any]]:
        """As `fetch`, with each value as JSON would have it."""
        as_array = "(SELECT json_agg(value) FROM json_each(to_json(each)))"
        rows = await self.fetch(f"SELECT {as_array} FROM ({sql}) AS each", *values)
        return [json.loads(row[0] or "[]") for row in rows]

    async def copy_in(self, sql: str, data: AsyncIterator[bytes]) -> None:
        """Stops taking data once the server has refused some."""
        self._send(frontend.query(sql))
        self._busy = True
        await self._await_message(b"G")
        try:
            async for chunk in data:
                self._stream.write(frame(b"d", chunk))
                await self._stream.drain()
                while self._stream.has_input or self._unread or self._stream.closed:
                    await self._await_message(b"NS")
        except Exception:
            if self._busy and not self._stream.closed:
                self._send(frame(b"f", text("the client gave up")))
                with suppress(SqlError):
                    await self._await_message(b"Z")
            raise
        self._send(frame(b"c"))
        await self._await_message(b"Z")

    async def cancel(self) -> None:
        if self._busy:
            self.was_cancelled = True
            with suppress(OSError):
                async with asyncio.timeout(self._address.timeout):
                    stream = await _dial(self._address)
                    try:
                        stream.write(frontend.opening(frontend.CANCEL_REQUEST, self._cancel_key))
                        stream.flush()
                        await stream.read()  # the server closes the connection once it has passed the request on
                    finally:
                        stream.close()

    def hang_up(self) -> None:
        self._stream.write(frontend.TERMINATE)
        self._stream.close()

    async def close(self) -> None:
        self.hang_up()
        await self.cancel()  # or a running query would go on until it next wrote to the socket

    def _lost(self, error: SqlError | None) -> SqlError:
        said = f": {error.message}" if error and error.sqlstate.startswith("57") else ""
        log.error("lost a connection to PostgreSQL at %s:%s%s", self._address.host, self._address.port, said)
        return SqlError(CONNECTION_FAILURE, f"the connection to the database was lost{said}")

    async def _await_message(self, kinds: bytes) -> None:
        """Reads up to a message of one of these kinds. An error is raised once the server is ready again."""
        error = None
        while True:
            try:
                kind, body = await self._message()
            except ConnectionError:
                raise self._lost(error) from None
            if kind == b"E":
                error = read_failure(body)
            elif kind == b"Z":
                self._busy, self.transaction = False, body.decode()
                if error:
                    raise error
            if kind in kinds and not error:
                return

    async def _whole_message(self, start: bytes) -> bytes:
        """Joins once, so that a very large row is not copied for every chunk of it."""
        chunks, size = [start], len(start)
        needed = 1 + _length_at(start)[0] if size >= 5 else 5
        while size < needed:
            chunks.append(await self._stream.read())
            size += len(chunks[-1])
        return b"".join(chunks)

    def _note_status(self, body: bytes) -> None:
        reader = Reader(body)
        name = reader.text().lower()
        self.status[name] = reader.text()

    async def _log_in(self, settings: Mapping[str, str]) -> None:
        address = self._address
        login = {"user": address.user, "database": address.database, "application_name": "govern"}
        self._send(frontend.startup({**login, **address.startup, **settings}))
        step, data = await self._challenge()
        if address.needs_channel_binding and b"-PLUS" not in data:
            raise ConnectionError("the server does not offer channel binding")
        if step != backend.AUTHENTICATED:
            await self._prove_password(step, data)
            if (await self._challenge())[0] != backend.AUTHENTICATED:
                raise ConnectionError("the server did not accept the login")
        while (message := await self._login_message())[0] != b"Z":
            if message[0] == b"K":
                self._cancel_key = message[1]
            elif message[0] == b"S":
                self._note_status(message[1])

    async def _prove_password(self, step: int, data: bytes) -> None:
        user, password = self._address.user, self._address.password
        tls = self._stream.transport.get_extra_info("ssl_object")
        if not password:
            raise ConnectionError("the server asks for a password, and the URL has none")
        if step == backend.SASL_START:
            offered = [name for name in data.decode().split("\0") if name.startswith("SCRAM-SHA-256")]
            binds = tls is not None and any(name.endswith("-PLUS") for name in offered)
            scram = ScramClient(offered, user, password, ("tls-server-end-point", tls) if binds else None)
            first = scram.get_client_first().encode()
            self._send(frame(b"p", text(scram.mechanism_name) + len(first).to_bytes(4) + first))
            scram.set_server_first((await self._challenge())[1].decode())
            self._send(frame(b"p", (await asyncio.to_thread(scram.get_client_final)).encode()))
            scram.set_server_final((await self._challenge())[1].decode())
        elif step == _MD5:
            stored = hashlib.md5((password + user).encode()).hexdigest().encode()
            self._send(frame(b"p", text("md5" + hashlib.md5(stored + data).hexdigest())))
        elif step == _CLEARTEXT and self._address.needs_tls:
            self._send(frame(b"p", text(password)))
        else:
            raise ConnectionError("the server asks for a kind of login that is not supported, or not without TLS")

    def _send(self, message: bytes) -> None:
        self._stream.write(message)
        self._stream.flush()

    async def _challenge(self) -> tuple[int, bytes]:
        kind, body = await self._login_message()
        if kind != b"R":
            raise ConnectionError("the server does not speak the PostgreSQL protocol")
        return int.from_bytes(body[:4]), body[4:]

    async def _login_message(self) -> tuple[bytes, bytes]:
        kind, body = await self._message()
        if kind == b"E":
            raise backend.read_error(body)
        return kind, body

    async def _message(self) -> tuple[bytes, bytes]:
        while len(self._unread) < 5 or len(self._unread) <= HEADER.unpack_from(self._unread)[1]:
            self._unread += await self._stream.read()
        kind, length = HEADER.unpack_from(self._unread)
        body, self._unread = self._unread[5 : length + 1], self._unread[length + 1 :]
        return kind, body


def rows_of(answer: Answer) -> list[list[str | None]]:
    rows: Sequence[list[bytes | None]] = [Reader(body).values() for body in answer.bodies(b"D")]
    return [[None if value is None else value.decode() for value in row] for row in rows]


async def _dial(address: Address) -> Stream:
    loop = asyncio.get_running_loop()
    if address.socket_path:
        return (await loop.create_unix_connection(Stream, address.socket_path))[1]
    transport, stream = await loop.create_connection(Stream, address.host, address.port)
    try:
        _keep_alive(transport.get_extra_info("socket"))
        if address.tls:
            transport.write(frontend.opening(frontend.TLS_REQUEST))
            # Exactly one byte: anything after it would have been put there before the handshake.
            reply = await stream.read()
            if reply == b"S":
                secured = await loop.start_tls(transport, stream, address.tls, server_hostname=address.host)
                stream.transport = secured or transport
            elif reply != b"N" or address.needs_tls:
                raise ConnectionError("the server does not offer TLS")
    except BaseException:
        transport.close()
        raise
    return stream


def _keep_alive(connection: socket.socket) -> None:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in _KEEPALIVE.items():
        if hasattr(socket, option):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
