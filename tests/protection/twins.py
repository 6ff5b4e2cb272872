"""A copy of the stored rows that a caller sees, on which `detokenize` and `tokenize` are plain SQL functions."""

import duckdb
from psycopg.sql import Literal

from tests.protection.estate import ORDERS, PEOPLE, VIEWS, tuples

_TABLES = """
CREATE SCHEMA cold;
CREATE TABLE cold.people (
  customer_id bigint, country text, email text, last_name text, phone text, born text, pin text);
CREATE TABLE cold.orders (order_id bigint, customer_id bigint, email text, total bigint);
"""
_FUNCTION = "CREATE FUNCTION {name}({typed}) RETURNS text LANGUAGE sql IMMUTABLE RETURN {body}"
_MACRO = "CREATE MACRO {name}({untyped}) AS {body}"


def twin_of(estate, user, source):
    twin = estate.postgres.create(f"{estate.database}_twin") if source == "postgres" else duckdb.connect()
    twin.execute(_TABLES + VIEWS)
    clear = {}
    for table, loaded in (("orders", ORDERS), ("people", PEOPLE)):  # the first spelling that the vault saw comes last
        stored = estate.rows(user, source, f"SELECT * FROM cold.{table} ORDER BY 1")
        for row, original in zip(stored, tuples(loaded), strict=False):
            twin.execute(f"INSERT INTO cold.{table} VALUES ({', '.join(map(_literal, row))})")
            clear |= {cell: str(value) for cell, value in zip(row, original, strict=True) if cell != value}
    opening = " ".join(f"WHEN {_literal(cell)} THEN {_literal(value)}" for cell, value in clear.items())
    finding = " ".join(f"WHEN {_literal(value)} THEN {_literal(cell)}" for cell, value in clear.items())
    define = (_FUNCTION if source == "postgres" else _MACRO).format
    twin.execute(define(name="detokenize", typed="x text", untyped="x", body=f"CASE x {opening} END"))
    body = f"CASE x {finding} ELSE 'no token of ' || x END"
    twin.execute(define(name="tokenize", typed="x text, tag text", untyped="x, tag", body=body))
    return twin


def _literal(value):
    return Literal(value).as_string()
