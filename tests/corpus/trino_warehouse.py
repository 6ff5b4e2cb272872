"""TPC-H on Trino, with hand-written views that do what tpc/tpch.yaml does for ana."""

import re

from benchmarks.tpch import BUCKETS, DENIED, FILTERS
from tests.corpus.warehouses import TPCH
from tests.trino.overlap import each_at_once

# Trino rounds a quotient to the places of its operands.
_MASKS = {
    **{name: f"CAST(floor({name} / {step:.5f}) * {step} AS decimal(12, 2))" for name, step in BUCKETS.items()},
    **dict.fromkeys(("c_address", "s_address"), "CAST(NULL AS varchar)"),
    "ps_availqty": "ps_availqty - ps_availqty % 100",
    "c_phone": "substring(c_phone, 1, 3) || CAST(c_nationkey AS varchar)",
    "s_phone": "'***' || substr(s_phone, -4)",
    "c_comment": "VARCHAR '***'",
    "l_receiptdate": "date_trunc('year', l_receiptdate)",
}


def in_trino(sql):
    """It takes no alias in GROUP BY, as query 15 has."""
    return re.sub(r"(GROUP BY\s+)supplier_no", r"\1l_suppkey", sql)


def build(trino, scale, raw, views, hash_key):
    """`raw` and `views` are new schemas, each with its catalog."""
    hashes = {name: f"lower(to_hex(hmac_sha256(to_utf8({name}), X'{hash_key.hex()}')))" for name in TPCH.hashed}
    masks = _MASKS | hashes
    for schema in (raw, views):
        trino.sql(f"CREATE SCHEMA {schema}")
    listing = "SELECT table_name, column_name FROM tpch.information_schema.columns WHERE table_schema = 'tiny'"
    columns = trino.sql(f"{listing} ORDER BY ordinal_position")

    def copy(table):
        trino.sql(f'CREATE TABLE {raw}.{table} AS SELECT * FROM tpch."sf{scale:g}".{table}')
        shown = (f"{masks.get(name, name)} AS {name}" for of, name in columns if of == table and name not in DENIED)
        rows = FILTERS.get(table, "true").format(raw=raw)
        trino.sql(f"CREATE VIEW {views}.{table} AS SELECT {', '.join(shown)} FROM {raw}.{table} WHERE {rows}")

    each_at_once(copy, map(str.lower, TPCH.tables()))
