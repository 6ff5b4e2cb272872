"""Lets one session among all replicas commit definitions to a source at a time, so lineage hears of them in order."""

from __future__ import annotations

import asyncio
from typing import Literal

from govern.authority import reporting_state
from govern.state.leases import Lease, is_free
from govern.state.postgres import Postgres
from proxy.gateway import Turn

_POLL_SECONDS = 0.02


class SharedTurn(Turn):
    """One that is lost needs no fence: lineage keeps both of two definitions whose order it cannot tell."""

    def __init__(self, database: Postgres, source: str) -> None:
        super().__init__()
        self._database, self._name = database, f"defining {source}"
        self._lease: Lease

    async def acquire(self) -> Literal[True]:
        await super().acquire()
        self._lease = self._database.lease(self._name)
        try:
            with reporting_state():
                while not await asyncio.to_thread(self._lease.take):
                    await asyncio.sleep(_POLL_SECONDS)
        except BaseException:
            self.release()
            raise
        return True

    def release(self) -> None:
        asyncio.get_running_loop().run_in_executor(None, self._lease.close)
        super().release()

    async def wait_until_free(self) -> None:
        with reporting_state():
            while not await asyncio.to_thread(self._is_free):
                await asyncio.sleep(_POLL_SECONDS)

    def _is_free(self) -> bool:
        with self._database.reading() as connection:
            return is_free(connection, self._name)
