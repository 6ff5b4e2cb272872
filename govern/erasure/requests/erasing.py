"""Takes a batch of requests as far as `deleted`. Each act is saved as begun, done, and then checked by a new plan."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Sequence

from govern.custody import Requester
from govern.erasure.estate import Estate
from govern.erasure.plan import Action
from govern.erasure.rebuilding import rebuild
from govern.erasure.requests.applying import apply_plans
from govern.erasure.requests.cases import Case, save_cases
from govern.erasure.requests.closing import end_exports
from govern.erasure.requests.holds import Holds
from govern.erasure.requests.office import Office, Stopped
from govern.erasure.requests.reach import out_of_reach
from govern.erasure.requests.records import EXPORTS, Gap, now
from govern.erasure.requests.repeats import after_earlier, one_for_each_person
from govern.erasure.requests.screening import Screen
from govern.erasure.requests.shredding import destroy_keys, find_keys
from govern.erasure.requests.steps import ROW_ACTIONS, begun, rows_left
from govern.erasure.stores import StoreFailure
from govern.erasure.suppression import SuppressionList
from govern.erasure.trail import Trail
from govern.lineage.facts import FullName

# A second round takes rows that were written, or set free, during the first.
_ROUNDS = 4
_REMAINS = "rows remain after they were dealt with; look for a trigger, a rule, or a job that writes them again"


class _HoldsChanged(Exception):
    pass


class Erasing:
    def __init__(self, office: Office, estate: Estate, who: Requester, stop: threading.Event) -> None:
        self._office, self._estate, self._who, self._stop = office, estate, who, stop
        self.screen = Screen(estate, Holds(office))
        self._stuck: set[Case] = set()
        self._suppressed: dict[str, Trail] = {}

    def run(self, cases: Sequence[Case]) -> list[Case]:
        """Gives those whose rows are gone. All are saved, the others with their status or obstacles."""
        erased, waiting = [], list(cases)
        while waiting:
            admitted = self.screen.admit(self.screen.read(waiting))
            for case in admitted:
                if case.request.kind in EXPORTS:
                    self._offer(case)
            erasures = [case for case in admitted if case.request.kind not in EXPORTS]
            saved = set(save_cases(self._office, waiting))
            batch, waiting = one_for_each_person([case for case in erasures if case in saved])
            finished = self._finish(after_earlier(self._office, self._remove_copies(self._remove_rows(batch))))
            saved = set(save_cases(self._office, batch))
            erased += [case for case in finished if case in saved]
        return erased

    def _remove_rows(self, cases: list[Case]) -> list[Case]:
        cases = self._begin(cases)
        for _ in range(_ROUNDS):
            busy = [case for case in cases if rows_left(case.request, ROW_ACTIONS) and case not in self._stuck]
            if not (busy := self._save_begun(busy, ROW_ACTIONS)):
                break
            self._suppress(busy)
            failures = self._apply(busy)
            for case in busy:
                case.hinder(failures.get(case.request.id, {}).values())
                self._record(case, "ERASE", ROW_ACTIONS)
            going_on = set(self.screen.admit(self.screen.read(busy)))
            self._stuck |= {case for case in busy if case.request.obstacles or case not in going_on}
        return self._without_rows([case for case in cases if case not in self._stuck], ROW_ACTIONS)

    def _apply(self, cases: Sequence[Case]) -> dict[str, dict[str, str]]:
        """A new hold ends the round after the stage in hand. The next one goes on without those whom it covers."""

        def between() -> None:
            self._check_stop()
            if self.screen.have_holds_changed():
                raise _HoldsChanged

        try:
            return apply_plans(self._estate, {case.request.id: case.plan for case in cases}, between)
        except _HoldsChanged:
            return {}

    def _begin(self, cases: list[Case]) -> list[Case]:
        """The subject is suppressed before the first delete, so that no load can slip in behind it."""
        for case in cases:
            if not case.request.deleted or rows_left(case.request, (*ROW_ACTIONS, "shred")):
                started, version = case.request.started or now(), self._estate.policies.version
                case.change(status="running", started=started, policy_version=version)
        cases = save_cases(self._office, cases)
        running = [case for case in cases if case.request.status == "running" and not case.request.spares_newcomers]
        self._suppress(running)
        end_exports(self._office, frozenset().union(*(case.marks() for case in running)))
        return cases

    def _remove_copies(self, cases: list[Case]) -> list[Case]:
        """Rebuilding needs clean sources, and the keys are needed to find rows, so both come last."""
        cases = self._unheld(cases)
        keys = find_keys(self._estate, cases)
        due = [case for case in cases if keys.ids(case) or case.request.status == "running" or self._is_stale(case)]
        saved = self._save_begun(due, ("rebuild", "shred"))
        changed = [case for case in saved if self._unbuilt(case) or rows_left(case.request, ["shred"])]
        self._rebuild(changed)
        going_on = self._unheld(saved)
        destroy_keys(self._estate, keys, going_on)
        for case in changed:
            self._record(case, "SHRED AND REBUILD", ("rebuild", "shred"))
        unread = set(changed) - set(self.screen.read(changed) if changed else ())
        lost = unread | (set(due) - set(going_on))
        for case in set(due) - lost:
            case.change(lingering=(*keys.gaps(case), *_still_filled(case)))
        return self._without_rows([case for case in cases if case not in lost], (*ROW_ACTIONS, "shred"))

    def _unheld(self, cases: list[Case]) -> list[Case]:
        return self.screen.admit(cases) if self.screen.holding(cases) else cases

    def _is_stale(self, case: Case) -> bool:
        """Whether a table is still to be rebuilt, or has been filled with the subject again since."""
        return bool(self._unbuilt(case)) or not set(_still_filled(case)) <= set(case.request.lingering)

    def _rebuild(self, cases: Sequence[Case]) -> None:
        tables: dict[FullName, list[Case]] = defaultdict(list)
        items = ((item, case) for case in cases for item in case.plan.items if str(item.table) in self._unbuilt(case))
        for item, case in sorted(items, key=lambda pair: pair[0].stage):
            tables[item.table].append(case)
        for table, asking in tables.items():
            self._check_stop()
            try:
                rebuild(self._estate, table)
            except StoreFailure as failure:
                for case in cases:  # the later ones may read this one
                    case.hinder([f"{table}: {failure}"] if self._unbuilt(case) else [])
                return
            for case in asking:
                steps = (
                    step.changed(state="done", rows=step.rows + step.left, left=0, evidence=None)
                    if (step.table, step.action) == (str(table), "rebuild")
                    else step
                    for step in case.request.steps
                )
                case.change(steps=tuple(steps))

    def _finish(self, cases: list[Case]) -> list[Case]:
        if any(case.trail and case.request.status != "deleted" for case in cases):
            SuppressionList(self._office.state).announce()
        for case in cases:
            if case.request.status != "deleted":
                case.change(status="deleted", deleted=case.request.deleted if case.request.spares_newcomers else now())
                self._office.record(self._who, f"DELETED {case.request.id}")
            case.change(out_of_reach=out_of_reach(self._estate, case.request))
        return cases

    def _offer(self, case: Case) -> None:
        """An export that lacked a source would be taken for the whole."""
        if not case.request.obstacles:
            moment, version = now(), self._estate.policies.version
            expires = self._office.config.requests.export_for.after(moment)
            case.change(status="completed", started=moment, completed=moment, expires=expires, policy_version=version)
            self._office.record(self._who, f"COMPLETE {case.request.id}")

    def _without_rows(self, cases: list[Case], actions: Sequence[Action]) -> list[Case]:
        for case in cases:
            if not case.request.obstacles:
                steps = (step for step in case.request.steps if step.left and step.action in actions)
                case.hinder([f"{step.table}: {_REMAINS}" for step in steps])
        return [case for case in cases if not case.request.obstacles]

    def _save_begun(self, cases: Sequence[Case], actions: Sequence[Action]) -> list[Case]:
        for case in cases:
            case.request = begun(case.request, actions)
        return save_cases(self._office, cases)

    def _suppress(self, cases: Sequence[Case]) -> None:
        trails = {case.request.id: case.trail for case in cases if case.trail}
        if grown := {key: trail for key, trail in trails.items() if trail != self._suppressed.get(key)}:
            SuppressionList(self._office.state).add(grown, self._estate.policies, self._office.vault)
            self._suppressed |= grown

    def _record(self, case: Case, verb: str, actions: Sequence[Action]) -> None:
        steps = [step for step in case.request.steps if step.action in actions and (step.left or step.rows)]
        tables, rows = (step.table for step in steps), sum(step.left for step in steps)
        act, failed = f"{verb} {case.request.id}", bool(case.request.obstacles)
        self._office.record(self._who, act, tables=tables, rows=rows, outcome="failed" if failed else "allowed")

    def _unbuilt(self, case: Case) -> set[str]:
        steps = case.request.steps
        return {step.table for step in steps if step.action == "rebuild" and step.state in ("planned", "started")}

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise Stopped("stopped between two steps")


def _still_filled(case: Case) -> list[Gap]:
    reason = "it holds the subject even after it was rebuilt, since what it is built from keeps them"
    steps = (step for step in case.request.steps if step.action == "rebuild" and step.state in ("done", "purged"))
    return [Gap(place=step.table, reason=reason) for step in steps if step.left]
