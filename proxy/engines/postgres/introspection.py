"""Keeps the committed catalog current: stamps tell cheaply what has changed, and only that is read again."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from proxy.catalog import Catalog, TableName
from proxy.engines.postgres.link import Link, rows_of
from proxy.engines.postgres.relations import FIRST_USER_ID, IS_LISTED, read_relations
from proxy.engines.postgres.snapshot import Snapshot
from proxy.wire import frontend

SCHEMAS = "SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'"

_ROUTINES, _SCHEMAS, _TYPES = 1, 2, 3  # stamps that are no relation's; their name is empty
# Every committed change to a catalog row gives it another xmin. A new foreign key puts triggers on its parent.
_STAMPS = f"""
    SELECT {_ROUTINES}::oid, '', concat(
        (SELECT sum(hashtext(xmin::text)) FROM pg_proc WHERE oid >= {FIRST_USER_ID}), ' ',
        (SELECT sum(hashtext(xmin::text)) FROM pg_operator WHERE oid >= {FIRST_USER_ID}))
    UNION ALL SELECT {_SCHEMAS}, '', concat(sum(hashtext(nspname::text)), pg_is_in_recovery()) FROM ({SCHEMAS}) AS s
    UNION ALL
    SELECT c.oid, c.relname::text, concat_ws(' ', c.xmin, n.nspname,
        (SELECT sum(hashtext(concat(xmin, CASE WHEN atttypid >= {FIRST_USER_ID} THEN format_type(atttypid, -1) END)))
            FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0),
        (WITH RECURSIVE part(type, stamp) AS (
            SELECT atttypid, NULL::text FROM pg_attribute WHERE attrelid = c.oid AND atttypid >= {FIRST_USER_ID}
            UNION SELECT coalesce(a.atttypid, greatest(t.typbasetype, t.typelem)), a.xmin::text
            FROM part JOIN pg_type t ON t.oid = type AND type >= {FIRST_USER_ID}
            LEFT JOIN pg_attribute a ON a.attrelid = t.typrelid AND a.attnum > 0)
            SELECT sum(hashtext(stamp)) FROM part),
        (SELECT sum(hashtext(xmin::text)) FROM pg_rewrite WHERE ev_class = c.oid),
        (SELECT sum(hashtext(xmin::text)) FROM pg_trigger WHERE tgrelid = c.oid),
        (SELECT sum(oid::int8) FROM pg_constraint WHERE conrelid = c.oid),
        (SELECT sum(inhparent::int8) FROM pg_inherits WHERE inhrelid = c.oid),
        (SELECT sum(objid::int8) FROM pg_depend
            WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid AND classid = 'pg_rewrite'::regclass),
        CASE WHEN c.relhassubclass THEN (
            WITH RECURSIVE below(id) AS (
                SELECT c.oid UNION ALL SELECT inhrelid FROM pg_inherits JOIN below ON inhparent = id)
            SELECT sum(hashtext(concat(id,
                (SELECT sum(hashtext(xmin::text)) FROM pg_rewrite WHERE ev_class = id),
                (SELECT sum(hashtext(xmin::text)) FROM pg_trigger WHERE tgrelid = id)))) FROM below) END)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE {IS_LISTED}"""
_NAMED_STAMPS = f"{_STAMPS} AND c.relname = ANY (ARRAY(SELECT json_array_elements_text($1))::name[])"
_ALL_STAMPS = f"""{_STAMPS} UNION ALL
    SELECT {_TYPES}, '', concat(sum(hashtext(xmin::text))) FROM pg_type
    WHERE oid >= {FIRST_USER_ID} AND typtype <> 'c' AND typelem = 0"""
# It stays the same until some transaction ends, except that a standby's leaves out those that are running.
_MOMENT = "SELECT CASE WHEN NOT pg_is_in_recovery() THEN pg_current_snapshot() END"
_FUNCTIONS = f"""
    SELECT p.proname, n.nspname, p.oid >= {FIRST_USER_ID}, p.prokind = 'a',
        p.pronargs > 0 AND p.pronargs - p.pronargdefaults <= 1
    FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace"""
# A cast to a domain runs its checks, which must not call a function of the database's own.
_CASTABLE_TYPES = f"""
    WITH RECURSIVE unsafe(id) AS (
        SELECT oid FROM pg_type WHERE typtype = 'c' OR typname LIKE 'reg%' OR oid IN (
            SELECT contypid FROM pg_constraint k
            JOIN pg_depend d ON d.classid = 'pg_constraint'::regclass AND d.objid = k.oid
            WHERE d.refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass) AND d.refobjid >= {FIRST_USER_ID})
        UNION SELECT t.oid FROM pg_type t JOIN unsafe ON id = greatest(t.typbasetype, t.typelem))
    SELECT t.typname, n.nspname, t.oid NOT IN (SELECT id FROM unsafe) AND n.nspname <> 'pg_catalog',
        n.nspname = 'pg_catalog', t.oid::int8, t.typarray::int8
    FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace WHERE t.typtype <> 'c' AND t.typcategory <> 'A'"""
_ENUM_HOLDERS = """
    WITH RECURSIVE holder(id, enum) AS (
        SELECT oid, oid FROM pg_type WHERE typtype = 'e'
        UNION SELECT made.id, enum FROM holder JOIN (
            SELECT oid, greatest(typbasetype, typelem) FROM pg_type
            UNION ALL SELECT unnest(ARRAY[rngtypid, rngmultitypid]), rngsubtype FROM pg_range) AS made(id, part)
            ON part = holder.id)
    SELECT nspname, typname, id::int8, json_agg(format_type(id, -1)) OVER (PARTITION BY enum)
    FROM holder JOIN pg_type t ON t.oid = id JOIN pg_namespace n ON n.oid = typnamespace"""
_OWN_OPERATOR_SCHEMAS = f"""
    SELECT DISTINCT n.nspname FROM pg_operator o JOIN pg_namespace n ON n.oid = o.oprnamespace
    WHERE o.oid >= {FIRST_USER_ID} AND NOT EXISTS (
        SELECT FROM pg_depend WHERE classid = 'pg_operator'::regclass AND objid = o.oid AND deptype = 'e')"""
_PATH_ITEM = re.compile(r'"((?:[^"]|"")*)"|([^\s,]+)')


class Introspector:
    def __init__(self, database: str) -> None:
        self.snapshot = Snapshot(Catalog(database, {}, ()), {})
        self.schemas_with_own_operators: set[str] = set()
        self._stamps: dict[int, tuple[str, str]] = {}
        self._ids_by_name: dict[str, set[int]] = {}
        self._unprinted: set[int] = set()  # views that were locked
        self._loaded_at: str | None = None

    async def prepare(self, link: Link) -> None:
        self._loaded_at = None
        statements = frontend.parse(b"named", _NAMED_STAMPS, ()) + frontend.parse(b"all", _ALL_STAMPS, ())
        await link.request(statements + frontend.SYNC)

    async def is_due(self, link: Link, names: frozenset[str] | None) -> bool:
        if names is None:
            return bool(self._unprinted) or not self._loaded_at or self._loaded_at != (await link.fetch(_MOMENT))[0][0]
        stamps = await _stamps(link, names)
        known = {_ROUTINES, _SCHEMAS}.union(*(self._ids_by_name.get(name, ()) for name in names if name))
        return stamps != {each: self._stamps.get(each) for each in known} or not known.isdisjoint(self._unprinted)

    async def load(self, link: Link, role_path: str) -> None:
        await link.command("BEGIN ISOLATION LEVEL REPEATABLE READ")
        moment, stamps = (await link.fetch(_MOMENT))[0][0], await _stamps(link, None)
        if stamps != self._stamps or self._unprinted:
            await self._read_changes(link, stamps, role_path)
        await link.command("COMMIT")
        self._loaded_at = moment

    async def _read_changes(self, link: Link, stamps: dict[int, tuple[str, str]], role_path: str) -> None:
        earlier = self.snapshot
        frame = await _with_schemas(link, earlier.catalog, role_path)
        changed = {each for each in {*stamps, *self._stamps} if stamps.get(each) != self._stamps.get(each)}
        if changed & {_ROUTINES, _TYPES} or not earlier.catalog.schemas <= frame.schemas:
            frame, changed = await _with_routines(link, frame), changed | set(stamps)
            self.schemas_with_own_operators = {row[0] for row in await link.fetch_values(_OWN_OPERATOR_SCHEMAS)}
        changed |= {view for view, each in earlier.relations.items() if not changed.isdisjoint(each.reads)}
        changed |= self._unprinted
        relations = {table: each for table, each in earlier.relations.items() if table not in changed}
        relations |= await read_relations(link, changed, earlier.relations)
        self.snapshot, self._stamps = Snapshot.of(frame, relations, earlier), stamps
        self._unprinted = {view for view, each in relations.items() if each.definition == ""}
        self._ids_by_name = defaultdict(set)
        for table, (name, _) in stamps.items():
            self._ids_by_name[name].add(table)


async def _stamps(link: Link, names: frozenset[str] | None) -> dict[int, tuple[str, str]]:
    statement, values = (b"all", []) if names is None else (b"named", [json.dumps(list(names)).encode()])
    request = frontend.bind(b"", statement, (), values, ()) + frontend.execute(b"", 0) + frontend.SYNC
    return {int(key or 0): (name or "", stamp or "") for key, name, stamp in rows_of(await link.request(request))}


async def _with_schemas(link: Link, catalog: Catalog, role_path: str) -> Catalog:
    await link.command("SAVEPOINT govern_path")
    await link.fetch("SELECT set_config('search_path', $1, true)", role_path)
    found = await link.fetch("SELECT pg_catalog.unnest(pg_catalog.current_schemas(false))")
    await link.command("ROLLBACK TO govern_path")
    ((role, is_standby),) = await link.fetch_values("SELECT CURRENT_USER, pg_is_in_recovery()")
    listed = (quoted.replace('""', '"') or bare.lower() for quoted, bare in _PATH_ITEM.findall(role_path))
    return replace(
        catalog,
        search_path=tuple(row[0] or "" for row in found),
        searched=frozenset(role if schema == "$user" else schema for schema in listed),
        schemas=frozenset(row[0] or "" for row in await link.fetch(SCHEMAS)),
        version=link.version,
        is_read_only=is_standby,
    )


async def _with_routines(link: Link, catalog: Catalog) -> Catalog:
    functions, types = await link.fetch_values(_FUNCTIONS), await link.fetch_values(_CASTABLE_TYPES)
    holders = await link.fetch_values(_ENUM_HOLDERS)
    return replace(
        catalog,
        functions=_schemas_by_name(row for row in functions if row[2]),
        aggregates=frozenset(row[0] for row in functions if row[3]),
        field_functions=frozenset({row[0] for row in functions if row[4]} | {row[0] for row in types if not row[2]}),
        types=_schemas_by_name(row for row in types if row[2]),
        type_ids={each: row[0] if row[3] else None for row in types if row[2] or row[3] for each in row[4:]},
        enums={key: (frozenset(row[3]),) for row in holders for key in (TableName(*row[:2]), row[2])},
    )


def _schemas_by_name(rows: Iterable[list[Any]]) -> dict[str, tuple[str, ...]]:
    schemas = defaultdict(set)
    for name, schema, *_ in rows:
        schemas[name].add(schema)
    return {name: tuple(sorted(found)) for name, found in schemas.items()}
