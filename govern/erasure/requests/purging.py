"""Takes a batch of requests from `deleted` to `completed`: each table is purged once for all of them."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from govern.custody import Requester
from govern.erasure.estate import Estate
from govern.erasure.evidence.receipts import issue_receipts
from govern.erasure.requests.cases import Case, open_cases, save_cases
from govern.erasure.requests.erasing import Erasing
from govern.erasure.requests.holds import Holds
from govern.erasure.requests.office import Office, Stopped
from govern.erasure.requests.records import OPEN, Request, Step, now
from govern.erasure.requests.sealing import forget
from govern.erasure.stores import Purge, StoreFailure
from govern.lineage.facts import FullName
from govern.state.leases import confirm_lease
from vault.errors import VaultError
from vault.shredding import purge as purge_vault

_ROUNDS = 3
_KEEPS_CHANGING = "the subject's rows keep coming back between the purge and the check; stop the job that writes them"
_VANISHED = "not verified: it was dropped or renamed before the purge, and may have left rows in the store's files"


class Purging:
    def __init__(self, office: Office, estate: Estate, who: Requester, stop: threading.Event) -> None:
        self._office, self._estate, self._who, self._stop = office, estate, who, stop
        self._erasing = Erasing(office, estate, who, stop)
        self._tables = {str(name): name for name in estate.tables}

    def run(self, cases: Sequence[Case]) -> None:
        verified = [case for case in cases if case.request.verified]
        released = [case for case in cases if case.request.status == "held"]
        unverified = [case for case in cases if case.request.status == "deleted" and not case.request.verified]
        unverified += self._erasing.run(released)
        admitted = self._erasing.screen.admit(unverified)
        for case in admitted:
            case.request = _unpurging(case.request)
        saved = set(save_cases(self._office, unverified))
        going_on = [case for case in admitted if case in saved]
        for _ in range(_ROUNDS):
            going_on = self._erasing.run(self._purge(going_on))
            verified += [case for case in going_on if not self._unpurged(case.request)]
            going_on = [case for case in going_on if self._unpurged(case.request)]
        for case in going_on:
            case.hinder([_KEEPS_CHANGING])
        save_cases(self._office, going_on)
        self.complete(verified)

    def _purge(self, cases: Sequence[Case]) -> list[Case]:
        """Gives those that met no obstacle."""
        outcomes = self._purge_tables({step.table for case in cases for step in self._unpurged(case.request)})
        for case in cases:
            due = self._unpurged(case.request)
            case.hinder(f"{step.table}: {each}" for step in due for each in outcomes[step.table].obstacles)
            steps = (_after(step, outcomes[step.table]) if step in due else step for step in case.request.steps)
            case.change(steps=tuple(steps))
        unheld = set(self._erasing.screen.admit(cases))
        return [case for case in save_cases(self._office, cases) if case in unheld and not case.request.obstacles]

    def _purge_tables(self, tables: Iterable[str]) -> dict[str, Purge]:
        outcomes: dict[str, Purge] = {}
        by_source: dict[str, list[FullName]] = defaultdict(list)
        for table in sorted(tables):
            if reason := self._estate.down.get(table.partition(".")[0]):
                outcomes[table] = Purge((reason,))
            else:
                by_source[self._tables[table].source].append(self._tables[table])
        for source, names in by_source.items():
            if self._stop.is_set():
                raise Stopped("stopped between two steps")
            held = self._held_tables()
            outcomes |= {str(name): Purge((held[str(name)],)) for name in names if str(name) in held}
            if not (free := [name for name in names if str(name) not in held]):
                continue
            outcomes |= (purged := self._purge_source(source, free))
            failed = any(each.obstacles for each in purged.values())
            self._office.record(self._who, "PURGE", tables=purged, outcome="failed" if failed else "allowed")
        return outcomes

    def _purge_source(self, source: str, names: Sequence[FullName]) -> dict[str, Purge]:
        tables = {str(name): self._estate.tables[name] for name in names}
        confirm_lease()
        try:
            purged = self._estate.store(source).purge(list(tables.values()))
        except StoreFailure as failure:
            return dict.fromkeys(tables, Purge((str(failure),)))
        return {name: purged[table.name] for name, table in tables.items()}

    def _held_tables(self) -> Mapping[str, str]:
        """A purge clears a table's past for everybody, and so would destroy what a late hold is to preserve."""
        entries = self._office.ledger.in_status(*OPEN) if Holds(self._office).ids_in_force() else []
        begun = open_cases(self._office, [each for each in entries if each.request.started])
        return {
            step.table: f"its old files hold deleted rows that are under legal hold {', '.join(holds)}"
            for case, holds in self._erasing.screen.holding(begun).items()
            for step in self._unpurged(case.request)
            if step.rows or step.state == "started" or step.action == "rebuild"
        }

    def _unpurged(self, request: Request) -> list[Step]:
        """An erasure purges also where it found no row: an earlier DELETE or UPDATE may have left the subject there."""
        return [
            step
            for step in request.steps
            if step.state != "purged" and step.action != "retain" and (step.rows or request.kind != "retention")
            if step.table in self._tables or step.table.partition(".")[0] in self._estate.down
        ]

    def complete(self, cases: list[Case]) -> None:
        for case in cases:
            case.change(verified=case.request.verified or now())
        cases = save_cases(self._office, cases)
        try:
            forget(self._office.vault, [case.request.id for case in cases if case.entry.sealed])
            if self._office.state.vault_id():
                purge_vault(self._office.vault.store())
        except VaultError as failure:
            for case in cases:
                case.hinder([f"the vault: {failure}"])
            save_cases(self._office, cases)
            if not cases:
                raise
            return
        confirm_lease()
        for case in cases:
            case.change(status="completed", completed=now(), steps=tuple(map(_checked, case.request.steps)))
            case.entry, case.trail = replace(case.entry, sealed=None), None
            self._office.record(self._who, f"COMPLETE {case.request.id}")
        receipts = issue_receipts(self._office.state, self._office.audit, [case.request for case in cases])
        for case, receipt in zip(cases, receipts, strict=True):
            case.receipt = receipt
        save_cases(self._office, cases)


def _after(step: Step, purge: Purge) -> Step:
    if purge.obstacles:
        return step
    return step.changed(state="purged", evidence=purge.evidence or None, unpurged=purge.shortfall or None)


def _unpurging(request: Request) -> Request:
    """Since an attempt that did not finish, the subject may have been written and deleted again."""
    steps = (step.changed(state="done", evidence=None) if step.state == "purged" else step for step in request.steps)
    return request if request.kind == "retention" else request.changed(steps=tuple(steps))


def _checked(step: Step) -> Step:
    has_vanished = step.action != "retain" and step.state != "purged" and step.rows > 0
    return step.changed(unverified=_VANISHED) if has_vanished else step
