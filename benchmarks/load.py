"""How `govern load` scales, in time and memory: `python -m benchmarks.load`.

Each row is a subject of its own, with one value to tokenize and two to encrypt, and each run starts with an empty
vault. The baseline is the same load with nothing protected. Times include the command's start.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from tests.servers import running_postgres

COLUMNS = {"id": ["id.customer"], "email": ["pii.email"], "name": ["pii.name"], "born": ["pii.birth"], "total": []}
POLICY = {
    "tags": dict.fromkeys(["zone", "id.customer", "pii", "pii.email", "pii.name", "pii.birth"]),
    "tables": {"*.*.people": {"tags": ["zone"], "columns": COLUMNS}},
    "subjects": {"customer": {"table": "target.cold.people", "key": "id.customer"}},
}
PROTECTION = {"protection": {"zone": {"pii.email": "token", "pii": "encrypt"}}}
MOST_MIB, MOST_RATIO = 1024, 12


def write_rows(path: Path, count: int) -> Path:
    with path.open("w") as file:
        file.write(",".join(COLUMNS) + "\n")
        for row in range(count):
            file.write(f"{row},person.{row}@example.com,Name {row},{1950 + row % 50}-03-{1 + row % 28:02},{row}.50\n")
    return path


def load(project: Path, source: dict[str, str], policy: dict[str, object], file: Path) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in MiB."""
    (project / "policies").mkdir(parents=True)
    (project / "archive").mkdir()
    (project / "policies" / "policy.yaml").write_text(json.dumps(policy))
    (project / "govern.yaml").write_text(json.dumps({"sources": {"target": source}}))
    command = [sys.executable, "-m", "govern", "load", "target.cold.people", str(file), "--project", str(project)]
    quiet, start = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)], time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ, file_actions=quiet), 0)
    if status:
        raise SystemExit("the load failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    count, missed = parser.parse_args().rows, False
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch, running_postgres(18, scratch) as postgres:
        small, large = (write_rows(Path(scratch, f"{rows}.csv"), rows) for rows in (count // 10, count))
        runs = {"small": (POLICY | PROTECTION, small), "large": (POLICY | PROTECTION, large), "clear": (POLICY, large)}
        for kind in ("files", "duckdb", "postgres"):
            seconds, memory = {}, {}
            for name, (policy, file) in runs.items():
                if kind == "postgres":
                    postgres.create(name).close()
                place = (
                    {"url": postgres.url(name)}
                    if kind == "postgres"
                    else {"path": "archive" if kind == "files" else "shop.duckdb"}
                )
                seconds[name], memory[name] = load(Path(scratch, kind, name), {"type": kind, **place}, policy, file)
            ratio, cost = seconds["large"] / seconds["small"], seconds["large"] / seconds["clear"]
            met = ratio <= MOST_RATIO and memory["large"] < MOST_MIB
            missed |= not met
            print(
                f"{kind:9}{count:,} rows: {seconds['large']:.1f} s, {memory['large']:.0f} MiB; "
                f"{ratio:.1f} times a tenth of them; {cost:.1f} times the unprotected load; "
                f"goals {'met' if met else 'MISSED'}",
                flush=True,
            )
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
