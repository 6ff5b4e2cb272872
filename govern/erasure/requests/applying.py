"""Makes the stores delete and anonymize the rows of a batch of plans, in one pass over each table."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from govern.erasure.blanks import naming_columns
from govern.erasure.estate import Estate
from govern.erasure.finding.stages import parents
from govern.erasure.plan import Item, Plan
from govern.erasure.requests.steps import ROW_ACTIONS
from govern.erasure.selection import Selection, united
from govern.erasure.stores import Change, StoreFailure
from govern.lineage.facts import FullName
from govern.state.leases import confirm_lease

_SORTING_SECONDS = 60.0  # spent on finding out whose rows a store refuses
_SORTING_ATTEMPTS = 64

_Work = Sequence[tuple[str, Sequence[Item]]]  # each request's id, with its items


def apply_plans(estate: Estate, plans: Mapping[str, Plan], between: Callable[[], None]) -> dict[str, dict[str, str]]:
    """By request and source, what went wrong. `between` is called before each stage."""
    stages: dict[tuple[int, str], dict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
    for request_id, plan in plans.items():
        # Deleting a parent could cascade into a table that was not read.
        unread = {place.partition(".")[0] for place in plan.down}
        for item in plan.items:
            if item.rows and item.action in ROW_ACTIONS and item.table.source not in unread:
                stages[item.stage, item.table.source][request_id].append(item)
    failures: dict[str, dict[str, str]] = defaultdict(dict)
    referred = parents(estate.tables)
    for (_, source), by_request in sorted(stages.items()):
        between()
        work = [  # for the same reason, a parent waits once anything in its source has failed
            (request_id, items)
            for request_id, items in by_request.items()
            if source not in failures[request_id] or referred.isdisjoint(item.table for item in items)
        ]
        for request_id, failure in _apply(estate, source, work).items():
            failures[request_id].setdefault(source, failure)
    return failures


def _apply(estate: Estate, source: str, work: _Work) -> dict[str, str]:
    """A batch that fails is halved, so that one subject's stubborn row does not hold up everybody else."""
    failures: dict[str, str] = {}
    waiting, attempts, deadline = [work] if work else [], 0, time.monotonic() + _SORTING_SECONDS
    while waiting and (not attempts or (attempts < _SORTING_ATTEMPTS and time.monotonic() < deadline)):
        part, attempts = waiting.pop(0), attempts + 1
        changes = _changes(estate, part)
        confirm_lease()
        try:
            estate.store(source).apply(changes)
        except StoreFailure as failure:
            tables = ", ".join(dict.fromkeys(f"{source}.{change.table.name}" for change in changes))
            failures |= {request_id: f"{tables}: {failure}" for request_id, _ in part}
            waiting += [part[: len(part) // 2], part[len(part) // 2 :]] if len(part) > 1 else []
        else:
            for request_id, _ in part:
                failures.pop(request_id, None)
    return failures


def _changes(estate: Estate, work: _Work) -> list[Change]:
    selections: dict[tuple[FullName, tuple[str, ...]], list[Selection]] = defaultdict(list)
    for _, items in work:
        for item in items:
            if item.action == "delete" or item.columns:  # with nothing to blank, a Change would delete
                selections[item.table, item.columns if item.action == "anonymize" else ()].append(item.selection)
    return [
        Change(estate.tables[table], united(each), blanked, naming_columns(estate, table))
        for (table, blanked), each in selections.items()
    ]
