"""Puts together what a server does for privacy requests: its routes, and the threads that work behind them."""

from __future__ import annotations

import threading

from govern.api.opendsr.courier import Courier
from govern.api.opendsr.processor import Processor
from govern.api.opendsr.routes import opendsr_routes
from govern.api.purges import Purges
from govern.api.requests import request_routers
from govern.erasure.requests.desk import Desk
from govern.erasure.requests.office import Office
from govern.erasure.requests.records import now
from govern.erasure.schedule import Schedule
from govern.erasure.worker import Worker
from govern.runtime import Runtime


class PrivacyService:
    def __init__(self, runtime: Runtime) -> None:
        self.office = office = Office(runtime.config, runtime.policies, runtime.state, runtime.vault, runtime.audit)
        settings, self._stop = office.config.requests, threading.Event()
        self.desk = Desk(office.config, office.live, office.state, office.vault, office.audit)
        self.routers = request_routers(self.desk, office)
        self.worker = Worker(self.desk, Schedule(settings.schedule, office.state.database, now()), self._stop)
        self.purges = Purges(self.desk, office, self._stop)
        self._threads = [threading.Thread(target=self.worker.run, name="requests", daemon=True)]
        if settings.opendsr:
            processor = Processor(settings.opendsr, self.desk, office)
            self.routers.append(opendsr_routes(processor))
            self.courier = Courier(settings.opendsr, processor.signer, office, self._stop)
            self._threads.append(threading.Thread(target=self.courier.run, name="callbacks", daemon=True))

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def ask_to_stop(self) -> None:
        self._stop.set()

    def wait(self) -> None:
        """Until the step in hand is over. The next server takes up the rest."""
        self.purges.wait()
        for thread in self._threads:
            if thread.is_alive():
                thread.join()
