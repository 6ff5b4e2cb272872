"""Generated queries under generated policies give what they give on the twin. A round is one policy."""

from random import Random

import pytest

from tests.twin.engines import ENGINES
from tests.twin.random_policies import USERS, random_policy
from tests.twin.random_queries import Queries
from tests.twin.rounds import seeds
from tests.twin.shop import PORTABLE, ROSTER

QUERIES_PER_CALLER = 25
TABLES = [*PORTABLE, ROSTER]


@pytest.mark.parametrize("seed", seeds(4))
@pytest.mark.parametrize("engine", ENGINES)
def test_answers_as_the_twin_does(serve, engine, seed):
    random = Random(seed)
    policy = random_policy(random)
    estate = serve(engine, TABLES, {}, policy)
    estate.enforce(policy)
    faults, with_rows = [], 0
    for user in USERS:
        queries = Queries(random, estate.visible[user], estate.original.dialect)
        for _ in range(QUERIES_PER_CALLER):
            sql = queries.statement()
            twin, fault = estate.compare(user, sql)
            with_rows += bool(twin.rows)
            if fault:
                faults.append(f"{sql}\n  as {user}: {fault}")
    if faults:
        policy_file = estate.project.folder / "policies" / "policy.yaml"
        kept = policy_file.parent.parent / f"seed-{seed}.yaml"
        kept.write_bytes(policy_file.read_bytes())
        pytest.fail("\n".join([f"TWIN_SEED={seed} TWIN_ROUNDS=1, under {kept}", *faults]), pytrace=False)
    assert with_rows >= QUERIES_PER_CALLER // 2, "too few of the queries give rows for agreement to mean much"
