"""The vault's rates beside HashiCorp Vault Transit's, at batches of 1,000: `python -m benchmarks.vault`.

Govern is called through its Python API, with its policies and audit log, and Transit through hvac, on loopback. Each
subject has two values, and known values are asked for in random order. A rate is the median over all batches;
the two take turns batch by batch.
"""

import argparse
import json
import random
import statistics
import tempfile
import time
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hvac
import pyarrow as pa

from govern.arrow import open_vault
from tests.vault.transit_server import running_transit

BATCH = 1000
POLICY = {
    "tags": {"pii.email": {"normalize": ["case"]}, "id.customer": None},
    "users": {"job": {}},
    "subjects": {"customer": {"table": "shop.main.customer", "key": "id.customer"}},
}
NEW_SUBJECTS, NEW_VALUES = "new values, each of a new subject", "new values of known subjects"
KNOWN, UNSEEN = "known values, tokenized", "  by a process that has not seen them"
AGAIN, FIRST = "detokenized again", "  for the first time, keys unwrapped"
COLD = "  for the first time, by a new process"
ROWS = (  # what is measured, its baseline, and the goal
    *((NEW_SUBJECTS, "encrypt", 0.4), (NEW_VALUES, "encrypt", 0.4), (KNOWN, "encrypt", 1.5), (UNSEEN, "encrypt", None)),
    *((AGAIN, "decrypt", 1.5), (FIRST, "decrypt", None), (COLD, "decrypt", None)),
)


def measure(folder: Path, root_key: dict[str, Any], transit: Any, key: str, count: int) -> dict[str, float]:
    (folder / "policies").mkdir(parents=True)
    (folder / "policies" / "policy.yaml").write_text(json.dumps(POLICY))
    sources = {"shop": {"type": "files", "path": "shop"}}
    (folder / "govern.yaml").write_text(json.dumps({"sources": sources, "root_key": root_key}))
    seconds: dict[str, list[float]] = defaultdict(list)

    def timed(name: str, call: Callable[..., Any], *arguments: Any) -> Any:
        start = time.perf_counter()
        result = call(*arguments)
        seconds[name].append(time.perf_counter() - start)
        return result

    def encrypt(values: list[str]) -> list[dict[str, str]]:
        items = [{"plaintext": b64encode(value.encode()).decode()} for value in values]
        return transit.encrypt_data(key, batch_input=items)["data"]["batch_results"]

    def decrypt(items: list[dict[str, str]]) -> list[str]:
        answer = transit.decrypt_data(key, batch_input=[{"ciphertext": item["ciphertext"]} for item in items])
        return [b64decode(item["plaintext"]).decode() for item in answer["data"]["batch_results"]]

    def batches(ids: list[int], domain: str) -> list[tuple[list[str], dict[str, pa.Array]]]:
        parts = (ids[at : at + BATCH] for at in range(0, len(ids), BATCH))
        return [([f"person.{each}@{domain}" for each in part], {"id.customer": pa.array(part)}) for part in parts]

    def tokenize(name: str, work: list[tuple[list[str], dict[str, pa.Array]]]) -> list[pa.Array]:
        stored = []
        for values, subjects in work:
            timed("encrypt", encrypt, values)
            stored.append(timed(name, vault.tokenize, pa.array(values), "pii.email", subjects))
        return stored

    def detokenize(name: str) -> None:
        for (values, _), tokens in zip(shuffled, stored, strict=True):
            assert timed("decrypt", decrypt, encrypt(values)) == values
            assert timed(name, lambda batch: vault.detokenize(batch, "pii.email").values, tokens).to_pylist() == values

    ids = list(range(count // 2))
    shuffled = batches(random.Random(1).sample(ids, len(ids)), "example.com")
    with open_vault(folder, "job") as vault:
        tokenize(NEW_SUBJECTS, batches(ids, "example.com"))
        tokenize(NEW_VALUES, batches(ids, "example.org"))
        stored = tokenize(KNOWN, shuffled)
        detokenize(FIRST)
        detokenize(AGAIN)
    with open_vault(folder, "job") as vault:
        tokenize(UNSEEN, shuffled)
        detokenize(COLD)
    return {name: BATCH / statistics.median(each) for name, each in seconds.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--values", type=int, default=100_000)
    count, missed = parser.parse_args().values, False
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch, running_transit(Path(scratch)) as server:
        transit = hvac.Client(server.url, server.token).secrets.transit
        for place, root_key in {"a file": {"type": "file"}, "Transit": server.settings(server.new_key())}.items():
            rates = measure(Path(scratch, root_key["type"]), root_key, transit, server.new_key(), count)
            print(f"\n{count:,} values, with the root key in {place}")
            for name, baseline, goal in ROWS:
                ratio = rates[name] / rates[baseline]
                verdict = f"goal {goal}: {'met' if ratio >= goal else 'MISSED'}" if goal else ""
                missed |= "MISSED" in verdict
                print(f"  {name:40}{rates[name]:9,.0f}/s  Transit {rates[baseline]:7,.0f}/s  {ratio:5.2f}  {verdict}")
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
