"""Which type a column gets, and which values a type refuses."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from govern.load.columns import Column
from govern.load.faults import FileFault, Misfit
from govern.load.options import Spelling
from govern.load.values.conversion import convert
from govern.load.values.inference import Inference
from govern.load.values.types import parse_type


def inferred(name, values, **spelling):
    inference = Inference(name, False, Spelling(**spelling))
    inference.see(pa.array(values, pa.string()), range(1, len(values) + 1))
    return inference.conclude(1)[0]


def converted(value, kind, **spelling):
    kind = parse_type(kind) if isinstance(kind, str) else kind
    return convert(pa.array([value]), Column("c", kind), Spelling(**spelling))[0].as_py()


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["0", " -12 ", None], "bigint"),
        (["1", "-0.25"], "decimal(18,2)"),
        (["9" * 20], "decimal(38,0)"),
        (["1.5e-07", "2"], "double"),
        (["TRUE", "false"], "boolean"),
        (["2030-01-31"], "date"),
        (["2030-01-31", "2030-01-31 10:00"], "timestamp"),
        (["2030-01-31T10:00:00Z"], "timestamptz"),
        *(
            (values, "text")
            for values in (["1", "01"], ["+49"], ["12E3"], ["0x10"], ["9" * 39], ["NO"], ["nan"], [None])
        ),
        *((values, "text") for values in (["2030-02-30"], ["2030-01-31 10:00", "2030-01-31 10:00Z"], ["1.2.10"])),
    ],
    ids=str,
)
def test_inference(values, kind):
    assert inferred("c", values) == parse_type(kind)


def test_names_that_say_code():
    codes = ["zip", "billingpostalcode", "phone_2", "tel", "card_number", "account", "account_no"]
    numbers = ["hotel", "discarded", "account_balance", "card_count"]
    assert [name for name in codes + numbers if inferred(name, ["12345"]) == pa.string()] == codes


@pytest.mark.parametrize("value", ["01/02/2030", "31.1.2030 9:30", "Jan 31, 2030", "31-Jan-30", "1,5", "1,234.50"])
def test_another_spelling_is_never_guessed(value):
    with pytest.raises(FileFault, match=r"--date-format|--decimal-mark"):
        inferred("c", [value])


@pytest.mark.parametrize(
    ("value", "kind", "spelling", "expected"),
    [
        ("1e-2", "decimal(3,2)", {}, Decimal("0.01")),
        ("0.10000000000000001", "double", {}, 0.1),
        ("1 234,5", "decimal(9,2)", {"decimal_mark": ","}, Decimal("1234.5")),
        ("\N{MINUS SIGN}1", "int", {}, -1),
        ("Yes", "boolean", {}, True),
        ("2030-01-31 00:00:00", "date", {}, date(2030, 1, 31)),
        ("2030-01-31 10:00:00.000000000", "timestamp", {}, datetime(2030, 1, 31, 10)),
        ("2030-01-31 10:00", "timestamptz", {"time_zone": "Europe/Berlin"}, datetime(2030, 1, 31, 9, tzinfo=UTC)),
        (Decimal("0E-10"), "text", {}, "0.0000000000"),
        (1.5, "decimal(9,2)", {"decimal_mark": ","}, Decimal("1.5")),
        ('{"a": 1}', pa.map_(pa.string(), pa.int8()), {}, [("a", 1)]),
    ],
    ids=str,
)
def test_conversion(value, kind, spelling, expected):
    assert converted(value, kind, **spelling) == expected


@pytest.mark.parametrize(
    ("value", "kind", "spelling"),
    [
        *((value, "bigint", {}) for value in ("007", "+1", "1.5", "1.000", "0x10", "1.2E+11", str(2**63), 0.5)),
        *((value, "decimal(5,2)", {}) for value in ("1000", "0.001", str(2**128 + 1), f"0.{'0' * 50}1", "nan")),
        *((value, "double", {}) for value in (str(2**53 + 1), "1e999", "1e-999", 2**53 + 1)),
        ("16777217", "real", {}),
        ("1.5", "decimal(5,2)", {"decimal_mark": ","}),
        ("2030-01-31 10:00", "date", {}),
        ("30/02/2030", "date", {"date_formats": ("%d/%m/%Y",)}),
        ("01/02/2030", "date", {"date_formats": ("%d/%m/%Y", "%m/%d/%Y")}),
        ("2030-01-31 10:00:00.0000001", "timestamp", {}),
        ("2030-01-31 10:00Z", "timestamp", {}),
        ("2030-01-31 10:00", "timestamptz", {}),
        ("2030-10-27 02:30", "timestamptz", {"time_zone": "Europe/Berlin"}),
        ("[1.5]", pa.list_(pa.int32()), {}),
        ({"a": 1, "b": 2}, pa.struct({"a": pa.int64()}), {}),
    ],
    ids=str,
)
def test_a_value_that_would_change(value, kind, spelling):
    with pytest.raises(Misfit):
        converted(value, kind, **spelling)
