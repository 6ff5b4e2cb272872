"""`govern demo`, and the example policies that it runs on."""

import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from datetime import date
from functools import partial
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import duckdb
import psycopg
import pytest
from httpx2 import Client

from govern.cli import main
from govern.demo.shop import generate_shop
from govern.snapshot import FILE
from tests.console.people import Person
from tests.erasure.stores.residue import places_of
from tests.projects import eventually
from tests.servers import postgres_bin

ROOT = Path(__file__).parents[2]
GOVERN = [sys.executable, "-m", "govern"]
FREE_PORTS = ("--port", "0", "--http-port", "0")


@contextmanager
def started(folder, *arguments):
    """The demo's temporary files go into the folder, where a test can see what is left of them."""
    command, environment = [*GOVERN, "demo", *arguments], {**os.environ, "TMPDIR": str(folder)}
    environment.pop("PYTHONUNBUFFERED", None)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # Under nohup the demo would inherit an ignored SIGHUP.
    hear_hangups = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(command, cwd=folder, env=environment, text=True, preexec_fn=hear_hangups, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def finished(folder, *arguments):
    with started(folder, *arguments) as process:
        output, errors = process.communicate()
    return process.returncode, output, errors


def stop(process, number, folder):
    assert list(folder.glob("govern-demo-*/shop.duckdb"))
    process.send_signal(number)
    output, errors = process.communicate()
    assert (process.returncode, output, "ERROR" in errors, "Traceback" in errors) == (0, "", False, False)
    assert not list(folder.iterdir())


def announcement(process):
    text = ""
    while "Ctrl-C" not in text:
        line = process.stdout.readline()
        assert line, process.stderr.read()
        text += line
    return text


def report_of(process):
    return json.loads(process.stdout.readline() or pytest.fail(process.stderr.read()))


def ask(server, user, sql, purpose=None):
    login = {"host": "127.0.0.1", "port": server["port"], "user": user, "password": server["passwords"][user]}
    with psycopg.connect(**login, dbname="shop", autocommit=True, row_factory=psycopg.rows.dict_row) as connection:
        if purpose:
            connection.execute(f"SET govern.purpose = '{purpose}'")
        return connection.execute(sql).fetchall()


def countries(server, user, purpose=None):
    rows = ask(server, user, "SELECT DISTINCT country FROM customer ORDER BY 1", purpose)
    return [row["country"] for row in rows]


def table_in(output):
    return "\n".join(line for line in output.splitlines() if " |" in line)


@pytest.fixture(scope="module")
def tour(tmp_path_factory):
    code, output, errors = finished(folder := tmp_path_factory.mktemp("demo"), "--no-serve")
    assert (code, errors, list(folder.iterdir())) == (0, "", [])
    return output


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    with started(folder := tmp_path_factory.mktemp("demo"), *FREE_PORTS, "--format", "json") as process:
        yield report_of(process)
        stop(process, signal.SIGTERM, folder)


@pytest.fixture(scope="module")
def server(report):
    return report["server"]


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    """The shop's rows, read from a second copy and without the proxy."""
    path = tmp_path_factory.mktemp("raw") / "shop.duckdb"
    generate_shop(path)
    with duckdb.connect(path) as database:
        return {name: database.table(name).to_arrow_table().to_pylist() for name in ("customer", "orders")}


def test_the_tour_shows_three_callers_side_by_side(tour, raw):
    callers, headers, _, first, *rest = (
        [cell.split() for cell in row.split("|")] for row in table_in(tour).split("\n")
    )
    email = raw["customer"][0]["email"]
    assert "SELECT id, email, country FROM customer" in tour
    assert callers == [["support"], ["courier"], ["investigator,", "for", "fraud-review"]]
    assert headers == [["id", "email", "country"]] * 3
    assert first == [["1", re.sub(r"(?<=.).*@", "***@", email), "DE"], ["2", "NULL", "GB"], ["1", email, "DE"]]
    assert [sum(map(bool, panel)) for panel in zip(first, *rest, strict=True)] == [3, 2, 6]
    assert max(map(len, tour.splitlines())) <= 100
    assert "psql" not in tour


def test_the_tour_erases_a_customer_from_three_stores_and_its_receipt_verifies(tour, server):
    for line in (
        "shop.main.customer +delete +1",
        "call_list +delete +1",
        "visit +delete +4",
        "cold.customer +shred +1",
    ):
        assert re.search(line, tour)
    _, *arguments = re.search("govern verify .*", tour)[0].split()
    done = subprocess.run([*GOVERN, *arguments], cwd=server["project"], capture_output=True, text=True)
    assert (done.returncode, ": completed." in done.stdout) == (0, True)
    assert places_of("ida.lind", Path(server["project"])) == []
    assert places_of("eva1@example", Path(server["project"]))


def test_the_readme_quotes_the_real_table(tour):
    assert table_in(tour).count("\n") > 3
    assert table_in(tour) in (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_readme_policy_is_valid(tmp_path):
    settings, policy = re.findall(r"```yaml\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)[:2]
    (tmp_path / "policies").mkdir()
    (tmp_path / "govern.yaml").write_text(settings)
    (tmp_path / "policies" / "shop.yaml").write_text(policy)
    done = subprocess.run([*GOVERN, "check", "--format", "json"], cwd=tmp_path, capture_output=True)
    assert (done.returncode, json.loads(done.stdout)["warnings"]) == (0, [])


def test_json_gives_the_same_tour(report, tour, raw):
    assert report["query"] in tour
    assert [caller["user"] for caller in report["callers"]] == ["support", "courier", "investigator"]
    assert report["callers"][2] == {
        "user": "investigator",
        "purpose": "fraud-review",
        "columns": ["id", "email", "country"],
        "rows": [[row["id"], row["email"], row["country"]] for row in raw["customer"][:6]],
    }


def test_the_console_has_requests_in_several_states_and_deep_lineage(server):
    with Client(base_url=server["console"].removesuffix("/console/"), trust_env=False, timeout=120) as client:
        officer = Person(client)
        officer.sign_in("officer", server["passwords"]["officer"])
        queue = officer.read("/requests")
        assert all(words in queue for words in ("Awaits approval", "On hold", "Rejected", "Completed", "days overdue"))
        lineage = officer.read("/catalog/table?source=shop&schema=main&table=customer")
        assert "shop.sandbox.customer_value.email shop.sandbox.campaign.contact" in lineage
        assert "Unclassified columns 3" in officer.read("/coverage")


def test_the_printed_psql_line_and_policy_folder_work(tmp_path, server):
    def countries_in_psql():
        sql = "SELECT DISTINCT country FROM customer ORDER BY 1;"
        done = subprocess.run([psql, *arguments, "-XAt"], input=sql, capture_output=True, text=True)
        assert done.stderr == ""
        return done.stdout.split()

    psql = postgres_bin(18) / "psql"
    with started(tmp_path, *FREE_PORTS) as process:
        text = announcement(process)
        password = re.search(r"as officer with the password (\w+):\n  http://127.0.0.1:\d+/console/\n", text)[1]
        assert re.search(f"^officer +{password}$", text, re.MULTILINE)
        arguments = shlex.split(re.search(r"^  psql (.+)", text, re.MULTILINE)[1])
        people = Path(re.search(r"^  (/.+)", text, re.MULTILINE)[1], "people.yaml")
        assert countries_in_psql() == ["DE", "FR"]
        assert people.is_relative_to(tmp_path)
        people.write_text(people.read_text().replace("[DE, FR]", "[ES]"))
        assert countries_in_psql() == ["ES"]
        stop(process, signal.SIGINT, tmp_path)
    assert not any(password in text for password in server["passwords"].values()), "each run has its own passwords"


def test_usual_ports_that_are_busy_give_way_to_free_ones(tmp_path):
    with ExitStack() as held:
        for port in (6543, 8543):
            with suppress(OSError):  # then it is busy already
                held.enter_context(socket.create_server(("127.0.0.1", port)))
        with started(tmp_path, "--format", "json") as process:
            server = report_of(process)["server"]
            assert not {server["port"], server["http_port"]} & {6543, 8543}
            assert countries(server, "support") == ["DE", "FR"]
            with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{server['http_port']}/healthz") as health:
                assert json.load(health)["status"] == "ok"
            stop(process, signal.SIGHUP, tmp_path)


def test_a_chosen_port_that_is_busy_is_an_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        code, output, errors = finished(tmp_path, *FREE_PORTS, "--http-port", str(port))
    assert (code, output) == (1, "")
    assert errors.startswith(f"cannot listen on 127.0.0.1:{port}: ")
    assert not list(tmp_path.iterdir())


def test_ctrl_c_while_starting_removes_the_scratch_folder(tmp_path):
    with started(tmp_path, *FREE_PORTS) as process:
        eventually(lambda: list(tmp_path.glob("govern-demo-*/govern.yaml")))
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate()
    assert errors == ""
    assert not list(tmp_path.iterdir())


def test_the_model_repositorys_snapshot_is_of_the_demos_estate_before_the_analyst_builds(server, capsys):
    project = Path(server["project"])
    assert (project / FILE).read_bytes() == (ROOT / "policies" / FILE).read_bytes()
    main(["snapshot", "--check", "--format", "json", "--project", str(project)])
    report = json.loads(capsys.readouterr().out)
    built = [(f"shop.sandbox.{name}", "table", "added") for name in ("campaign", "customer_value", "purchases")]
    assert [(each["table"], each["what"], each["change"]) for each in report["drift"]] == built
    assert report["unread_sources"] == {}


def test_the_example_filters(server):
    assert countries(server, "support") == ["DE", "FR"]
    assert countries(server, "contractor") == ["GB"]
    assert countries(server, "courier") == ["GB", "NL"]
    assert countries(server, "investigator") == []
    everywhere = ["DE", "ES", "FR", "GB", "NL"]
    assert countries(server, "investigator", "fraud-review") == countries(server, "analyst") == everywhere


@pytest.mark.parametrize(
    ("user", "table"), [("contractor", "orders"), ("courier", "orders"), ("courier", "delivery_area")]
)
def test_the_example_grants_keep_callers_out(server, user, table):
    with pytest.raises((psycopg.errors.InsufficientPrivilege, psycopg.errors.UndefinedTable), match=table):
        ask(server, user, f"SELECT * FROM {table}")


def test_the_example_masks_on_customers(server, raw):
    [seen], true = ask(server, "analyst", "SELECT * FROM customer WHERE id = 1"), raw["customer"][0]
    assert re.fullmatch("[0-9a-f]{64}", seen["email"])
    masked = {"name": "***", "phone": "***" + true["phone"][-4:], "born": date(true["born"].year, 1, 1), "notes": None}
    assert seen == {**true, **masked, "email": seen["email"]}


def test_the_example_masks_on_orders(server, raw):
    everything = "SELECT * FROM orders WHERE id <= 1000 ORDER BY id"  # the tour adds a few
    assert ask(server, "investigator", everything, "fraud-review") == raw["orders"]
    assert ask(server, "analyst", everything) == [
        {name: value for name, value in row.items() if name != "card"}
        | {"total": row["total"] // 50 * 50, "ip": row["ip"].rpartition(".")[0] + ".0"}
        for row in raw["orders"]
    ]
    cards = ["***" + row["card"][-4:] for row in raw["orders"] if row["ship_to"] in ("DE", "FR")]
    assert [row["card"] for row in ask(server, "support", everything)] == cards
