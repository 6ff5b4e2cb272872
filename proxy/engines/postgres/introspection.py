"""Reads PostgreSQL's catalog, and stamps that tell cheaply whether it has changed."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from proxy.catalog import Catalog, Column, Kind, Table, TableName
from proxy.engines.postgres.link import Link

_FIRST_USER_ID = 16384
_RELATIONS = """pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence <> 't'"""
# Every committed change to a catalog row gives it another xmin.
_STAMPS = f"""
    SELECT '', concat(
        (SELECT sum(hashtext(xmin::text)) FROM pg_proc WHERE oid >= {_FIRST_USER_ID}), ' ',
        (SELECT sum(hashtext(xmin::text)) FROM pg_operator WHERE oid >= {_FIRST_USER_ID}))
    UNION ALL
    SELECT c.relname::text, concat_ws(' ', c.oid, c.xmin, n.nspname,
        (SELECT sum(hashtext(xmin::text)) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0),
        (SELECT sum(hashtext(xmin::text)) FROM pg_rewrite WHERE ev_class = c.oid),
        (SELECT sum(oid::int8) FROM pg_constraint WHERE conrelid = c.oid),
        (SELECT sum(inhparent::int8) FROM pg_inherits WHERE inhrelid = c.oid),
        (SELECT sum(inhrelid::int8) FROM pg_inherits WHERE inhparent = c.oid))
    FROM {_RELATIONS}"""
NAMED_STAMPS = f"{_STAMPS} AND c.relname = ANY (ARRAY(SELECT json_array_elements_text($1))::name[])"
ALL_STAMPS = f"""{_STAMPS} UNION ALL
    SELECT '.', sum(hashtext(xmin::text))::text FROM pg_type
    WHERE oid >= {_FIRST_USER_ID} AND typtype <> 'c' AND typelem = 0"""

# Printing a view waits for any exclusive lock on its tables, so a definition is printed only when it may have changed,
# and is left empty while there is such a lock: every other statement would wait too.
_TABLES = f"""
    SELECT c.oid::int8, n.nspname, c.relname, rule.stamp,
        CASE WHEN NOT $1::jsonb ? rule.stamp AND NOT EXISTS (
            SELECT FROM pg_depend WHERE classid = 'pg_rewrite'::regclass AND objid = rule.oid AND refobjid = ANY (ARRAY(
                SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock'
                    AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))))
        THEN pg_get_viewdef(c.oid) END,
        (SELECT conkey FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p' AND NOT condeferrable),
        (SELECT json_agg(inhparent::int8) FROM pg_inherits WHERE inhrelid = c.oid),
        (SELECT json_agg(json_build_array(attname, attnum, atttypid::int8, format_type(atttypid, atttypmod),
                    CASE WHEN attcollation NOT IN (0, 100) THEN attcollation::regcollation::text END,
                    attgenerated = 'v') ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN LATERAL (
        SELECT r.oid, md5(concat(r.oid, ' ', r.xmin, (
            SELECT string_agg(pg_describe_object(refclassid, refobjid, refobjsubid), ',' ORDER BY refobjid, refobjsubid)
            FROM pg_depend WHERE classid = 'pg_rewrite'::regclass AND objid = r.oid))) AS stamp
        FROM pg_rewrite r WHERE r.ev_class = c.oid AND r.ev_type = '1' AND c.oid >= {_FIRST_USER_ID}
            AND n.nspname <> 'information_schema') rule ON true
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence <> 't' ORDER BY 2, 3"""
_TYPES = """
    WITH RECURSIVE base(id, base, modifier) AS (
        SELECT oid, oid, -1 FROM pg_type WHERE oid IN (SELECT atttypid FROM pg_attribute)
        UNION ALL SELECT id, typbasetype, greatest(modifier, typtypmod)
            FROM base JOIN pg_type ON oid = base WHERE typtype = 'd')
    SELECT id::int8, id <> base, base::int8, format_type(base, modifier), format_type(base, -1), t.typcategory = 'S',
        t.typcategory NOT IN ('A', 'C') AND known.ordered, t.typcategory = 'C' OR known.ordered
    FROM base JOIN pg_type t ON t.oid = base AND t.typtype <> 'd'
    JOIN pg_type element ON element.oid = CASE t.typcategory WHEN 'A' THEN t.typelem ELSE t.oid END,
    LATERAL (SELECT element.typtype IN ('e', 'r', 'm', 'd') OR element.typcategory IN ('S', 'I') OR EXISTS (
        SELECT FROM pg_opclass WHERE opcintype = element.oid AND opcdefault AND opcmethod = 403) AS ordered) known"""
_FUNCTIONS = f"""
    SELECT p.proname, n.nspname, p.oid >= {_FIRST_USER_ID}, p.prokind = 'a',
        p.pronargs > 0 AND p.pronargs - p.pronargdefaults <= 1
    FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace"""
# A cast to a domain runs its checks, which must not call a function of the database's own.
_CASTABLE_TYPES = f"""
    WITH RECURSIVE unsafe(id) AS (
        SELECT oid FROM pg_type WHERE typtype = 'c' OR typname LIKE 'reg%' OR oid IN (
            SELECT contypid FROM pg_constraint k
            JOIN pg_depend d ON d.classid = 'pg_constraint'::regclass AND d.objid = k.oid
            WHERE d.refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass) AND d.refobjid >= {_FIRST_USER_ID})
        UNION SELECT t.oid FROM pg_type t JOIN unsafe ON id = greatest(t.typbasetype, t.typelem))
    SELECT t.typname, n.nspname, t.oid NOT IN (SELECT id FROM unsafe) AND n.nspname <> 'pg_catalog',
        n.nspname = 'pg_catalog', t.oid::int8, t.typarray::int8
    FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace WHERE t.typtype <> 'c' AND t.typcategory <> 'A'"""
_OWN_OPERATOR_SCHEMAS = f"""
    SELECT DISTINCT n.nspname FROM pg_operator o JOIN pg_namespace n ON n.oid = o.oprnamespace
    WHERE o.oid >= {_FIRST_USER_ID} AND NOT EXISTS (
        SELECT FROM pg_depend WHERE classid = 'pg_operator'::regclass AND objid = o.oid AND deptype = 'e')"""
_KINDS = {
    **dict.fromkeys((20, 21, 23), Kind.INTEGER),
    **dict.fromkeys((700, 701), Kind.FLOAT),
    16: Kind.BOOLEAN,
    1700: Kind.DECIMAL,
    2950: Kind.UUID,
    1082: Kind.DATE,
    1114: Kind.TIMESTAMP,
    1184: Kind.TIMESTAMPTZ,
}


class Introspector:
    """Its link must search pg_catalog alone, so that every other name is printed with its schema."""

    def __init__(self) -> None:
        self._definitions: dict[str, str] = {}

    async def catalog(self, link: Link, database: str, search_path: tuple[str, ...]) -> Catalog:
        tables = await self._tables(link)
        functions, types = await _rows(link, _FUNCTIONS), await _rows(link, _CASTABLE_TYPES)
        system = {table.name: table for table in tables if table.name.schema in ("pg_catalog", "information_schema")}
        return Catalog(
            database=database,
            tables={table.name: table for table in tables if table.name not in system},
            search_path=search_path,
            system_tables=system,
            functions=_schemas_by_name(row for row in functions if row[2]),
            aggregates=frozenset(row[0] for row in functions if row[3]),
            field_functions=frozenset(
                {row[0] for row in functions if row[4]} | {row[0] for row in types if not row[2]}
            ),
            types=_schemas_by_name(row for row in types if row[2]),
            type_ids={each: row[0] if row[3] else None for row in types if row[2] or row[3] for each in row[4:]},
        )

    async def schemas_with_own_operators(self, link: Link) -> set[str]:
        return {schema for (schema,) in await _rows(link, _OWN_OPERATOR_SCHEMAS)}

    async def _tables(self, link: Link) -> list[Table]:
        rows = await _rows(link, _TABLES, json.dumps([stamp for stamp, sql in self._definitions.items() if sql]))
        types = {row[0]: row[1:] for row in await _rows(link, _TYPES)}
        self._definitions = {row[3]: row[4] or self._definitions.get(row[3], "") for row in rows if row[3]}
        names = {row[0]: TableName(row[1], row[2]) for row in rows}
        parents = {row[0]: row[6] or [] for row in rows}
        ancestors = {table: _closure(table, parents) for table in names}
        descendants = defaultdict(list)
        for table, found in ancestors.items():
            for ancestor in found:
                descendants[ancestor].append(names[table])
        tables = []
        for table, _, _, stamp, _, key, _, attributes in rows:
            columns = {each[1]: _column(each, types[each[2]]) for each in attributes or ()}
            tables.append(
                Table(
                    names[table],
                    tuple(columns.values()),
                    definition=self._definitions.get(stamp),
                    primary_key=tuple(columns[number].name for number in key or ()),
                    ancestors=tuple(names[each] for each in ancestors[table]),
                    descendants=tuple(descendants[table]),
                    id=table,
                )
            )
        return tables


async def _rows(link: Link, sql: str, *values: str) -> list[list[Any]]:
    as_array = "(SELECT json_agg(value) FROM json_each(to_json(each)))"
    rows = await link.fetch(f"SELECT {as_array} FROM ({sql}) AS each", *values)
    return [json.loads(row[0] or "[]") for row in rows]


def _column(attribute: list[Any], facts: list[Any]) -> Column:
    name, number, _, declared, collation, computed = attribute
    is_domain, base, modified, bare, is_text, comparable, groupable = facts
    sql = bare if is_text else modified if is_domain else declared
    kind = Kind.TEXT if is_text else _KINDS.get(base, Kind.OTHER)
    padded = re.fullmatch(r"character\((\d+)\)", modified if is_domain else declared)
    width = int(padded[1]) if padded else None
    return Column(name, sql, kind, number, collation, groupable, comparable, width, computed)


def _closure(table: int, parents: dict[int, list[int]]) -> list[int]:
    return list(dict.fromkeys(each for parent in parents[table] for each in (parent, *_closure(parent, parents))))


def _schemas_by_name(rows: Iterable[list[Any]]) -> dict[str, tuple[str, ...]]:
    schemas = defaultdict(set)
    for name, schema, *_ in rows:
        schemas[name].add(schema)
    return {name: tuple(sorted(found)) for name, found in schemas.items()}
