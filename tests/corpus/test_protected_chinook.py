"""Chinook's customers and invoices as protected files: useless if stolen, and whole for the investigator."""

import csv
from collections import Counter

import pyarrow.parquet as pq
import pytest

from tests.corpus.data import third_party
from tests.projects import Project
from tests.protection.estate import residue

POLICY = """
tags:
  zone.lake:
  id.customer:
  pii:
  pii.name:
  pii.address:
  pii.postcode:
  pii.email: {shape: email, normalize: [case, trim]}
  pii.phone: {shape: phone}
tables:
  archive.cold.*: {tags: [zone.lake], columns: {customer_id: [id.customer], "*": []}}
  archive.cold.customer:
    columns:
      {first_name: [pii.name], last_name: [pii.name], address: [pii.address], postal_code: [pii.postcode],
       phone: [pii.phone], fax: [pii.phone], email: [pii.email]}
  archive.cold.invoice:
    columns: {billing_address: [pii.address], billing_postal_code: [pii.postcode]}
users: {ana: {groups: [staff]}, fay: {groups: [staff], purposes: [fraud-review]}}
grants: {zone.lake: [{allow: [select], for: {groups: staff}}]}
masks: {pii: {mask: hash, except: [{for: {purpose: fraud-review}, mask: clear}]}}
protection: {zone.lake: {pii: encrypt, pii.email: token, pii.phone: token, pii.address: token, pii.postcode: token}}
subjects: {customer: {table: archive.cold.customer, key: id.customer, identifiers: [pii.email]}}
"""
PERSONAL = {
    "customer": ("first_name", "last_name", "address", "postal_code", "phone", "fax", "email"),
    "invoice": ("billing_address", "billing_postal_code"),
}


def original(table):
    with third_party(f"chinook/{table}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def personal(table):
    return [(int(row["customer_id"]), *(row[name] or None for name in PERSONAL[table])) for row in original(table)]


def investigated(project, table):
    items = ", ".join(f"detokenize({name})" for name in PERSONAL[table])
    with project.connect("fay", "archive", options="-c govern.purpose=fraud-review") as fay:
        return fay.execute(f"SELECT customer_id, {items} FROM cold.{table} ORDER BY {table}_id").fetchall()


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, {"archive": {"type": "files", "path": "archive"}}, POLICY)
    for table in PERSONAL:
        project.json("load", f"archive.cold.{table}", third_party(f"chinook/{table}.csv"))
    with project.serving("ana", "fay"):
        yield project


def test_the_files_join_and_open_but_hold_no_personal_value(project):
    with project.connect("ana", "archive") as ana:
        joined = ana.execute(
            "SELECT c.customer_id, count(*) FROM cold.customer c"
            " JOIN cold.invoice i ON i.billing_address = c.address GROUP BY 1"
        ).fetchall()
    assert dict(joined) == Counter(int(row["customer_id"]) for row in original("invoice"))
    assert [investigated(project, table) for table in PERSONAL] == [personal(table) for table in PERSONAL]

    values = {value for table in PERSONAL for row in personal(table) for value in row[1:] if value}
    stored = [pq.read_table(project.folder / "archive" / "cold" / table) for table in PERSONAL]
    cells = {str(cell) for table in stored for column in table.columns for cell in column.to_pylist()}
    decoded = "\n".join(cells)
    distinctive = {value for value in values if len(value) > 6}  # a shorter one turns up in random text
    assert [len(table) for table in stored] == [59, 412]
    assert not (values & cells) - {value for value in values if value.isdigit() and int(value) <= 412}  # an id
    assert not {value for value in distinctive if value in decoded}
    assert not residue(project.folder.rglob("*"), distinctive)


def test_shredding_a_customer_changes_that_customer_alone(project):
    files = {path: path.read_bytes() for path in project.folder.rglob("*.parquet")}
    assert investigated(project, "customer") == personal("customer")
    project.json("vault", "shred", "id.customer=2")
    for table, names in PERSONAL.items():
        expected = [(2, *[None] * len(names)) if row[0] == 2 else row for row in personal(table)]
        assert investigated(project, table) == expected
    assert files == {path: path.read_bytes() for path in project.folder.rglob("*.parquet")}
