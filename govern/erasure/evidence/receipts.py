"""Words what a request did as a receipt, and signs it with the project's key."""

from __future__ import annotations

from collections.abc import Sequence

from govern.audit import AuditLog
from govern.erasure.evidence.envelope import key_id, sign
from govern.erasure.evidence.signing import signing_key
from govern.erasure.evidence.statements import (
    RECEIPT,
    Asked,
    Head,
    Kept,
    Place,
    Receipt,
    Times,
    Treated,
    verified,
)
from govern.erasure.requests.records import Request, Step, now
from govern.erasure.requests.steps import shown
from govern.state import State

_VERIFICATIONS = {
    "delete": "a fresh read found none of the rows",
    "anonymize": "a fresh read found the columns blank in all of the rows",
    "retain": "the rows were counted, and left as they were",
    "rebuild": "it was filled anew, after a fresh read found the rows gone from what it is built from",
    "shred": "the files are unchanged; a fresh read found that the subject's keys open none of the rows",
}


def issue_receipts(state: State, audit: AuditLog, requests: Sequence[Request]) -> list[str]:
    if not requests:
        return []
    key, head = signing_key(state), Head(**audit.head()._asdict())
    return [sign(_receipt(request, head).model_dump(mode="json"), RECEIPT, key) for request in requests]


def statement_in(state: State, document: bytes) -> tuple[Receipt, str]:
    """Of a receipt that this project signed, with the key's id."""
    key = signing_key(state).public_key()
    receipt = verified(document, key)
    assert isinstance(receipt, Receipt)
    return receipt, key_id(key)


def _receipt(request: Request, head: Head) -> Receipt:
    steps = shown(request)
    kept = [step for step in steps if step.rows and step.action in ("anonymize", "retain")]
    return Receipt(
        issued=now(),
        status="completed" if request.status == "completed" else "deleted",
        summary=_summary(request, kept),
        request=Asked(
            id=request.id,
            kind=request.kind,
            subject=request.subject,
            named_by=request.tags,
            fingerprint=request.fingerprint,
            regulation=request.regulation,
            submitter=request.submitter,
            approver=request.decider,
        ),
        times=Times(**{name: getattr(request, name) for name in Times.model_fields}),
        policy_version=request.policy_version,
        tables=tuple(map(_treated, steps)),
        keys_shredded=request.keys_shredded,
        retained=tuple(
            Kept(table=step.table, rows=step.rows, anonymized=step.action == "anonymize", reason=step.reason)
            for step in kept
        ),
        not_reached=tuple(Place(place=gap.place, reason=gap.reason) for gap in request.gaps),
        out_of_reach=tuple(Place(place=gap.place, reason=gap.reason) for gap in request.out_of_reach),
        audit_head=head,
    )


def _treated(step: Step) -> Treated:
    return Treated(
        table=step.table,
        action=step.action,
        rows=step.rows,
        columns=step.columns if step.rows else (),
        kept=step.kept if step.rows else (),
        reason=step.reason,
        reached_by=step.via,
        verification=step.unverified or _VERIFICATIONS[step.action],
        purged=step.is_purged,
        purge=step.evidence,
    )


def _summary(request: Request, kept: Sequence[Step]) -> str:
    whose = "The expired rows" if request.kind == "retention" else "The subject's rows"
    if not any(step.rows for step in request.steps):
        sentences = ["No row had expired." if request.kind == "retention" else "No row of the subject was found."]
    else:
        sentences = [f"{whose} were dealt with as listed under tables."]
    if request.status != "completed":
        sentences.append("The files are not purged yet, and may still hold them.")
    elif any(step.unpurged for step in request.steps):
        sentences.append("Only the files of the tables that are marked as purged were purged, and checked afresh.")
    elif any(step.is_purged for step in request.steps):
        sentences.append("The files were purged, and checked afresh.")
    if any(step.action == "retain" for step in kept):
        sentences.append("Some rows are retained as they were.")
    if request.gaps:
        sentences.append("Some places were NOT reached, and may still hold such data.")
    return " ".join(sentences)
