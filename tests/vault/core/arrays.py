"""Seeded random arrays of every type that the vault holds, each with its extremes and NULLs."""

import struct
from decimal import Decimal

import pyarrow as pa

TEXTS = ["", " ", "\0", "a\0b", "|", "int64|5", "ÿ", "ends in ÿ", "\uffff", "e\u0301", "é", "😀", "'\"\\%s", "\r\n"]
TEXTS += ["x" * 14, "x" * 15, "x" * 16, "long " * 5000, "gv1:", "007"]
FIRST_DAY, LAST_DAY = -719162, 2932896  # of the years 1 and 9999
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
COUNT = 12


def arrays(random):
    """Each with the type that it comes back as."""

    def between(low, high):
        return [low, high, 0, *(random.randint(low, high) for _ in range(COUNT))]

    def array(values, kind, back=None):
        values = [*values, None, None]
        random.shuffle(values)
        return pa.array(values, kind), back or kind

    for kind in (pa.string(), pa.large_string(), pa.string_view()):
        planes = ((0, 0x7F), (0x80, 0xD7FF), (0xE000, 0x10FFFF))
        made = ["".join(chr(random.randint(*random.choice(planes))) for _ in range(size)) for size in range(COUNT)]
        yield array(TEXTS + made, kind, pa.string())
    for kind in (pa.binary(), pa.large_binary(), pa.binary_view()):
        yield array([b"\xff", b"\0", b"\\x", *map(random.randbytes, range(COUNT))], kind, pa.binary())
    yield array([random.randbytes(3) for _ in range(COUNT)], pa.binary(3), pa.binary())
    yield array([bytes(16), *(random.randbytes(16) for _ in range(COUNT))], pa.uuid())
    yield array([True, False], pa.bool_())
    for bits in (8, 16, 32, 64):
        yield array(between(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1), pa.type_for_alias(f"int{bits}"))
        yield array(between(0, 2**bits - 1), pa.type_for_alias(f"uint{bits}"))
    floats = {"f": (pa.float32(), 1e-45, 3.4028235e38), "d": (pa.float64(), 5e-324, 1.7976931348623157e308)}
    for code, (kind, least, most) in floats.items():
        made = [struct.unpack(code, random.randbytes(kind.byte_width))[0] for _ in range(COUNT)]
        yield array([least, most, -most, 0.0, 0.1, 100.0, *map(float, ("inf", "-inf", "nan")), *made], kind)
    decimals = [pa.decimal128(*each) for each in ((1, 0), (10, 2), (38, 0), (38, 38), (5, -2))]
    for kind in (*decimals, pa.decimal256(76, 0), pa.decimal256(76, 76), pa.decimal32(9, 3), pa.decimal64(18, 1)):
        most = 10**kind.precision - 1
        numbers = [Decimal(f"{digits}e{-kind.scale}") for digits in (1, *between(-most, most))]
        yield array(numbers, kind, kind if kind.precision > 38 else pa.decimal128(kind.precision, kind.scale))
    yield array(between(FIRST_DAY, LAST_DAY), pa.date32())
    yield array([day * 86_400_000 for day in between(FIRST_DAY, LAST_DAY)], pa.date64())
    for unit, ticks in PER_SECOND.items():
        day = 86400 * ticks
        yield array([10 * ticks, *between(0, day - 1)], (pa.time32 if ticks < 10**6 else pa.time64)(unit))
        low, high = max(FIRST_DAY * day, -(2**63) + ticks), min((LAST_DAY + 1) * day - 1, 2**63 - 1)
        for zone in (None, "UTC", "America/New_York", "+05:30"):
            yield array([10 * ticks, *between(low, high)], pa.timestamp(unit, zone))


def contents(array):
    """Comparable whatever the width of the type; NaN equals itself, and nanoseconds are kept."""
    if pa.types.is_temporal(array.type):
        return array.view(pa.type_for_alias(f"int{array.type.bit_width}")).to_pylist()
    return ["nan" if value != value else value for value in array.to_pylist()]
