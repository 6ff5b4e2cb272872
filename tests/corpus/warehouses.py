"""Builds the TPC databases and their twins: first in DuckDB, and from there in PostgreSQL."""

import hmac
import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import duckdb

from tests.corpus.data import third_party

FILES = Path(__file__).parent / "tpc"
FOREIGN_KEY = re.compile(r",\s*FOREIGN KEY\s*\([^)]*\)\s*REFERENCES \w+\([^)]*\)", re.IGNORECASE)
# In whole cents, which doubles hold and divide closely enough for the floor to be exact.
ROUND_DOWN = "CREATE TEMP MACRO round_down(x, step) AS CAST(floor((x * 100) / (step * 100)) AS BIGINT) * step"


@dataclass(frozen=True)
class Benchmark:
    name: str
    generator: tuple
    hashed: tuple

    def queries(self):
        lines = third_party(f"queries/tpc/{self.name}.jsonl").read_text(encoding="utf-8").splitlines()
        return {query["id"]: query["sql"] for query in map(json.loads, lines)}

    def schema(self):
        return third_party(f"queries/tpc/{self.name}_schema.sql").read_text(encoding="utf-8")

    def twin_schema(self):
        """Without the constraints that deleting rows and overwriting cells would break. A hash is never cut."""
        schema = FOREIGN_KEY.sub("", self.schema())
        schema = re.sub(r"\bnot null\b", "", schema, flags=re.IGNORECASE)
        return re.sub(rf"\b({'|'.join(self.hashed)})(\s+\w+)\(\d+\)", r"\1\2(64)", schema, flags=re.IGNORECASE)

    def tables(self):
        """In an order that the foreign keys allow."""
        return re.findall(r"create table (\w+)", self.schema(), re.IGNORECASE)

    def file(self, ending):
        return (FILES / f"{self.name}{ending}").read_text(encoding="utf-8")


TPCH = Benchmark("tpch", ("tpchgen-cli", "parquet", "-s", "0.02"), ("c_name", "s_name"))
TPCDS = Benchmark(
    "tpcds",
    ("tpcgen-cli", "tpcds", "parquet", "-s", "0.01"),
    ("c_customer_id", "c_last_name", "i_item_id", "s_store_id"),
)


def generate(benchmark, path):
    program, *arguments = benchmark.generator
    folder = path.parent / "generated"
    subprocess.run([Path(sys.executable).parent / program, *arguments, "--quiet", "--output-dir", folder], check=True)
    with duckdb.connect(path) as database:
        database.execute(benchmark.schema())
        for table in benchmark.tables():
            database.execute(f"INSERT INTO {table} FROM read_parquet(?)", [str(folder / f"{table}.parquet")])
        if benchmark is TPCDS:
            database.execute(benchmark.file("_rows.sql"))


def make_twin(benchmark, real, path, hash_key):
    def keyed_hash(text):
        return hmac.new(hash_key, text.encode(), "sha256").hexdigest()

    with duckdb.connect(path) as twin:
        twin.execute(f"ATTACH '{real}' AS real (READ_ONLY)")
        for table in benchmark.tables():
            twin.execute(f"CREATE TABLE {table} AS FROM real.{table}")
        twin.create_function("keyed_hash", keyed_hash, ["VARCHAR"], "VARCHAR")
        twin.execute(ROUND_DOWN)
        twin.execute(benchmark.file("_twin.sql"))


def copy_to_postgres(benchmark, path, schema, target):
    """Gives the target the rows of a DuckDB file, and only those columns that the file has."""
    target.execute(schema)
    target.execute("SET session_replication_role = replica")  # the foreign keys were checked in DuckDB
    with duckdb.connect(path, read_only=True) as source:
        for table in benchmark.tables():
            rows = source.table(table)
            kept = [name.lower() for name in rows.columns]
            for column in target.execute(f"TABLE {table}").description:
                if column.name not in kept:
                    target.execute(f"ALTER TABLE {table} DROP COLUMN {column.name}")
            csv = path.with_suffix(".csv")
            rows.write_csv(str(csv), header=False)
            with target.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv)") as copy:
                copy.write(csv.read_bytes())
    target.execute(benchmark.file("_postgres.sql"))
    target.execute("VACUUM ANALYZE")
