"""The first process's side: starts the other workers, deals out connections, and passes cancel requests on."""

from __future__ import annotations

import asyncio
import json
import logging
import pickle
import socket
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from govern.errors import GovernError
from govern.sources import dialects
from govern.station import Station
from govern.workers.orders import Orders, enlist, worker_of

_SILENT_SECONDS = 2.0  # after which a worker is given no more connections
_FIRST_REST, _LONGEST_REST = 0.1, 30.0
_LEAVING_SECONDS = 30.0  # for a worker to write its last audit records

log = logging.getLogger("govern")


@dataclass(eq=False)
class _Worker:
    process: asyncio.subprocess.Process
    door: socket.socket
    load: int = 0
    fit_until: float = 0.0

    def tell(self, line: str) -> None:
        if (commands := self.process.stdin) and not commands.is_closing():
            commands.write(line.encode() + b"\n")


class Crew:
    def __init__(self, station: Station, log_format: str, turns: int) -> None:
        self._station, self._log_format, self._turns = station, log_format, turns
        self._workers: dict[int, _Worker] = {}
        self._keepers: list[asyncio.Task[None]] = []
        self._leaving = asyncio.Event()

    async def start(self, count: int) -> None:
        """Returns once every worker is ready."""
        enlist(self._station, 0, self._turns)
        self._station.server.forward_cancel, self._station.server.hand_off = self._forward, self._hand_off
        started = [asyncio.get_running_loop().create_future() for _ in range(1, count)]
        self._keepers = [asyncio.create_task(self._keep(number, each)) for number, each in enumerate(started, 1)]
        if not all(await asyncio.gather(*started)):
            raise GovernError("a worker could not start")

    async def drain(self) -> None:
        self._tell_all("drain")
        await asyncio.wait(self._keepers)

    async def stop(self) -> None:
        self._tell_all("stop")
        await asyncio.wait(self._keepers, timeout=_LEAVING_SECONDS)
        for number, worker in self._workers.items():
            log.error("worker %d does not stop, and is killed", number)
            with suppress(ProcessLookupError):
                worker.process.kill()
        await asyncio.wait(self._keepers)

    def _tell_all(self, command: str) -> None:
        self._leaving.set()
        for worker in self._workers.values():
            worker.tell(command)

    def _hand_off(self, accepted: socket.socket) -> bool:
        """To the worker with the fewest connections, unless that is this one."""
        now = time.monotonic()
        fit = (worker for worker in self._workers.values() if now < worker.fit_until)
        worker = min(fit, key=lambda each: each.load, default=None)
        if not worker or worker.load >= self._station.server.load or self._leaving.is_set():
            return False
        try:
            socket.send_fds(worker.door, [b"."], [accepted.fileno()])
        except OSError:
            return False
        worker.load += 1
        accepted.close()
        return True

    async def _forward(self, key: bytes) -> None:
        if worker := self._workers.get(worker_of(key)):
            worker.tell(key.hex())

    async def _keep(self, number: int, started: asyncio.Future[bool]) -> None:
        rest = _FIRST_REST
        while not self._leaving.is_set():
            began = time.monotonic()
            try:
                cause = f"exit status {await self._run(number, started)}"
            except OSError as error:
                cause = str(error.strerror)
            if not started.done():
                log.error("worker %d ended with %s", number, cause)
                started.set_result(False)
                return
            if not self._leaving.is_set():
                log.error("worker %d ended with %s; its clients are cut off, and it is started again", number, cause)
                rest = _FIRST_REST if time.monotonic() > began + _LONGEST_REST else min(2 * rest, _LONGEST_REST)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._leaving.wait(), rest)

    async def _run(self, number: int, started: asyncio.Future[bool]) -> int:
        door, theirs = socket.socketpair()
        with door, theirs:
            door.setblocking(False)
            theirs.setblocking(False)
            orders = Orders(self._station.runtime.config, self._log_format, number, theirs.fileno(), self._turns)
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "govern.workers"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                pass_fds=(orders.door, orders.turns),
                start_new_session=True,  # a terminal's signals are for the first process alone
            )
            theirs.close()
            worker = self._workers[number] = _Worker(process, door)
            try:
                worker.tell(pickle.dumps(orders).hex())
                await self._listen_to(number, worker, started)
                worker.fit_until = 0.0
                return await process.wait()
            finally:
                del self._workers[number]
                self._station.meter.others.pop(number, None)

    async def _listen_to(self, number: int, worker: _Worker, started: asyncio.Future[bool]) -> None:
        assert worker.process.stdout
        is_new = True
        while (line := await worker.process.stdout.readline()).endswith(b"\n"):
            report = json.loads(line)
            if "cancel" in report:
                if not await self._station.server.cancel(key := bytes.fromhex(report["cancel"])):
                    await self._forward(key)
                continue
            worker.load, self._station.meter.others[number] = report["load"], report["metrics"]
            worker.fit_until = 0.0 if report["hindrance"] else time.monotonic() + _SILENT_SECONDS
            if is_new:
                is_new = False
                log.info("worker %d is ready, as process %d", number, worker.process.pid)
                if not started.done():
                    started.set_result(True)
                if self._leaving.is_set():  # what it was told as it read its orders may have been lost
                    worker.tell("stop")


@asynccontextmanager
async def crew_of(station: Station, count: int, log_format: str) -> AsyncIterator[None]:
    """The station is the first of `count` workers."""
    if count == 1:
        yield
        return
    if embedded := [name for name, dialect in dialects(station.runtime.config).items() if dialect == "duckdb"]:
        advice = "each has a DuckDB of its own, and they take turns to write; see docs/speed.md"
        log.warning("more workers do not make %s faster: %s", ", ".join(embedded), advice)
    with tempfile.TemporaryFile() as turns:
        crew = Crew(station, log_format, turns.fileno())
        station.drain_others = crew.drain
        try:
            await crew.start(count)
            yield
        finally:
            await crew.stop()
