"""A connection's opening: the protocol's version, the password, and the settings that the client asks for."""

from __future__ import annotations

import asyncio
import re
from dataclasses import dataclass

from proxy import errors
from proxy.errors import SqlError
from proxy.gateway import Gateway
from proxy.stream import Stream
from proxy.wire import backend, frontend, scram
from proxy.wire.framing import Reader, malformed, text
from proxy.wire.frontend import Inbox

_ARGUMENT = re.compile(r"(?:\\.|[^\s\\])+")


@dataclass(frozen=True)
class Login:
    user: str
    source: str
    settings: dict[str, str]


@dataclass(frozen=True)
class Cancellation:
    key: bytes


async def log_in(stream: Stream, inbox: Inbox, gateway: Gateway) -> Login | Cancellation:
    code, reader = await _opening(stream, inbox)
    if code == frontend.CANCEL_REQUEST:
        return Cancellation(reader.take(8))
    if code >> 16 != 3:
        raise SqlError(errors.NOT_SUPPORTED, "only version 3 of the PostgreSQL protocol is supported")
    parameters = frontend.read_startup(reader)
    extensions = [name for name in parameters if name.startswith("_pq_.")]
    if code != frontend.PROTOCOL_3 or extensions:
        stream.write(backend.negotiate_version(extensions))
    user = parameters.pop("user", "")
    if not user:
        raise SqlError(errors.INVALID_AUTHORIZATION, "no user name was given")
    if gateway.is_stale:
        await gateway.refresh()
    await _check_password(stream, inbox, user, await asyncio.to_thread(gateway.authority.verifier, user))
    source = parameters.pop("database", "") or user
    if source not in gateway.sources:
        hint = f"The database's name picks a source: {', '.join(gateway.sources)}."
        raise SqlError(errors.UNDEFINED_DATABASE, f'database "{source}" does not exist', hint=hint)
    options = _options(parameters.pop("options", ""))
    return Login(
        user, source, options | {name.lower(): value for name, value in parameters.items() if name not in extensions}
    )


async def _opening(stream: Stream, inbox: Inbox) -> tuple[int, Reader]:
    """Declines each kind of encryption once, after which a client goes on in the clear or gives up."""
    declinable = {frontend.TLS_REQUEST, frontend.GSS_REQUEST}
    while True:
        while (body := inbox.opening()) is None:
            inbox.feed(await stream.read())
        reader = Reader(body)
        code = reader.integer()
        if code not in declinable:
            return code, reader
        declinable.remove(code)
        stream.write(b"N")
        stream.flush()


async def _check_password(stream: Stream, inbox: Inbox, user: str, verifier: str) -> None:
    async def ask(step: int, data: bytes) -> bytes:
        stream.write(backend.authentication(step, data))
        stream.flush()
        while (message := inbox.message()) is None:
            inbox.feed(await stream.read())
        kind, body = message
        if kind != b"p" or body is None:
            raise malformed("a SCRAM message was due")
        return body

    first = Reader(await ask(backend.SASL_START, text(scram.MECHANISM) + b"\0"))
    if first.text() != scram.MECHANISM:
        raise SqlError(errors.NOT_SUPPORTED, f"only {scram.MECHANISM} logins are supported")
    exchange = scram.Exchange(verifier, first.value() or b"")
    signature = exchange.conclude(await ask(backend.SASL_CONTINUE, exchange.challenge))
    if signature is None:
        raise SqlError(errors.INVALID_PASSWORD, f'password authentication failed for user "{user}"')
    stream.write(backend.authentication(backend.SASL_FINAL, signature) + backend.authentication(backend.AUTHENTICATED))


def _options(options: str) -> dict[str, str]:
    """libpq's `options`: `-c name=value` or `--name=value`, with a backslash before a space in a value."""
    arguments = iter(re.sub(r"\\(.)", r"\1", each) for each in _ARGUMENT.findall(options))
    settings = {}
    for argument in arguments:
        name, equals, value = (next(arguments, "") if argument == "-c" else argument[2:]).partition("=")
        if not equals or not argument.startswith(("-c", "--")):
            raise SqlError(errors.SYNTAX_ERROR, "the connection's options must each read -c name=value")
        settings[name.lower().replace("-", "_")] = value
    return settings
