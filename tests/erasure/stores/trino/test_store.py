"""What the contract does not ask of a store that Trino runs."""

import os
import socket
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyiceberg.manifest import DATA_FILE_TYPE
from pyiceberg.schema import Schema
from pyiceberg.typedef import Record
from pyiceberg.types import DateType, IntegerType, ListType, LongType, NestedField, StringType, StructType

from govern.config import load_config
from govern.erasure.selection import Match, Selection
from govern.erasure.stores import Change, StoreFailure, open_store
from govern.erasure.stores.trino import conditions
from proxy.catalog import Table, TableName
from tests.erasure.stores.lake.sites import MARK, OTHERS, ROWS, SUBJECT, having
from tests.lake.foreign import delete_keys


def outcomes(store, tables):
    purged = store.purge(list(tables.values()))
    return {name.name: " ".join([*each.obstacles, each.shortfall]).strip() for name, each in purged.items()}


def test_a_purge_clears_what_other_writers_left_and_rewrites_no_other_file(warehouse, monkeypatch):
    lake = warehouse.lake
    for name in ("keyed", "dropped", "tagged", "Capital"):
        lake.create(ROWS, f"main.{name}")
    with monkeypatch.context() as patches:  # PyIceberg writes these ids as longs, which Trino does not read
        ids = NestedField(135, "equality_ids", ListType(136, IntegerType()), required=False)
        patches.setitem(
            DATA_FILE_TYPE, 2, StructType(*(ids if each.field_id == 135 else each for each in DATA_FILE_TYPE[2].fields))
        )
        delete_keys(lake.table("main.keyed"), ROWS.select(["email"]).slice(1, 1), Record())
    lake.table("main.dropped").update_schema().delete_column("email").commit()
    lake.table("main.tagged").manage_snapshots().create_tag(lake.version("main.tagged"), "audit").commit()
    lake.append("main.tagged", OTHERS)
    untouched = set(lake.files("main.tagged"))
    warehouse.sql(
        "CREATE TABLE orc WITH (format = 'ORC') AS SELECT * FROM tagged WHERE id < 3",
        "CREATE TABLE govern_staged_1_0123456789abcdef AS SELECT * FROM tagged",
    )
    store, tables = warehouse.open(warehouse.engined)
    store.apply([Change(tables[name], having("email", SUBJECT)) for name in ("tagged", "Capital")])
    warehouse.sql("DELETE FROM orc WHERE id = 2")

    found = outcomes(store, tables)
    assert "tag audit" in found.pop("tagged") and not any(found.values())
    assert all(place.startswith("main/tagged/") for place in warehouse.residue(MARK))
    lake.table("main.tagged").manage_snapshots().remove_tag("audit").commit()
    assert outcomes(store, {"tagged": tables["tagged"]}) == {"tagged": ""} and warehouse.residue(MARK) == []
    assert len(untouched & set(lake.files("main.tagged"))) == 1
    assert len(list(warehouse.folder.rglob("*.orc"))) == 1
    for name, ids in {"keyed": [1, 3], "dropped": [1, 2, 3], "tagged": [1, 1, 3, 3], "Capital": [1, 3]}.items():
        assert sorted(row[0] for row in lake.rows(f"main.{name}")) == ids


def test_a_bare_purge_stops_where_trino_leaves_files(warehouse):
    lake = warehouse.lake
    lake.create(ROWS.slice(1, 1), "main.emptied")
    lake.create(ROWS, "main.tagged")
    lake.table("main.tagged").manage_snapshots().create_tag(lake.version("main.tagged"), "audit").commit()
    store, tables = warehouse.open(warehouse.bare)
    store.apply([Change(tables["emptied"], having("email", SUBJECT))])
    found = outcomes(store, tables)
    assert "tag audit" in found["tagged"] and "plain DELETE" in found["emptied"]
    assert any("emptied" in place for place in warehouse.residue(MARK))


def test_another_connector_is_read_and_claims_no_more(warehouse):
    store, tables = warehouse.open(warehouse.trino.source("tpch", schemas=["tiny"]))
    nation = tables["nation"]
    peru = Selection((Match((nation.columns[1].name,), frozenset({("peru",)}), folded=True),))
    assert store.tally(nation, peru, [nation.columns[0].name]) == {("17",): 1}
    assert "tpch connector" in store.unwritable(nation)
    [purged] = store.purge([nation]).values()
    assert (purged.obstacles, purged.evidence) == ((), "") and "not purged" in purged.shortfall


def test_keys_that_fill_several_statements_take_each_row_once(warehouse, traffic, monkeypatch):
    ids = [*range(600), 1]
    warehouse.lake.create(pa.table({"id": ids, "email": [f"p{each}" for each in ids], "odd": [1] * 601}), "main.many")
    store, tables = warehouse.open(warehouse.engined)
    monkeypatch.setattr(conditions, "MAX_LENGTH", 4000)
    wanted = having("id", *map(str, range(300))).wanted + having("email", *(f"p{at}" for at in range(400))).wanted
    selection = Selection(wanted, having("id", "5").wanted)
    assert len(conditions.conditions(tables["many"], selection)) > 2
    assert store.tally(tables["many"], selection, ["odd"]) == {("1",): 400}
    assert Counter(store.rows(tables["many"], selection, ["id"])[0].to_pylist()) == Counter(
        {*range(400)} - {5}
    ) + Counter([1])
    store.apply([Change(tables["many"], selection)])
    assert sorted(row[0] for row in warehouse.lake.rows("main.many")) == [5, *range(400, 600)]
    assert max(map(len, traffic.statements)) < 4500


def test_more_partitions_than_trino_keeps_open_are_changed_in_portions(warehouse, traffic):
    rows = pa.table(
        {"day": [*range(4)] * 2, "email": [SUBJECT] * 4 + ["bo"] * 4, "code": pa.array([b"ab"] * 8, pa.binary(2))}
    )
    name = warehouse.lake.create(rows, "main.daily", partitioned=["day"])
    for at, file in enumerate(warehouse.lake.files(name)):
        os.utime(file, (at, at))
    store, tables = warehouse.open(warehouse.engined)
    store.apply([Change(tables["daily"], having("email", SUBJECT), ("email",))])
    assert outcomes(store, tables) == {"daily": ""} and warehouse.residue(MARK) == []
    assert set(warehouse.lake.rows(name)) == {(day, email, b"ab") for day in range(4) for email in (None, "bo")}
    assert "file_modified_time" in traffic


def test_identifier_fields_get_placeholders_that_differ_and_nested_ones_that_fit(warehouse):
    kinds = [StringType(), LongType(), DateType(), StructType(NestedField(7, "a", StringType(), required=True))]
    kinds.append(ListType(8, StringType(), element_required=False))
    fields = [NestedField(at, f"c{at}", kind, required=True) for at, kind in enumerate(kinds, 1)]
    schema = Schema(*fields, NestedField(6, "id", LongType()), identifier_field_ids=[1, 2, 3])
    row = {"c1": SUBJECT, "c2": 5, "c3": datetime(1990, 1, 2).date(), "c4": {"a": SUBJECT}, "c5": [SUBJECT], "id": 1}
    warehouse.lake.create(pa.Table.from_pylist([row] * 2, schema.as_arrow()), "main.strict", schema=schema)
    store, tables = warehouse.open(warehouse.engined)
    table, selection, columns = tables["strict"], having("id", "1"), tuple(row)[:5]
    blanks = store.blanks(table, columns)
    assert store.filled(table, selection, blanks) == 2
    store.apply([Change(table, selection, columns)])
    first, second = store.tally(table, selection, columns)
    assert first[0] != second[0] and first[1] != second[1] and store.filled(table, selection, blanks) == 0
    assert all(cell in blanks[name] for name, cell in zip(columns, first, strict=True))


def test_rare_values_are_found_again_and_come_typed(warehouse):
    moment = datetime(2020, 1, 2, 3, 4, 5, 6, UTC)
    inner = "CAST(ROW(1.50, ARRAY[TIMESTAMP '2020-01-02 03:04:05.000006 UTC', NULL])"
    inner += " AS row(a decimal(5, 2), b array(timestamp(6) with time zone)))"
    warehouse.sql(
        "CREATE TABLE rare AS SELECT nan() AS a, REAL '0.1' AS b, -0e0 AS c, REAL '1e20' AS d, uuid() AS e, "
        f"TIME '01:02:03' AS f, DATE '12345-01-02' AS g, DATE '-0044-03-15' AS h, {inner} AS z, "
        "MAP(ARRAY['at'], ARRAY[DATE '2020-01-02']) AS y"
    )
    store, tables = warehouse.open(warehouse.bare)
    [cells] = store.tally(tables["rare"], None, "abcdefgh")
    assert store.tally(tables["rare"], Selection((Match(tuple("abcdefgh"), frozenset([cells])),)), ()).total() == 1
    [row] = store.rows(tables["rare"], None, "yz").to_pylist()
    assert row == {"y": [("at", moment.date())], "z": {"a": Decimal("1.50"), "b": [moment, None]}}


def test_what_trino_cannot_change_is_refused_with_the_remedy(warehouse):
    warehouse.lake.create(ROWS, "main.old", properties={"format-version": "1"})
    store, tables = warehouse.open(warehouse.engined)
    with pytest.raises(StoreFailure, match="format_version to 2"):
        store.apply([Change(tables["old"], having("email", SUBJECT))])


def test_an_engine_with_other_tables_is_not_erased_from_or_vouched_for(warehouse, tmp_path):
    warehouse.lake.create(ROWS, "main.twin")
    _, tables = warehouse.open(warehouse.engined)
    warehouse.lake.local("other", tmp_path).create(ROWS, "main.twin")
    other = {"name": "other", "uri": f"sqlite:///{tmp_path}/other.db"}
    store = open_store(load_config(warehouse.project(warehouse.engined | {"catalog": other}).folder), "lake")
    warehouse.callback(store.close)
    with pytest.raises(StoreFailure, match="another table"):
        store.apply([Change(tables["twin"], having("email", SUBJECT))])
    assert "another table" in outcomes(store, tables)["twin"] and len(warehouse.lake.rows("main.twin")) == 3


def test_a_table_that_is_registered_in_two_catalogs_is_not_vouched_for(warehouse, tmp_path):
    warehouse.lake.create(ROWS, "main.twin")
    with closing(warehouse.lake.local("other", tmp_path).catalog) as other:
        other.create_namespace_if_not_exists("main")
        other.register_table("main.twin", warehouse.lake.table("main.twin").metadata_location)
    settings = {"name": "other", "uri": f"sqlite:///{tmp_path}/other.db"}
    store, tables = warehouse.open(warehouse.engined | {"catalog": settings})
    store.apply([Change(tables["twin"], having("email", SUBJECT))])
    with pytest.raises(StoreFailure, match="another table"):
        store.tally(tables["twin"], having("email", SUBJECT), ())
    files = set(warehouse.folder.rglob("*"))
    assert "another table" in outcomes(store, tables)["twin"] and set(warehouse.folder.rglob("*")) == files


def test_a_cluster_that_is_down_is_a_failure_of_the_store(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        port = closed.getsockname()[1]
    (tmp_path / "govern.yaml").write_text(
        f"sources: {{lake: {{type: trino, url: 'http://127.0.0.1:{port}', catalog: x}}}}"
    )
    store, table = open_store(load_config(tmp_path), "lake"), Table(TableName("main", "t"), ())
    for call in (lambda: store.size(table), lambda: store.unwritable(table), lambda: store.purge([table])):
        with pytest.raises(StoreFailure, match="cannot be reached"):
            call()
