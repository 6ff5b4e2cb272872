"""The Python API, on each kind of column."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from govern.arrow import GovernError, Refused, open_vault
from tests.protection.estate import guests

NAN = float("nan")
TEXTS = {
    "list": list,
    "arrow": pa.array,
    "chunked": lambda values: pa.chunked_array([values[:1], [], values[1:]], pa.large_string()),
    "numpy": lambda values: np.array(values, object),
    "pandas": pd.Series,
    "pandas-object": lambda values: pd.Series([NAN if value is None else value for value in values], dtype=object),
    "pandas-category": lambda values: pd.Series(values, dtype="category", index=[9, 8, 7]),
    "pandas-list": lambda values: pd.Series(values).tolist(),
    "polars": pl.Series,
    "polars-category": lambda values: pl.Series(values, dtype=pl.Categorical),
}
IDS = {
    "list": lambda number: [number, None],
    "text": lambda number: [str(number), " "],
    "list-nan": lambda number: [float(number), NAN],
    "numpy-nan": lambda number: np.array([number, NAN]),
    "pandas-float": lambda number: pd.Series([number, None]),
    "pandas-nullable": lambda number: pd.Series([number, None], dtype="Int64"),
    "polars": lambda number: pl.Series([number, None]),
    "polars-nan": lambda number: pl.Series([float(number), NAN]),
}


@pytest.fixture(scope="module")
def vault(estate):
    with open_vault(estate.folder, "fay") as vault:
        yield vault


@pytest.mark.parametrize("column", TEXTS.values(), ids=TEXTS)
def test_tokens_are_those_of_the_tables(estate, vault, column):
    stored = estate.rows(
        "ana", "files", "SELECT email FROM cold.people WHERE customer_id IN (1, 3, 4) ORDER BY customer_id"
    )
    values, tokens = ["eva@example.com", "jörg@example.com", None], [token for (token,) in stored]
    assert vault.tokenize(column(values), "pii.email") == pa.array(tokens)
    revealed = vault.detokenize(column(tokens), "pii.email")
    assert (revealed.values.to_pylist(), revealed.statuses) == (values, ["ok"] * 3)


@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
def test_an_id_names_one_subject_whatever_its_type(vault, ids):
    number = guests(1)["customer_id"][0].as_py()
    with pytest.raises(GovernError, match="at index 1: the value has no subject"):
        vault.encrypt(["Ann", "Bob"], "pii.name", {"id.customer": ids(number)})
    sealed = vault.encrypt(["Ann", None], "pii.name", {"id.customer": ids(number)})
    assert vault.decrypt(sealed, "pii.name").values.to_pylist() == ["Ann", None]
    assert vault.shred([number, number + 1], "id.customer") == [True, False]
    assert vault.decrypt(sealed, "pii.name").statuses == ["shredded", "ok"]


@pytest.mark.parametrize(
    "values",
    [
        pa.array([date(1980, 2, 29), None]),
        pa.array([Decimal("1.50"), None]),
        pd.Series(pd.to_datetime(["2030-01-31 09:30:00.000000001", None], utc=True)),
        pd.Series([7, None], dtype="Int16"),
        pl.Series([True, None]),
    ],
    ids=lambda values: str(pa.array(values).type),
)
def test_types_come_back(vault, values):
    sealed = vault.encrypt(values, "pii.birth", {"id.customer": [801, 802]})
    assert vault.decrypt(sealed, "pii.birth").values == pa.array(values)


def test_the_answers_go_into_frames(vault):
    values = ["eva@example.com", None]
    polars, pandas = pl.DataFrame({"email": values}), pd.DataFrame({"email": values}, index=[5, 3])
    polars = polars.with_columns(token=pl.Series(vault.tokenize(polars["email"], "pii.email")))
    pandas["token"] = pd.arrays.ArrowExtensionArray(vault.tokenize(pandas["email"], "pii.email"))
    for frame in (polars, pandas):
        assert vault.detokenize(frame["token"], "pii.email").values.to_pylist() == values


def test_no_rows(vault):
    assert vault.tokenize([], "pii.email") == vault.encrypt([], "pii.name", {}) == pa.array([], pa.string())
    assert (vault.detokenize([], "pii.email").statuses, vault.shred([], "id.customer")) == ([], [])


def test_a_long_column_keeps_its_order_and_its_indexes(vault):
    values, ids = [f"name {at % 7}" for at in range(20_003)], [810 + at % 2 for at in range(20_003)]
    tokens = vault.tokenize(values, "pii.name", {"id.customer": ids})
    assert vault.detokenize(tokens, "pii.name").values.to_pylist() == values
    with pytest.raises(GovernError, match="at index 20002: "):
        vault.encrypt(values, "pii.name", {"id.customer": [*ids[:-1], None]})


@pytest.mark.parametrize(
    ("values", "subjects", "message"),
    [
        ("hunter2", None, "not a single one"),
        (None, None, "column"),
        (7, None, "column"),
        (["hunter2", 1], None, "one type"),
        (pd.Series(["hunter2", 1]), None, "one type"),
        (["hunter2\ud800"], None, "one type"),
        ([2**64], None, "one type"),
        ([["hunter2"]], None, "cannot be protected"),
        (pl.DataFrame({"a": ["hunter2"]}), None, "cannot be protected"),
        (["hunter2"], {"id.customer": [1, 2]}, "differ in number"),
        (["hunter2"], {"hunter2": [1]}, "these tags only"),
        (["hunter2"], {"id.customer": [1], "id.employee": [1]}, "one subject's key"),
    ],
)
def test_unfit_input_is_not_quoted(vault, values, subjects, message):
    with pytest.raises(GovernError, match=message) as caught:
        vault.tokenize(values, "pii.name", subjects)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("user", "purpose", "tag"),
    [("ana", None, "pii.email"), ("fay", None, "secret"), ("fay", "review", "pii.email"), ("zoe", None, "pii.email")],
)
def test_the_policies_refuse(estate, user, purpose, tag):
    since = estate.mark()
    with open_vault(estate.folder, user, purpose) as vault:
        for call in (vault.tokenize, vault.detokenize, lambda *given: vault.encrypt(*given, {"id.customer": [1]})):
            with pytest.raises(Refused):
                call(["x"], tag)
    assert [record["outcome"] for record in estate.records("--since", since)] == ["refused"] * 3


def test_leaving_the_block_waits_for_the_records(estate):
    since = estate.mark()
    with open_vault(str(estate.folder), "ida", "review") as vault:
        vault.tokenize(["eva@example.com", None], "pii.email")
    [record] = estate.records("--since", since)
    assert (record["user"], record["purpose"], record["shape"], record["rows"]) == ("ida", "review", "TOKENIZE", 2)
