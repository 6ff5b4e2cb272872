"""Runs the SQL proxy, the HTTP API, the console and the work on privacy requests until a signal stops them."""

from __future__ import annotations

import asyncio
import gc
import logging
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from govern.api import make_api
from govern.api.connections import timed_protocol
from govern.api.privacy import PrivacyService
from govern.console import add_console
from govern.errors import GovernError
from govern.runtime import Runtime
from govern.station import Station
from proxy.errors import SqlError
from proxy.gateway import Source

log = logging.getLogger("govern")


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=512)
    except OSError as error:
        raise GovernError(f"cannot listen on {host}:{port}: {error.strerror}") from None


class Signals:
    """SIGTERM asks for a drain. SIGINT, and any second signal, ask for a stop at once."""

    def __init__(self) -> None:
        self.leave, self.hurry = asyncio.Event(), asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self._take, number)

    def _take(self, number: int) -> None:
        if number == signal.SIGINT or self.leave.is_set():
            self.hurry.set()
        self.leave.set()


async def serve(station: Station, sql_socket: socket.socket, http_socket: socket.socket) -> None:
    runtime, signals = station.runtime, Signals()
    privacy = PrivacyService(runtime)
    add_console(api := make_api(station, privacy.routers), station, privacy)
    http = _HttpServer(station, api)
    answering = asyncio.create_task(http.serve([http_socket]))
    chores = [asyncio.create_task(_inspect(runtime, source)) for source in runtime.gateway.sources.values()]
    station.meter.probes.append(station.condition)
    if unmapped := station.logins.unmapped():
        log.warning("the policies ask about attributes that `oidc.claims` does not map: %s", ", ".join(unmapped))
    gc.freeze()  # the collector need not walk the imported modules again and again
    await station.start(sql_socket)
    privacy.start()
    try:
        await signals.leave.wait()
    finally:
        privacy.ask_to_stop()
        for chore in chores:
            chore.cancel()
        deadline = asyncio.get_running_loop().time() + station.limits.drain
        await station.drain(signals.hurry)  # meanwhile the API goes on, and says that it is not ready
        left = 0 if signals.hurry.is_set() else deadline - asyncio.get_running_loop().time()
        http.leave(left)
        await answering
        await asyncio.to_thread(privacy.wait)


class _HttpServer(uvicorn.Server):
    def __init__(self, station: Station, api: ASGIApp) -> None:
        config = uvicorn.Config(
            api,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            http=timed_protocol(station.limits),
            proxy_headers=False,  # a caller must not choose the address that is audited and slowed
            server_header=False,
        )
        config.load()
        config.ssl = station.certificate.http_context() if station.certificate else None
        super().__init__(config)

    def leave(self, seconds: float) -> None:
        self.config.timeout_graceful_shutdown = int(min(max(seconds, 1), 86_400))
        self.should_exit = True

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """They are handled for both servers at once."""
        yield


async def _inspect(runtime: Runtime, source: Source) -> None:
    """A source that is down does not stop the others from being served."""
    try:
        await runtime.gateway.check_catalog(source, None)
    except SqlError as error:
        log.error("source %s cannot be read yet: %s", source.name, error.message)
        return
    for misfit in await asyncio.to_thread(runtime.authority.misfits, source.name, source.catalog):
        log.warning("%s", misfit)
