"""`govern serve`: the SQL proxy and the HTTP API."""

from __future__ import annotations

import argparse
import ipaddress
import logging

import uvloop

from govern.config import Config, load_config
from govern.runtime import open_runtime
from govern.serving import listen, log, log_to_stderr, serve


def run(options: argparse.Namespace) -> int:
    log_to_stderr(logging.INFO)
    uvloop.run(_serve(load_config(options.project), options.host, options.port, options.http_port))
    return 0


async def _serve(config: Config, host: str, port: int, http_port: int) -> None:
    async with open_runtime(config, config.sources) as runtime:
        with listen(host, http_port) as http_socket, listen(host, port) as sql_socket:
            (address, port, *_), http_port = sql_socket.getsockname(), http_socket.getsockname()[1]
            log.info("policy version %s is in force", runtime.authority.policy_version)
            log.info("serving %s: SQL on %s:%s, HTTP on %s:%s", ", ".join(config.sources), host, port, host, http_port)
            if not ipaddress.ip_address(address).is_loopback:
                log.warning("connections from clients are not encrypted; put a TLS tunnel before %s", host)
            await serve(runtime, sql_socket, http_socket)
