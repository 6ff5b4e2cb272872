"""Events to record, and the log as it is read back."""

import time

from govern.audit import AuditLog
from govern.audit.search import Filters, search
from proxy.evidence import Event, Footprint

NOON = 1_893_499_200.0  # 2030-01-01T12:00:00Z

EMAILS = Footprint(
    shape="SELECT email FROM customer WHERE id = ?",
    policy_version="v1",
    tables=("shop.main.customer",),
    columns=("shop.main.customer.email", "shop.main.customer.id"),
    tags=("pii.email", "sales"),
    masks=(("shop.main.customer.email", "hash"),),
    filtered=("shop.main.customer",),
)


def event(**changes):
    return Event(NOON, 0.25, "ana", None, "shop", "127.0.0.1", "allowed", None, 1, EMAILS)._replace(**changes)


def write(state, events):
    with AuditLog(state) as log:
        for each in events:
            log.record(each)


def records(state, limit=1_000_000, **filters):
    return list(search(state, Filters(**filters), limit))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()
