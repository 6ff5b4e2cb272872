import pytest

from tests.engines.duckdb.client import create

SHOP = """
CREATE TABLE person (id INTEGER PRIMARY KEY, name VARCHAR, born DATE, balance DECIMAL(10, 2));
INSERT INTO person VALUES (1, 'Ada', '1815-12-10', 1.50), (2, 'Bo', NULL, -2), (3, NULL, '2000-01-01', NULL);
CREATE TABLE payroll (iban VARCHAR);
CREATE MACRO peek() AS (SELECT max(name) FROM person);
"""


@pytest.fixture
def shop(tmp_path):
    return create(tmp_path / "shop.duckdb", SHOP)


@pytest.fixture(scope="session")
def oracle(postgres18):
    with postgres18.create("duckdb_formats") as connection:
        yield connection
