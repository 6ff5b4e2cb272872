"""Draws a request's plan: the person, and the tables that lead from one to the next."""

from __future__ import annotations

from collections.abc import Sequence

from govern.console.pictures.layout import Arrow, Card, Picture, Row, arrange
from govern.erasure.requests.records import EXPORTS, Request, Step
from govern.plurals import counted

_MOST = 30
_DONE = {
    "delete": "deleted",
    "anonymize": "anonymized",
    "retain": "retained",
    "rebuild": "rebuilt",
    "shred": "shredded",
}


def plan_picture(request: Request, steps: Sequence[Step]) -> Picture:
    """If there are too many tables, the first ones are drawn."""
    parents = {step.table: step.parent for step in reversed(steps)}
    tables = list(dict.fromkeys(step.table for step in steps))
    cards = {table: Card(*table.rpartition(".")[::2], tone="idle") for table in tables[:_MOST]}
    for step in (each for each in steps if each.table in cards):
        cards[step.table].rows.append(row := _row(request, step))
        if row.tone != "idle":
            cards[step.table].tone = ""
    named_by = [Row(tag, "personal") for tag in request.tags]
    start = Card("named subject", request.subject, named_by, "start") if request.subject else Card("run", request.kind)
    arrows = [Arrow(cards.get(parents[table] or "", start), card, card.tone) for table, card in cards.items()]
    return arrange([start, *cards.values()], arrows, len(tables) - len(cards))


def _row(request: Request, step: Step) -> Row:
    rows = step.rows + step.left
    if not rows and step.action != "rebuild":
        return Row("no rows", "idle")
    remark = counted(rows, "row") if rows else ""
    if request.kind in EXPORTS:
        return Row("export", "export", remark)
    if request.started and step.state in ("done", "purged"):
        return Row(_DONE[step.action], f"{step.action} done", remark)
    return Row(step.action, step.action, remark)
