"""PostgreSQL has no statistics of the vault's tables, and must still read only the rows that it is asked for."""

import pytest

from tests.vault.core.people import NAME, tokenize
from tests.vault.core.sites import on_postgres, rows_of

COUNT = 3000
ENTRIES_READ = """SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
    WHERE relnamespace = CAST(current_schema AS regnamespace) AND relname <> 'vault_facts'"""


@on_postgres
@pytest.mark.parametrize("is_common", [False, True])
def test_each_question_reads_a_few_entries_of_an_index(vault, is_common):
    tokenize(vault, NAME, ["Eva" if is_common else f"Name {number}" for number in range(COUNT)], list(range(COUNT)))
    key_id, digest, holder, _, token, _ = rows_of(vault.store)["vault_holdings"][-1]
    questions = {"key_ids": holder, "wrapped_keys": key_id, "tokens": digest, "held_tokens": digest + holder}
    questions |= {"sealed_values": token, "keys_of": holder, "held_by": key_id, "destroy": key_id}
    if not is_common:
        questions = {"holders": digest} | questions
    with vault.store.writing() as tables:
        for name, item in questions.items():
            before = tables._connection.exec_driver_sql(ENTRIES_READ).scalar_one()
            assert getattr(tables, name)([item]) not in ([], [None], 0), name
            assert 0 < tables._connection.exec_driver_sql(ENTRIES_READ).scalar_one() - before < 10, name
