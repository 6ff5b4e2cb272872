"""A load finds a column's tags wherever the proxy would, and so stores nothing in clear by oversight."""

import re
import secrets

import pyarrow.parquet as pq
import pytest

from tests.projects import Project

TOKEN = re.compile("tok_[0-9a-f]{32}")


def policy(table, columns):
    return {
        "tags": {"zone": "", "pii": ""},
        "tables": {table: {"tags": ["zone"], "columns": {name: ["pii"] for name in columns}}},
        "protection": {"zone": {"pii": "token"}},
    }


def load(project, table, text):
    (project.folder / "upload.csv").write_text(text)
    return project.json("load", table, "upload.csv")


@pytest.mark.parametrize("entry", ["lake.cold.people", "lake.*.*"])
def test_a_new_column_takes_the_name_that_the_policy_lists(tmp_path, entry):
    project = Project(tmp_path, {"lake": {"type": "files", "path": "lake"}}, policy(entry, ["Last Name", "email"]))
    (tmp_path / "lake").mkdir()
    load(project, "lake.cold.people", "LAST NAME,E-Mail\nLovelace,ada@example.com\n")
    [row] = pq.read_table(tmp_path / "lake" / "cold" / "people").to_pylist()
    assert {name: bool(TOKEN.fullmatch(cell)) for name, cell in row.items()} == {"last name": True, "email": True}


def test_a_partition_and_a_renamed_column_keep_their_tags(tmp_path, postgres18):
    name = f"tags_{secrets.token_hex(6)}"
    sources = {"crm": {"type": "postgres", "url": postgres18.url(name)}}
    project = Project(tmp_path, sources, policy("crm.*.people", ["email"]))
    with postgres18.create(name) as owner:
        owner.execute("CREATE TABLE people (id int, email text) PARTITION BY RANGE (id)")
        owner.execute("CREATE TABLE low PARTITION OF people FOR VALUES FROM (0) TO (10)")
        load(project, "crm.public.low", "id,email\n1,ada@example.com\n")
        owner.execute("ALTER TABLE people RENAME email TO contact")
        load(project, "crm.public.people", "id,contact\n2,ada@example.com\n")
        first, second = (token for (token,) in owner.execute("SELECT contact FROM people"))
    assert TOKEN.fullmatch(first)
    assert first == second


def test_a_misspelt_header_is_refused_under_a_wildcard_entry(tmp_path):
    rules = policy("lake.*.*", ["email"])
    rules["tables"]["lake.*.*"]["columns"]["*"] = []
    project = Project(tmp_path, {"lake": {"type": "files", "path": "lake"}}, rules)
    (tmp_path / "lake").mkdir()
    (tmp_path / "upload.csv").write_text("id,emial\n1,ada@example.com\n")
    done = project.run("load", "lake.cold.people", "upload.csv")
    assert (done.returncode, list(tmp_path.rglob("*.parquet"))) == (5, [])
    assert "column 2 resembles the tagged 'email'" in done.stderr
