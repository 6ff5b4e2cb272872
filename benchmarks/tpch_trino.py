"""Times the 22 TPC-H queries on Trino through `govern serve`, beside hand-written views on the same server.

The tables are Iceberg's. The views have the same masks and filters, and do not keep a caller's expressions from hidden
rows. The sides take turns, must give the same rows, and the best time of each counts.
"""

import argparse
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.tpch import UNPREPARED, race
from tests.corpus.trino_warehouse import build, in_trino
from tests.corpus.warehouses import TPCH
from tests.projects import Project
from tests.trino.database import TrinoDatabase
from tests.trino_server import shared_trino, unique


class Side:
    def __init__(self, cursor) -> None:
        self._cursor = cursor

    def execute(self, sql: str):
        return self._cursor.execute(in_trino(sql))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=0.05)
    parser.add_argument("--runs", type=int, default=3, help="of each query on each side, at least")
    parser.add_argument("--seconds", type=float, default=0, help="for which each query is repeated, at least")
    parser.add_argument("--queries", type=int, nargs="+", help="their numbers")
    options = parser.parse_args()
    with ExitStack() as stack:
        keep = stack.enter_context
        folder, trino = Path(keep(tempfile.TemporaryDirectory(prefix="govern-tpch-"))), keep(shared_trino())
        views, schema = keep(closing(TrinoDatabase(trino))), unique("tpch")
        source = trino.source("iceberg", schemas=[schema], schema=schema)
        project = Project(folder / "project", {"tpch": source}, TPCH.file(".yaml"))
        build(trino, options.scale, f"iceberg.{schema}", f"{views.catalog}.{views.main_schema}", project.key("hash"))
        keep(project.serving("ana"))
        governed = keep(project.connect("ana", "tpch", **UNPREPARED))
        is_met = race("trino", Side(governed), Side(keep(views.connect()).cursor()), options)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
