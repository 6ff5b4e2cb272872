"""Keeps `govern serve` busy on loopback through policy edits, cancels, vanishing clients and a restart of PostgreSQL.

It fails on a wrong answer, on an error that nothing explains, on memory that keeps growing, and on an audit log that
does not verify or has not exactly one record for each statement. It reads memory from /proc, and so needs Linux.
"""

import argparse
import asyncio
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random

import asyncpg

from govern.audit.search import Filters, search
from govern.config import load_config
from govern.state import open_state
from tests.projects import Project
from tests.servers import running_postgres

PEOPLE, USERS = 40_000, 4
PATIENCE = 60  # seconds, after which a statement counts as hung
# The server must keep what a client keeps prepared. At asyncpg's default of 100, that would grow throughout the run.
KEPT_STATEMENTS = 10
GROWTH_LIMIT = 1.03  # the last quarter's memory over the second's; in the first, the caches fill
DATA = f"""CREATE TABLE person (id int PRIMARY KEY, email text, region int);
    INSERT INTO person SELECT n, 'user' || n || '@example.org', n % {USERS} FROM generate_series(1, {PEOPLE}) n;
    ANALYZE"""
LOOKUP = "SELECT id, email FROM person WHERE id = {}"
VAST = "SELECT * FROM person, generate_series(1, 100000)"
ENDLESS = "SELECT count(*) FROM generate_series(1, 50000) a, generate_series(1, 50000) b, generate_series(1, 50000) c"


def policy(version: int) -> dict:
    """Its mask tells which version an answer was given under."""
    return {
        "tags": {"sales": "", "mail": "", "region": ""},
        "tables": {"*.*.person": {"tags": ["sales"], "columns": {"id": [], "email": ["mail"], "region": ["region"]}}},
        "users": {f"u{number}": {"groups": ["staff"], "region": number} for number in range(USERS)},
        "grants": {"sales": [{"allow": ["select"], "for": {"groups": "staff"}}]},
        "masks": {"mail": {"mask": {"sql": f"'{version}'"}}},
        "filters": {"region": {"where": ":column = :region"}},
    }


class Soak:
    def __init__(self, project: Project, server, seconds: float) -> None:
        self.project, self.server, self.seconds = project, server, seconds
        self.end, self.version = time.monotonic() + seconds, 0
        self.outage = (float("inf"), float("inf"))
        self.counts, self.faults, self.memory = Counter(), Counter(), []

    async def run(self, connections: int) -> None:
        await asyncio.gather(self.edit(), self.restart(), *map(self.client, range(connections)))

    async def edit(self) -> None:
        while time.monotonic() < self.end:
            await asyncio.sleep(self.seconds / 60)
            self.memory.append(resident(self.project))
            self.project.write_policy(policy(self.version + 1))
            self.version += 1

    async def restart(self) -> None:
        await asyncio.sleep(self.seconds * 0.4)
        self.outage = time.monotonic(), float("inf")
        await asyncio.to_thread(self.server.stop)
        await asyncio.to_thread(self.server.start)
        self.outage = self.outage[0], time.monotonic() + 1

    async def client(self, number: int) -> None:
        random, region, connection = Random(number), number % USERS, None
        acts = {self.lookup: 900, self.literal: 900, self.novel: 90, self.cursor: 30, self.cancel: 3, self.vanish: 3}
        await asyncio.sleep(random.random() * self.seconds / 20)
        while (began := time.monotonic()) < self.end:
            act = random.choices(list(acts), list(acts.values()))[0]
            try:
                if not connection or connection.is_closed():
                    url = self.project.url(f"u{region}", "db")
                    connection = await asyncpg.connect(url, ssl=False, statement_cache_size=KEPT_STATEMENTS)
                await asyncio.wait_for(act(connection, random, region), PATIENCE)
                self.counts[act.__name__] += 1
            except (asyncpg.PostgresError, asyncpg.InterfaceError, OSError) as error:
                sqlstate = getattr(error, "sqlstate", None)
                in_outage = time.monotonic() >= self.outage[0] and began <= self.outage[1]
                in_outage &= not isinstance(error, TimeoutError)
                if in_outage or (act == self.cursor and sqlstate in ("42501", "40001")):  # its masks have changed
                    self.counts["failed in the outage" if in_outage else "cursor outdated"] += 1
                else:
                    self.faults[f"{act.__name__}: {type(error).__name__} {error}"] += 1
                if in_outage and act == self.cursor and connection:
                    connection.terminate()  # after a BEGIN that failed, asyncpg takes itself to be in a transaction
                await asyncio.sleep(0.2)
            await asyncio.sleep(random.random() / 10)
        if connection:
            await connection.close()

    async def ask(self, answer, keys: range, region: int, earliest: int | None = None) -> None:
        """Each statement that is answered leaves one `allowed` record with `id, email` in its shape."""
        earliest = self.version if earliest is None else earliest
        rows = await answer
        is_stale = any(not (email.isdigit() and earliest <= int(email) <= self.version) for _, email in rows)
        self.counts["answered"] += 1
        if is_stale or [key for key, _ in rows] != [key for key in keys if key % USERS == region]:
            self.faults["a wrong answer"] += 1

    async def lookup(self, connection, random: Random, region: int) -> None:
        for key in random.sample(range(1, PEOPLE), 3):
            await self.ask(connection.fetch(LOOKUP.format("$1"), key), range(key, key + 1), region)

    async def literal(self, connection, random: Random, region: int) -> None:
        """By the simple protocol, of which asyncpg shows only the tag."""
        key = random.randrange(1, PEOPLE)
        tag = await connection.execute(LOOKUP.format(key) + f" AND CAST(email AS int) >= {self.version}")
        self.counts["answered"] += 1
        if tag != f"SELECT {int(key % USERS == region)}":
            self.faults["a wrong count"] += 1

    async def novel(self, connection, random: Random, region: int) -> None:
        sql = f"SELECT id, email FROM person a{random.getrandbits(40)} WHERE id < 50 ORDER BY id"
        await self.ask(connection.fetch(sql), range(1, 50), region)

    async def cursor(self, connection, random: Random, region: int) -> None:
        async with connection.transaction():
            sql = "SELECT id FROM person WHERE id < 400 ORDER BY id"
            keys = [key async for (key,) in connection.cursor(sql, prefetch=40)]
        if keys != [key for key in range(1, 400) if key % USERS == region]:
            self.faults["a wrong cursor"] += 1

    async def cancel(self, connection, random: Random, region: int) -> None:
        with suppress(TimeoutError):
            await connection.execute(ENDLESS, timeout=0.3)
        self.counts["to be recorded as failed"] += 1
        try:
            await asyncio.wait_for(connection.execute("SELECT 1"), 5)
        except (TimeoutError, asyncpg.QueryCanceledError):  # a request that comes before its statement does nothing
            self.counts["cancel too early"] += 1
            connection.terminate()

    async def vanish(self, connection, random: Random, region: int) -> None:
        begun = asyncio.get_running_loop().create_future()

        async def stall(_: bytes) -> None:
            begun.set_result(None)
            await asyncio.sleep(self.seconds)

        copying = asyncio.create_task(connection.copy_from_query(VAST, output=stall))
        await asyncio.wait([begun, copying], return_when=asyncio.FIRST_COMPLETED)
        if copying.done():
            await copying
        connection.terminate()
        copying.cancel()
        await asyncio.gather(copying, return_exceptions=True)
        self.counts["to be recorded as failed"] += 1


def resident(project: Project) -> float:
    """In MiB, of all the server's processes."""
    processes = [project.process.pid, *re.findall(r"as process (\d+)", project.log.read_text())]
    return (
        sum(int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{each}/status").read_text())[1]) for each in processes) / 1024
    )


def audit_faults(project: Project, counts: Counter) -> list[str]:
    with open_state(load_config(project.folder)) as state:
        kinds = Counter((each.outcome, each.footprint.shape.lower()) for each in search(state, Filters(), 10**9))
    answered = sum(n for (outcome, shape), n in kinds.items() if outcome == "allowed" and "email" in shape)
    ended = sum(n for (outcome, shape), n in kinds.items() if outcome == "failed" and "generate_series" in shape)
    print(f"audit log: {kinds.total()} records, {answered} of answered lookups, {ended} of interrupted statements")
    checks = {
        "the audit log does not verify": project.run("audit", "verify").returncode == 0,
        "answers and their records differ in number": answered == counts["answered"],
        "an interrupted statement has no record": ended >= counts["to be recorded as failed"],
    }
    return [fault for fault, holds in checks.items() if not holds]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--connections", type=int, default=200)
    parser.add_argument("--workers", default="1")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="govern-soak-") as folder,
        running_postgres(18, folder, settings={"max_connections": 2 * options.connections + 50}) as server,
    ):
        with server.create("db") as owner:
            owner.execute(DATA)
        project = Project(Path(folder), {"db": {"type": "postgres", "url": server.url("db")}}, policy(0))
        with project.serving(*policy(0)["users"], options=["--workers", options.workers]):
            soak = Soak(project, server, options.seconds)
            asyncio.run(soak.run(options.connections))
        faults = [f"{fault} ({n} times)" for fault, n in soak.faults.items()] + audit_faults(project, soak.counts)
    size = len(soak.memory)
    quarters = [statistics.median(soak.memory[at * size // 4 : (at + 1) * size // 4]) for at in range(4)]
    print(f"{soak.version} policy edits;", ", ".join(f"{name}: {n}" for name, n in sorted(soak.counts.items())))
    print("memory by quarter:", ", ".join(f"{each:.0f} MiB" for each in quarters))
    faults += ["memory keeps growing"] * (quarters[3] > quarters[1] * GROWTH_LIMIT)
    print("\n".join(f"FAIL {fault}" for fault in faults) or "passed")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
