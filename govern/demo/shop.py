"""Generates the sample shop: the same rows every time, from domains and numbers that are reserved for examples."""

from __future__ import annotations

from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random

import duckdb
import pyarrow as pa

_SEED = 1
_CUSTOMERS, _ORDERS = 200, 1_000
_SCHEMA = """
    CREATE TABLE customer (
        id INTEGER PRIMARY KEY, name TEXT, email TEXT, phone TEXT, born DATE, country TEXT, notes TEXT
    );
    CREATE TABLE orders (
        id INTEGER PRIMARY KEY, customer_id INTEGER, placed DATE, total DECIMAL(8, 2), card TEXT, ip TEXT, ship_to TEXT
    );
    CREATE TABLE delivery_area (carrier TEXT, country TEXT);
    CREATE SCHEMA sandbox;
"""
_CALL_LIST = """
    CREATE TABLE sandbox.call_list AS
    SELECT id AS customer_id, phone AS number, country FROM customer WHERE country = 'DE'
"""
_GIVEN_NAMES = ("Ada", "Ben", "Eva", "Ian", "Kai", "Lea", "Max", "Mia", "Noa", "Tom", "Uma", "Zoe")
_FAMILY_NAMES = ("Berg", "Costa", "Dubois", "Evans", "Haas", "Khan", "Novak", "Okafor", "Sato", "Visser")
_COUNTRIES = ("DE", "GB", "FR", "NL", "ES")
_NOTES = ("Leave parcels next door", "Asked for a refund twice", "Away in August", "Prefers a call after six")
_PAGES = ("/", "/search", "/basket", "/checkout")
_DOMAINS = ("example.com", "example.net", "example.org")  # RFC 2606
_NETWORKS = ("192.0.2", "198.51.100", "203.0.113")  # RFC 5737
_PHONE_PREFIX = "+44 7700 900"  # kept by Ofcom for drama
_CARDS = ("4111111111111111", "4242424242424242", "5555555555554444", "378282246310005")  # for payment sandboxes
_DELIVERY_AREAS = (("courier", "GB"), ("courier", "NL"), ("freight", "DE"), ("freight", "FR"), ("freight", "ES"))

LEAVER = "Ida.Lind@example.org"  # the customer whom the tour adds, and erases

_Row = dict[str, object]


def generate_shop(path: Path) -> None:
    random = Random(_SEED)
    customers = [_customer(number, random) for number in range(1, _CUSTOMERS + 1)]
    tables: dict[str, list[_Row]] = {
        "customer": customers,
        "orders": [_order(number, random.choice(customers), random) for number in range(1, _ORDERS + 1)],
        "delivery_area": [{"carrier": carrier, "country": country} for carrier, country in _DELIVERY_AREAS],
    }
    with duckdb.connect(path) as database:
        database.execute(_SCHEMA)
        for name, rows in tables.items():
            database.from_arrow(pa.Table.from_pylist(rows)).insert_into(name)
        database.execute(_CALL_LIST)


def copies() -> dict[str, pa.Table]:
    """What the tour loads: one more customer with her orders, and everybody's copies in the lake and the archive."""
    random = Random(_SEED)
    customers = [_customer(number, random) for number in range(1, _CUSTOMERS + 2)]
    leaver = customers[-1] = customers[-1] | {"name": "Ida Lind", "email": LEAVER.lower()}
    orders = [_order(_ORDERS + number, leaver, random) for number in (1, 2, 3)]
    visits: list[_Row] = [
        {"email": str(each["email"]).upper(), "page": page, "referrer": "https://example.net/", "device": "phone"}
        for page in _PAGES
        for each in customers
    ]
    tables: dict[str, list[_Row]] = {
        "shop.main.customer": [leaver],
        "shop.main.orders": orders,
        "shop.sandbox.call_list": [{"customer_id": leaver["id"], "number": leaver["phone"], "country": "DE"}],
        "lake.web.visit": visits,
        "archive.cold.customer": [{name: each[name] for name in ("id", "name", "email")} for each in customers],
    }
    return {table: pa.Table.from_pylist(rows) for table, rows in tables.items()}


def _customer(number: int, random: Random) -> _Row:
    given = random.choice(_GIVEN_NAMES)
    return {
        "id": number,
        "name": f"{given} {random.choice(_FAMILY_NAMES)}",
        "email": f"{given.lower()}{number}@{random.choice(_DOMAINS)}",
        "phone": f"{_PHONE_PREFIX}{number:03}",
        "born": date(1950, 1, 1) + timedelta(days=random.randrange(55 * 365)),
        "country": _COUNTRIES[(number - 1) % len(_COUNTRIES)],  # in turn, so that a few rows show every filter
        "notes": random.choice(_NOTES),
    }


def _order(number: int, customer: _Row, random: Random) -> _Row:
    return {
        "id": number,
        "customer_id": customer["id"],
        "placed": date(2025, 1, 1) + timedelta(days=(number - 1) * 365 // _ORDERS),
        "total": Decimal(random.randrange(500, 40_000)).scaleb(-2),
        "card": random.choice(_CARDS),
        "ip": f"{random.choice(_NETWORKS)}.{random.randrange(1, 255)}",
        "ship_to": customer["country"],
    }
