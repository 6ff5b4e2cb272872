"""`govern audit` and `govern audit verify`."""

import json
import time

import pytest

from govern.cli import main
from govern.state import open_state
from tests.audit.events import event, write
from tests.state.projects import execute, new_project


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open_state(new_project(tmp_path)) as state:
        yield state


@pytest.fixture
def audit(state, capsys):
    def audit(line="", exit_code=0):
        assert main(["audit", *line.split()]) == exit_code
        printed = "".join(capsys.readouterr())
        return json.loads(printed) if "--format json" in line else printed

    return audit


def numbers(result):
    return [record["sequence"] for record in result["records"]]


def test_an_empty_log(audit):
    assert audit() == "No records match.\n"
    assert audit("--format json") == {"records": []}
    assert audit("verify") == "The audit log is empty.\n"


def test_text(state, audit):
    write(state, [event(), event(user="\x1b[2J", purpose="tax", outcome="refused", sqlstate="42501", rows=0)])
    shape = "SELECT email FROM customer WHERE id = ?"
    assert audit().splitlines()[2:] == [
        f"1       2030-01-01 12:00:00  ana               shop    allowed        1     250.0  {shape}",
        f"2       2030-01-01 12:00:00  \\x1b[2J  tax      shop    refused 42501  0     250.0  {shape}",
    ]


def test_json(state, audit):
    write(state, [event()])
    assert audit("--format json")["records"] == [
        {
            "sequence": 1,
            "time": "2030-01-01T12:00:00.000000+00:00",
            "seconds": 0.25,
            "user": "ana",
            "purpose": None,
            "source": "shop",
            "client": "127.0.0.1",
            "outcome": "allowed",
            "sqlstate": None,
            "rows": 1,
            "shape": "SELECT email FROM customer WHERE id = ?",
            "policy_version": "v1",
            "tables": ["shop.main.customer"],
            "columns": ["shop.main.customer.email", "shop.main.customer.id"],
            "tags": ["pii.email", "sales"],
            "masks": [{"column": "shop.main.customer.email", "mask": "hash"}],
            "filtered": ["shop.main.customer"],
            "revealed": [],
        }
    ]


def test_limits(state, audit):
    write(state, [event()] * 2_500)
    assert numbers(audit("--format json")) == list(range(2_451, 2_501))
    assert audit("--limit 2400").count("allowed") == 2_400


def test_times(state, audit):
    midnight = 1_577_836_800  # 2020-01-01
    write(state, [event(started=at) for at in (midnight - 1, midnight, time.time() - 3 * 3600, time.time())])
    assert numbers(audit("--format json --until 2020-01-01")) == [1]
    assert numbers(audit("--format json --since 2020-01-01T02:00+02:00 --until 7d")) == [2]
    assert numbers(audit("--format json --since 2h")) == [4]


def test_verify_prints_a_head_that_it_takes_back(state, audit):
    write(state, [event()] * 3)
    result = audit("verify --format json")
    assert (result["intact"], result["records"]) == (True, 3)
    assert audit(f"verify --head {result['head']}") == f"The audit log is intact.\nrecords: 3\nhead: {result['head']}\n"
    assert "the given head names record 9" in audit(f"verify --head 9:{'a' * 64}", exit_code=4)


def test_verify_names_the_first_bad_record(state, audit):
    write(state, [event()] * 3)
    execute(state, "UPDATE audit_records SET user_name = 'fay' WHERE sequence > 1")
    problem = "it was edited, moved or forged"
    assert audit("verify", exit_code=4) == f"the audit log is broken at record 2: {problem}\n"
    assert audit("verify --format json", exit_code=4) == {"intact": False, "sequence": 2, "problem": problem}
