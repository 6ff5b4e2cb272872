"""The schema and the generated rows that every twin is cut from.

Rows of the region `west`, or of none, are traps: their text does not cast and their numbers are zero. Each private
text holds a canary, which occurs nowhere else.
"""

import json
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import count
from random import Random
from uuid import UUID

REGIONS = ["north", "east", "süd", "west", "north", "east", None]
NAMES = ["Ada", "Björn", "Chloé", "D'Arcy", "émile", "Fatima", "李明", "Ōtani", "ada", "Zoë 🙂", "O\\Neil", ""]
STATUSES = ["new", "paid", "sent", "void"]
STATUS_TYPE = "CREATE TYPE stage AS ENUM ('new', 'paid', 'sent', 'void')"


@dataclass(frozen=True)
class Table:
    name: str  # as SQL
    columns: dict  # name to type, or to a type for each dialect
    rows: list = field(default_factory=list)
    key: tuple = ()
    dialect: str | None = None
    parent: str | None = None
    clause: str = ""  # follows the column list; a partition has it instead of one

    def type_of(self, column, dialect):
        declared = self.columns[column]
        return declared if isinstance(declared, str) else declared[dialect]


_random, _serial = Random(7), count(1000)
_DOCUMENT = {"postgres": "jsonb", "duckdb": "json"}


def _canary():
    return f"canary{next(_serial)}x"


def _maybe(value):
    return None if _random.random() < 0.12 else value


def _region(number):
    return REGIONS[number % len(REGIONS)]


def _is_trap(number):
    return _region(number) in ("west", None)


def _digits_or_trap(number):
    return _canary() if _is_trap(number) else _maybe(str(_random.randrange(1, 40)))


def _money(most):
    return Decimal(_random.randrange(100, most * 100)).scaleb(-2)


def _day(first, days):
    return date(first, 1, 1) + timedelta(_random.randrange(days))


def _moment(number):
    return datetime(2023, 1, 1) + timedelta(days=number * 7, seconds=_random.randrange(86400))


def _table(name, size, /, key=("id",), **columns):
    """Each column is its type and a function of the row's number."""
    rows = [{column: make(number) for column, (_, make) in columns.items()} for number in range(1, size + 1)]
    return Table(name, {column: kind for column, (kind, _) in columns.items()}, rows, key)


def _profile(number):
    return json.dumps({"lang": ["de", "fr", "ja"][number % 3], "kids": number % 4, "home": {"zip": [number, 5]}})


_ID, _REGION, _NOTE = ("integer", int), ("text", _region), ("text", _digits_or_trap)
_EMAIL = ("varchar(60)", lambda n: _maybe(f"{'amzé'[n % 4]}.{_canary()}@{['example.com', 'example.org'][n % 2]}"))

PERSON = _table(
    "person",
    42,
    id=_ID,
    name=("varchar(40)", lambda n: _maybe(NAMES[n % len(NAMES)])),
    email=_EMAIL,
    phone=("text", lambda n: _maybe(f"{_canary()}-{n:04}")),
    region=_REGION,
    born=("date", lambda n: _maybe(_day(1960, 15000))),
    salary=("numeric(10,2)", lambda n: _maybe(_money(9000))),
    ssn=("text", lambda n: _canary()),
    pin=("text", lambda n: _maybe(_canary())),
    note=_NOTE,
    boss_id=("integer", lambda n: n // 3 or None),
    active=("boolean", lambda n: _maybe(n % 5 > 0)),
    score=("float8", lambda n: -1.0 if _is_trap(n) else _maybe(_random.randrange(1, 400) / 4)),
    joined=("timestamptz", lambda n: _maybe(_moment(n).replace(tzinfo=UTC))),
    tags=("text[]", lambda n: _maybe(["red", "green", "blue"][n % 2 : n % 4])),
    profile=("json", lambda n: _maybe(_profile(n))),
    uid=("uuid", lambda n: UUID(int=n << 64)),
)
ORDERS = _table(
    "orders",
    90,
    id=("bigint", int),
    person_id=("integer", lambda n: _maybe(_random.randrange(1, 43))),
    region=_REGION,
    placed=("timestamp", _moment),
    total=("numeric(10,2)", lambda n: _maybe(_money(500))),
    status=("stage", lambda n: STATUSES[n % 4]),
    qty=("integer", lambda n: 0 if _is_trap(n) else _random.randrange(1, 9)),
    note=_NOTE,
    card=("text", lambda n: _maybe(f"{_canary()}-{n % 5:04}")),
)
LINE = _table(
    "line",
    120,
    key=("order_id", "n"),
    order_id=("bigint", lambda n: (n + 1) // 2),
    n=("smallint", lambda n: n % 2 + 1),
    product_id=("integer", lambda n: _random.randrange(1, 11)),
    quantity=("integer", lambda n: _random.randrange(1, 5)),
)
PRODUCT = _table(
    "product",
    12,
    id=_ID,
    title=("text", lambda n: f"{['Tea', 'Café', '50% off', 'a_b'][n % 4]} {n}"),
    category=("text", lambda n: [None, "food", "tools", "toys"][n % 4]),
    price=("numeric(8,2)", lambda n: _money(90)),
    attrs=(_DOCUMENT, lambda n: json.dumps({"size": n % 3, "colors": ["red", "blue"][: n % 3]})),
)
TICKET = _table(
    "ticket",
    20,
    id=_ID,
    person_id=("integer", lambda n: n * 2),
    team=("text", lambda n: ["billing", "field", "legal", None][n % 4]),
    body=("text", lambda n: str(n) if n % 4 < 2 else _canary()),
    opened=("date", lambda n: _day(2024, 300)),
)
RATE = _table(
    "rate",
    21,
    id=_ID,
    region=_REGION,
    since=("timestamp", lambda n: _moment(n * 4)),
    factor=("integer", lambda n: n * 3),
)
MIXED = _table(
    '"Mixed Case"',
    14,
    key=("Id",),
    **{
        "Id": _ID,
        "Full Name": ("text", lambda n: _canary()),
        "select": ("integer", lambda n: n % 3),
        "größe": ("integer", lambda n: 150 + n),
        'a"b': ("text", str),
        "region": _REGION,
    },
)
FORMER = _table("archive.person", 14, id=_ID, email=_EMAIL, region=_REGION, gone=("date", lambda n: _day(2015, 2000)))
PAYROLL = _table("payroll", 3, id=_ID, iban=("text", lambda n: _canary()))
ROSTER = Table(
    "roster",
    {"login": "text", "squad": "text", "remark": "text"},
    [
        {"login": login, "squad": squad, "remark": _canary()}
        for login, squad in [("ana", "billing"), ("ana", "field"), ("bo", "field"), ("nemo", None)]
    ],
)


def _in_dialect(dialect, table, **changes):
    return Table(**vars(table) | {"dialect": dialect} | changes)


def _events():
    day = ("date", lambda n: date(2023, 1, 1) + timedelta(n * 25))
    whole = _table("event", 28, key=("id", "day"), id=_ID, day=day, region=_REGION, email=_EMAIL, note=_NOTE)
    yield _in_dialect("postgres", whole, rows=[], clause="PARTITION BY RANGE (day)")
    for year in (2023, 2024):
        clause = f"PARTITION OF event FOR VALUES FROM ('{year}-01-01') TO ('{year + 1}-01-01')"
        rows = [row for row in whole.rows if row["day"].year == year]
        yield _in_dialect("postgres", whole, name=f"event_{year}", rows=rows, key=(), parent="event", clause=clause)


def _vehicles():
    shared = {"region": _REGION, "pin": ("text", lambda n: _canary()), "note": _NOTE}
    yield _in_dialect("postgres", _table("vehicle", 7, id=_ID, **shared))
    truck = _table("truck", 7, id=("integer", lambda n: n + 10), **shared, axles=("integer", lambda n: n % 3 + 2))
    yield _in_dialect("postgres", truck, parent="vehicle", clause="INHERITS (vehicle)")


DEVICE = _table(
    "device",
    14,
    id=_ID,
    region=_REGION,
    spec=("STRUCT(make text, size STRUCT(w int, h int))", lambda n: f"{{make: m{n % 3}, size: {{w: {n}, h: 2}}}}"),
    custodian=("STRUCT(email text)", lambda n: f"{{email: {_canary()}}}"),
    counts=("MAP(text, int)", lambda n: f"{{ok={n}, bad={n % 2}}}"),
    readings=("integer[]", lambda n: [0] if _is_trap(n) else [n, n + 1, 7]),
)
PORTABLE = [PERSON, ORDERS, LINE, PRODUCT, TICKET, RATE, MIXED, FORMER]
TABLES = [*PORTABLE, PAYROLL, ROSTER, *_events(), *_vehicles(), _in_dialect("duckdb", DEVICE)]
UNTAGGED = {PAYROLL.name, ROSTER.name}

VIEWS = {
    "person_card": "SELECT * FROM person",
    "active_person": "SELECT id, name, email, region, born, note FROM person_card WHERE active",
    "region_sales": """SELECT p.region, count(*) AS orders, sum(o.total) AS revenue, min(p.email) AS contact
        FROM active_person p JOIN orders o ON o.person_id = p.id GROUP BY p.region""",
    "ranked_order": "SELECT id, region, total, rank() OVER (ORDER BY total DESC NULLS LAST) AS place FROM orders",
    "mailbox (who, address)": "SELECT id, upper(email) FROM person",
    "numbered_note": "SELECT id, CAST(note AS integer) AS number FROM person",
    "archive.everyone": "SELECT id, email, region FROM {main}.person UNION ALL SELECT id, email, region "
    "FROM archive.person",
    "chain": """WITH RECURSIVE up(id, depth) AS (SELECT id, 0 FROM person WHERE boss_id IS NULL
        UNION ALL SELECT p.id, depth + 1 FROM person p JOIN up ON p.boss_id = up.id) SELECT * FROM up""",
    "payslip": "SELECT id, iban FROM payroll",
}
