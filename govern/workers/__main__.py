"""One worker. It takes commands on standard input, and reports on standard output, in lines."""

from __future__ import annotations

import asyncio
import gc
import json
import logging
import os
import pickle
import socket
import sys
from contextlib import suppress

import uvloop

from govern.errors import GovernError
from govern.logs import log_to_stderr
from govern.runtime import open_runtime
from govern.serving import Signals, log
from govern.station import Station
from govern.workers.orders import Orders, enlist

_REPORT_SECONDS = 0.25


def main() -> int:
    orders: Orders = pickle.loads(bytes.fromhex(sys.stdin.readline()))
    log_to_stderr(logging.INFO, orders.log_format)
    reports = os.dup(1)
    os.dup2(2, 1)  # nothing that a library prints may pass for a report
    try:
        uvloop.run(_work(orders, reports))
    except GovernError as error:
        log.error("worker %d: %s", orders.number, error)
        return error.exit_code
    return 0


async def _work(orders: Orders, reports: int) -> None:
    loop, commands = asyncio.get_running_loop(), asyncio.StreamReader()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(commands), sys.stdin)
    pipe, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(reports, "wb"))
    async with open_runtime(orders.config, orders.config.sources, serving=True) as runtime:
        station, signals, door = Station(runtime), Signals(), socket.socket(fileno=orders.door)
        enlist(station, orders.number, orders.turns)

        async def forward(key: bytes) -> None:
            _say(pipe, {"cancel": key.hex()})

        station.server.forward_cancel = forward
        gc.freeze()
        await station.start(None)
        loop.add_reader(door, _receive, door, station)
        chores = [asyncio.create_task(_obey(commands, station, signals)), asyncio.create_task(_report(pipe, station))]
        await signals.leave.wait()
        await station.drain(signals.hurry)
        loop.remove_reader(door)
        for chore in chores:
            chore.cancel()


def _receive(door: socket.socket, station: Station) -> None:
    with suppress(BlockingIOError):
        mark, descriptors, *_ = socket.recv_fds(door, 1, 1)
        if not mark:
            asyncio.get_running_loop().remove_reader(door)
        for accepted in (socket.socket(fileno=each) for each in descriptors):
            try:
                accepted.setblocking(False)
                station.server.welcome(accepted, accepted.getpeername()[0])
            except OSError:  # the client has gone already
                accepted.close()


async def _obey(commands: asyncio.StreamReader, station: Station, signals: Signals) -> None:
    """The input ends only if the first process has died, and a worker must not outlive it."""
    async with asyncio.TaskGroup() as cancels:
        async for line in commands:
            if line == b"drain\n":
                signals.leave.set()
            elif line == b"stop\n":
                break
            else:
                cancels.create_task(station.server.cancel(bytes.fromhex(line.decode())))
        signals.hurry.set()
        signals.leave.set()


async def _report(pipe: asyncio.WriteTransport, station: Station) -> None:
    while True:
        fitness = {"load": station.server.load, "hindrance": station.hindrance}
        _say(pipe, fitness | {"metrics": station.meter.snapshot()})
        await asyncio.sleep(_REPORT_SECONDS)


def _say(pipe: asyncio.WriteTransport, report: object) -> None:
    if not pipe.is_closing():
        pipe.write(json.dumps(report).encode() + b"\n")


if __name__ == "__main__":
    sys.exit(main())
