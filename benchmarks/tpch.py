"""Times the 22 TPC-H queries under masks and filters through `govern serve`, beside the same policy built by hand.

On PostgreSQL that is row-level security under masking views. On DuckDB it is plain views in this process, which do not
keep a caller's expressions from hidden rows. The sides share one server, or have copies of one file. They take turns,
must give the same rows, and the best time of each counts. A ratio is Govern's time over the baseline's.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import duckdb
import psycopg

from proxy.engines.hash_key import pads
from tests.corpus.warehouses import FOREIGN_KEY, TPCH, Benchmark, copy_to_postgres, generate
from tests.projects import Project
from tests.servers import running_postgres

MEAN_LIMIT, WORST_LIMIT = 1.10, 1.5
SETTINGS = {"shared_buffers": "2GB", "work_mem": "64MB", "jit": "off", "autovacuum": "off"}
UNPREPARED = {"prepare_threshold": None}  # so that every run is planned, however many there are
# What tests/corpus/tpc/tpch.yaml does for ana.
FILTERS = {
    "customer": "c_nationkey IN (SELECT n_nationkey FROM {raw}.nation WHERE n_name NOT IN ('IRAN', 'JAPAN', 'KENYA'))",
    "orders": "o_orderpriority <> '5-LOW'",
    "lineitem": "l_shipmode IN ('AIR', 'MAIL', 'RAIL', 'REG AIR', 'SHIP', 'TRUCK')",
    "part": "p_size <= 45",
}
DENIED = ("o_clerk", "l_comment")
BUCKETS = {"c_acctbal": 250, "s_acctbal": 250, "o_totalprice": 250, "l_extendedprice": 2.5, "ps_supplycost": 2.5}
MASKS = {
    **{name: f"CAST(floor({name} / {step}) * {step} AS decimal(15, 2))" for name, step in BUCKETS.items()},
    **dict.fromkeys(("c_address", "s_address"), "CAST(NULL AS text)"),
    "ps_availqty": "ps_availqty - ps_availqty % 100",
    "c_phone": "substring(c_phone, 1, 3) || CAST(c_nationkey AS varchar)",
    "s_phone": "'***' || right(s_phone, 4)",
    "c_comment": "CAST('***' AS text)",
    "l_receiptdate": "CAST(date_trunc('year', CAST(l_receiptdate AS timestamp)) AS date)",
}
HASHES = {
    "postgres": "encode(sha256('\\x{outer}' || sha256('\\x{inner}' || convert_to({name}, 'UTF8'))), 'hex')",
    "duckdb": "sha256(unhex('{outer}') || unhex(sha256(unhex('{inner}') || encode({name}))))",
}


class Unchecked(Benchmark):
    """DuckDB takes minutes to check the foreign keys, and plans alike without them."""

    def schema(self):
        return FOREIGN_KEY.sub("", super().schema())


def build_natively(engine: str, owner, hash_key: bytes) -> None:
    inner, outer = (pad.hex() for pad in pads(hash_key))
    masks = MASKS | {name: HASHES[engine].format(inner=inner, outer=outer, name=name) for name in TPCH.hashed}
    raw = "public" if engine == "postgres" else "main"
    owner.execute("CREATE SCHEMA ana")
    if engine == "postgres":
        owner.execute("CREATE ROLE ana LOGIN; CREATE ROLE masker; GRANT USAGE ON SCHEMA ana TO ana")
    for table in TPCH.tables():
        names = [column[0].lower() for column in owner.execute(f"SELECT * FROM {raw}.{table} LIMIT 0").description]
        shown = ", ".join(f"{masks.get(name, name)} AS {name}" for name in names if name not in DENIED)
        view, rows = f"CREATE VIEW ana.{table} AS SELECT {shown} FROM {raw}.{table}", FILTERS.get(table, "")
        if engine == "duckdb":
            owner.execute(f"{view} WHERE {rows.format(raw=raw) or 'true'}")
            continue
        owner.execute(f"{view}; ALTER VIEW ana.{table} OWNER TO masker")
        owner.execute(f"GRANT SELECT ON {raw}.{table} TO masker; GRANT SELECT ON ana.{table} TO ana")
        if rows:
            owner.execute(f"ALTER TABLE {raw}.{table} ENABLE ROW LEVEL SECURITY")
            owner.execute(f"CREATE POLICY shown ON {raw}.{table} USING ({rows.format(raw=raw)})")


def timed(connection, sql: str) -> tuple[float, Counter]:
    began = time.perf_counter()
    rows = connection.execute(sql).fetchall()
    took = time.perf_counter() - began
    return took, Counter(tuple(map(comparable, row)) for row in rows)


def comparable(value: object) -> object:
    return value.rstrip() if isinstance(value, str) else f"{value:.9g}" if isinstance(value, float) else value


def race(engine: str, governed, native, options: argparse.Namespace) -> bool:
    """Whether the goals are met."""
    ratios = []
    for number, (name, sql) in enumerate(TPCH.queries().items(), 1):
        if options.queries and number not in options.queries:
            continue
        ours, theirs, until = [], [], time.monotonic() + options.seconds
        while len(ours) < options.runs or time.monotonic() < until:
            (our_time, our_rows), (their_time, their_rows) = timed(governed, sql), timed(native, sql)
            assert our_rows == their_rows, f"{name} gives other rows on {engine}"
            ours.append(our_time)
            theirs.append(their_time)
        took, baseline = 1000 * min(ours), 1000 * min(theirs)
        ratios.append(took / baseline)
        print(f"{engine:8} {name}: {took:8.1f} ms beside {baseline:8.1f} ms: {ratios[-1]:5.2f}", flush=True)
    mean, worst = statistics.geometric_mean(ratios), max(ratios)
    print(f"{engine}: geometric mean {mean:.2f} (goal {MEAN_LIMIT}), worst {worst:.2f} (goal {WORST_LIMIT})")
    return mean <= MEAN_LIMIT and worst <= WORST_LIMIT


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--runs", type=int, default=2, help="of each query on each side, at least")
    parser.add_argument("--seconds", type=float, default=2, help="for which a quick query is repeated")
    parser.add_argument("--queries", nargs="+", type=int, choices=range(1, 23), metavar="N", help="(default: all)")
    parser.add_argument("--engines", nargs="+", choices=HASHES, default=list(HASHES))
    options = parser.parse_args()
    with ExitStack() as stack:
        keep = stack.enter_context
        folder = Path(keep(tempfile.TemporaryDirectory(prefix="govern-tpch-")))
        file = folder / "real.duckdb"
        generate(Unchecked(TPCH.name, (*TPCH.generator[:-1], str(options.scale)), TPCH.hashed), file)
        sources = {"duckdb": {"type": "duckdb", "path": str(file)}}
        if "postgres" in options.engines:
            server = keep(running_postgres(18, folder, settings=SETTINGS))
            sources["postgres"] = {"type": "postgres", "url": server.url("tpch")}
        project = Project(folder / "project", {each: sources[each] for each in options.engines}, TPCH.file(".yaml"))
        native = {}
        if "postgres" in options.engines:
            with server.create("tpch") as owner:
                copy_to_postgres(TPCH, file, TPCH.schema(), owner)
                build_natively("postgres", owner, project.key("hash"))
            native["postgres"] = keep(psycopg.connect(server.url("tpch", "ana"), autocommit=True, **UNPREPARED))
        if "duckdb" in options.engines:
            native["duckdb"] = keep(duckdb.connect(shutil.copy(file, folder / "native.duckdb")))
            build_natively("duckdb", native["duckdb"], project.key("hash"))
            native["duckdb"].execute("SET search_path = 'ana'")
        keep(project.serving("ana"))
        met = [race(each, keep(project.connect("ana", each, **UNPREPARED)), native[each], options) for each in native]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
