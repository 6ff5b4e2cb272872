"""Each filter finds its records and no others."""

from datetime import UTC, datetime

import pytest

from govern.audit import search
from govern.errors import GovernError
from proxy.evidence import Footprint
from tests.audit.events import NOON, event, records, write
from tests.state.projects import execute

OLD = Footprint(
    "SELECT pii FROM customer", "v1", ("crm.main.old_customer",), ("crm.main.old_customer.é_%",), ("piison",)
)
EVENTS = [
    event(),
    event(started=NOON + 60, user="fay", purpose="fraud-review"),
    event(started=NOON + 120, source="crm", footprint=OLD),
    event(started=NOON + 180, outcome="refused", footprint=Footprint("DROP TABLE customer", "v1")),
]
SEARCHES = [
    ({}, [1, 2, 3, 4]),
    ({"limit": 2}, [3, 4]),
    ({"limit": 1, "tag": "pii"}, [2]),
    ({"user": "ana"}, [1, 3, 4]),
    ({"user": "an"}, []),
    ({"user": ""}, []),
    ({"user": "\udcff"}, []),
    ({"purpose": "fraud-review"}, [2]),
    ({"source": "crm"}, [3]),
    ({"outcome": "refused"}, [4]),
    ({"table": "shop.main.customer"}, [1, 2]),
    ({"table": "customer"}, [1, 2]),
    ({"table": "main"}, []),
    ({"column": "customer.email"}, [1, 2]),
    ({"column": "é_%"}, [3]),
    ({"tag": "pii"}, [1, 2]),
    ({"tag": "pii.email"}, [1, 2]),
    ({"tag": "email"}, []),
    ({"since": datetime(2030, 1, 1, 12, 1, tzinfo=UTC)}, [2, 3, 4]),
    ({"until": datetime(2030, 1, 1, 12, 1, tzinfo=UTC)}, [1]),
    ({"user": "ana", "tag": "sales"}, [1]),
]


def test_filters(state):
    write(state, EVENTS)
    found = [(filters, [record.sequence for record in records(state, **filters)]) for filters, _ in SEARCHES]
    assert found == SEARCHES


@pytest.mark.parametrize(("page", "window"), [(1, 1), (3, 7), (7, 3)])
def test_no_record_is_lost_between_pages(state, monkeypatch, page, window):
    monkeypatch.setattr(search, "PAGE", page)
    monkeypatch.setattr(search, "WINDOW", window)
    write(state, [event(user="fay" if number % 3 else "ana", rows=number) for number in range(40)])
    assert [record.rows for record in records(state, user="fay", limit=20)] == [n for n in range(10, 40) if n % 3]


def test_a_damaged_record_is_not_passed_over(state):
    write(state, EVENTS)
    execute(state, "DELETE FROM audit_footprints")
    with pytest.raises(GovernError, match="record 4 is damaged"):
        records(state)
