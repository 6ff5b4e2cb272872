"""`govern serve`: the SQL proxy and the HTTP API."""

from __future__ import annotations

import argparse
import logging
import resource
from contextlib import suppress

import uvloop

from govern.config import FILE, Config, load_config
from govern.errors import GovernError
from govern.logs import log_to_stderr
from govern.runtime import open_runtime
from govern.serving import listen, log, serve
from govern.station import Station
from govern.workers.crew import crew_of
from proxy.arrival import is_loopback


def run(options: argparse.Namespace) -> int:
    log_to_stderr(logging.INFO, options.log_format)
    config = load_config(options.project)
    if not config.tls and not is_loopback(options.host):
        if not options.allow_plaintext:
            advice = f"set `tls` in {FILE}, or pass --allow-plaintext if the network is encrypted by other means"
            raise GovernError(f"{options.host!r} is not a loopback address, and there is no TLS; {advice}")
        log.warning("connections from clients are not encrypted, and tokens are refused on them")
    with suppress(ValueError, OSError):  # the usual 1,024 files do not last for the connections that are allowed
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    uvloop.run(_serve(config, options))
    return 0


async def _serve(config: Config, options: argparse.Namespace) -> None:
    host = options.host
    async with open_runtime(config, config.sources, serving=True) as runtime:
        runtime.state.share_keys()
        station = Station(runtime)
        with listen(host, options.http_port) as http_socket, listen(host, options.port) as sql_socket:
            port, http_port = sql_socket.getsockname()[1], http_socket.getsockname()[1]
            log.info("policy version %s is in force", runtime.authority.policy_version)
            where = f"SQL on {host}:{port}, HTTP on {host}:{http_port}{', over TLS' if config.tls else ''}"
            facts = {"event": "serving", "host": host, "port": port, "http_port": http_port, "tls": bool(config.tls)}
            async with crew_of(station, options.workers, options.log_format):
                log.info("serving %s: %s", ", ".join(config.sources), where, extra={"facts": facts})
                await serve(station, sql_socket, http_socket)
