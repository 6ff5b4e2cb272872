"""One value of each documented type, with the `TYPE` and `TEXT` that docs/vault.md gives it."""

from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pyarrow as pa

_MOMENT, _UUID = datetime(2030, 1, 31, 9, 30, 0, 500_000), "01234567-89ab-cdef-0123-456789abcdef"

SPELLINGS = [
    (pa.array([value], kind), name, text)
    for value, kind, name, text in [
        ("Žofie | 007", pa.string(), "", "Žofie | 007"),
        ("", pa.string(), "", ""),
        ("fills one block", pa.string(), "", "fills one block"),
        (-8, pa.int8(), "int8", "-8"),
        (2**64 - 1, pa.uint64(), "uint64", "18446744073709551615"),
        (0.1, pa.float32(), "float32", "0.1"),
        (1.5e22, pa.float64(), "float64", "15000000000000000000000"),
        (float("-inf"), pa.float64(), "float64", "-inf"),
        (Decimal("10.50"), pa.decimal128(9, 2), "decimal(9,2)", "10.5"),
        (False, pa.bool_(), "bool", "false"),
        (date(2030, 1, 31), pa.date32(), "date32", "2030-01-31"),
        (date(1930, 1, 31), pa.date64(), "date64", "1930-01-31"),
        (time(9, 30), pa.time32("s"), "time32[s]", "09:30:00"),
        (_MOMENT.time(), pa.time64("ns"), "time64[ns]", "09:30:00.5"),
        (_MOMENT, pa.timestamp("us"), "timestamp[us]", "2030-01-31 09:30:00.5"),
        (_MOMENT.replace(tzinfo=UTC), pa.timestamp("ms", "+09:00"), "timestamp[ms,+09:00]", "2030-01-31 09:30:00.5Z"),
        (UUID(_UUID).bytes, pa.uuid(), "uuid", _UUID),
        (b"\x00\xff", pa.binary(), "binary", "\\x00ff"),
    ]
]
