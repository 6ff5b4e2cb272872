"""Brings a request's steps in line with a fresh plan. A row counts as done only once a plan no longer finds it."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from govern.erasure.plan import Action, Item, Plan
from govern.erasure.requests.records import Gap, Request, Step

ROW_ACTIONS: tuple[Action, ...] = ("delete", "anonymize")
_OUT_OF_SIGHT = "not verified: it was dropped or renamed, or lost its link to the subject, before the last check"


def recounted(request: Request, plan: Plan) -> Request:
    """Recounting twice by one plan changes nothing, so a run that is killed anywhere counts each row once."""
    earlier = {(step.table, step.action): step for step in request.steps} if request.started else {}
    found = {(str(item.table), item.action): item for item in plan.items}
    seen = {table for table, _ in found}
    steps = [_found(earlier.get(key), item, _diverted(key, earlier, found)) for key, item in found.items()]
    for key, step in earlier.items():
        if key in found:
            continue
        if is_down(step.table, plan.down):
            steps.append(step)
        elif step.table in seen:
            steps += [each for each in [_settled(step, 0, _diverted(key, earlier, found))] if _has_done(each)]
        elif _is_missed(request, step):
            steps.append(step.changed(left=0, state=_at_rest(step), unverified=_OUT_OF_SIGHT))
        elif _has_done(step) or step.unverified:
            steps.append(step)
    unreached = tuple(Gap(place=each.place, reason=each.reason) for each in plan.unreached)
    return request.changed(steps=tuple(steps), unreached=unreached, doubts=plan.doubts)


def begun(request: Request, actions: Collection[Action]) -> Request:
    """To be saved before the stores are touched. Whatever is deleted may have fed a table that was rebuilt before."""

    def begin(step: Step) -> Step:
        if step.action in actions and (step.left or step.state == "planned"):
            return step.changed(state="started")
        return step.changed(state="planned") if step.action == "rebuild" and "delete" in actions else step

    return request.changed(steps=tuple(map(begin, request.steps)))


def without_newcomers(request: Request) -> Request:
    steps = (step.changed(left=0, state=_at_rest(step)) for step in request.steps)
    gap = Gap(place="rows written after the deletion", reason="they were let in, as a new person's or a new start")
    return request.changed(steps=tuple(steps), doubts=(), unreached=tuple(dict.fromkeys([*request.unreached, gap])))


def is_down(table: str, down: Mapping[str, str]) -> bool:
    return any(table == place or table.startswith(f"{place}.") for place in down)


def rows_left(request: Request, actions: Collection[Action]) -> int:
    return sum(step.left for step in request.steps if step.action in actions)


def shown(request: Request) -> list[Step]:
    """A table without rows appears once. One whose purge fell short is not called purged."""
    busy = {step.table for step in request.steps if step.rows or step.left}
    steps = (step for step in request.steps if step.rows or step.left or step.table not in busy)
    steps = (step.changed(state="done") if step.unpurged and step.state == "purged" else step for step in steps)
    return list({(step.table, step.action if step.table in busy else ""): step for step in steps}.values())


def _found(earlier: Step | None, item: Item, diverted: int) -> Step:
    step = earlier or Step(table=str(item.table), action=item.action, state="planned")
    if step.unverified:  # back in sight, and nothing shows what became of it meanwhile
        step = step.changed(unverified=None, state="planned")
    if item.rows or not step.rows:  # what was done stays described as it was when there were rows
        parent = item.parent and str(item.parent)
        columns = tuple(dict.fromkeys([*(step.columns if step.rows else ()), *item.columns]))
        step = step.changed(via=item.via, parent=parent, columns=columns, kept=item.kept, reason=item.reason)
    if item.action == "retain":
        return step.changed(state="done", rows=item.rows)
    if item.action == "rebuild" and step.state in ("planned", "started"):
        return step.changed(left=max(item.rows, step.left) if step.state == "started" else item.rows)
    return _settled(step, item.rows, diverted)


def _settled(step: Step, left: int, diverted: int) -> Step:
    gone = max(0, step.left - left - diverted) if step.state == "started" else 0
    if left and step.action != "rebuild":
        return step.changed(state="planned", rows=step.rows + gone, left=left, evidence=None)
    return step.changed(state=_at_rest(step), rows=step.rows + gone, left=left)


def _diverted(
    key: tuple[str, Action], earlier: Mapping[tuple[str, Action], Step], found: Mapping[tuple[str, Action], Item]
) -> int:
    """Rows that left a step without being dealt with, since they now fall under an action that keeps more."""
    table, action = key
    keeping: dict[Action, tuple[Action, ...]] = {"delete": ("anonymize", "retain"), "anonymize": ("retain",)}
    rise = 0
    for other in keeping.get(action, ()):
        before, item = earlier.get((table, other)), found.get((table, other))
        rise += max(0, (item.rows if item else 0) - (_expected(before) if before else 0))
    return rise


def _expected(step: Step) -> int:
    return step.rows if step.action == "retain" else 0 if step.state == "started" else step.left


def _at_rest(step: Step) -> str:
    return "purged" if step.state == "purged" else "done"


def _is_missed(request: Request, step: Step) -> bool:
    """Of a step whose table has left the plan. Even with no rows found, a table's old files may hold the subject."""
    if request.kind == "retention":
        return step.state in ("planned", "started")
    return step.action != "retain" or step.rows > 0


def _has_done(step: Step) -> bool:
    return step.action != "retain" and bool(step.rows or step.state == "started")
