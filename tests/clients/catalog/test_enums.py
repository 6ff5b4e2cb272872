"""An enum that only hidden columns have acts as a missing type."""

import pytest

from tests.server.shop import column, failure


@pytest.mark.parametrize("hidden", ["secret_grade", "secret_ranking"])
@pytest.mark.parametrize(
    "form",
    ["SELECT enum_range(NULL::{})", "SELECT '{{}}'::{}[]", "SELECT {} 'a'", "CREATE TEMP TABLE peek (x {})"],
)
def test_by_its_name(ana, form, hidden):
    refused, missing = (failure(ana, form.format(name)) for name in (hidden, "absent"))
    assert (refused.sqlstate, refused.message_primary.replace(hidden, "absent")) == ("42501", missing.message_primary)


@pytest.mark.parametrize("source", ["pg15", "pg18"])
def test_by_its_id(bank, source, ana):
    def labels(type_name, place):
        with bank.servers[source].connect(bank.database) as owner:
            [number] = column(owner, f"SELECT {place} FROM pg_type WHERE typname = '{type_name}'")
        return ana.pgconn.exec_params(b"SELECT enum_range($1)", [None], [number])

    assert labels("standing", "oid").get_value(0, 0) == b"{good,poor}"
    for place in ("oid", "typarray"):
        assert b"the type of parameter $1 is not allowed" in labels("secret_grade", place).error_message


@pytest.mark.parametrize("source", ["duckdb"])
def test_inside_a_structure(ana):
    for structure in ("""'{"a": "bank.secret_grade"}'""", r"""'"bank\u002esecret_grade"'""", "'\"bank' || '.x\"'"):
        assert failure(ana, f"SELECT typeof(from_json('1', {structure}))").sqlstate == "42501"
    assert column(ana, """SELECT from_json('{"a.b": 1}', '{"a.b": "DECIMAL(3, 1)"}')""") == [{"a.b": 1.0}]


def test_that_of_a_readable_column_can_be_named(ana):
    assert column(ana, "SELECT id FROM client WHERE standing = 'poor'::standing") == [2]
