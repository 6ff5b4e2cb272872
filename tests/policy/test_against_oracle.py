"""Random policies: `decide` agrees with a naive reading of the manual that shares no code with it."""

import json
import random
from fnmatch import fnmatchcase

import pytest

from govern.policy import parse_policies
from tests.policy.examples import TODAY, ask, masks, table

TAGS = ["a", "a.x", "a.x.deep", "a.y", "ab", "b", "b.x"]
GROUPS = ["g0", "g1", "g2", "g3"]
USERS = ["g0", "u1", "u2"]
COLUMNS = ["c1", "c2", "d1"]
MASKS = ["clear", "clear", "redact", "hash", "year", "nullify", "deny"]


def random_policy(rng):
    def some(items, most, least=0):
        return rng.sample(items, rng.randint(least, min(most, len(items))))

    def case(**outcome):
        choices = {"groups": GROUPS, "user": USERS, "purpose": ["p", "q"], "level": [1, 2, 3]}
        who = {key: some(choices[key], 3, 1) for key in some(list(choices), 2, 1)}
        until = {"until": f"2030-06-{rng.randint(14, 16)}"} if rng.random() < 0.3 else {}
        return {"for": who, **until, **outcome}

    def grant():
        return case(**{rng.choice(["allow"] * 5 + ["deny"]): some(["select", "insert"], 2, 1)})

    def mask():
        return {"mask": rng.choice(MASKS), "except": [case(mask=rng.choice(MASKS)) for _ in range(rng.randint(0, 2))]}

    def row_filter(tag):
        exceptions = [case(), case(where=f"other = '{tag}'")]
        return {"where": rng.choice([f":column = '{tag}'", f"x = '{tag}'"]), "except": some(exceptions, 2)}

    def entry():
        return {"tags": some(TAGS, 2), "columns": {name: some(TAGS, 2) for name in some([*COLUMNS, "*", "c*"], 3)}}

    return {
        "tags": dict.fromkeys(TAGS, ""),
        "groups": {group: some(GROUPS[position + 1 :], 2) for position, group in enumerate(GROUPS)},
        "users": {user: {"groups": some(GROUPS, 2), "purposes": ["p"], "level": some([1, 2], 2)} for user in USERS},
        "tables": {name: entry() for name in some(["shop.main.t1", "shop.main.t2", "*.*.t*", "*.main.*1"], 4, 2)},
        "grants": {tag: [grant(), grant()] for tag in some(TAGS, 6, 3)},
        "masks": {tag: mask() for tag in some([*TAGS, "unclassified"], 5)},
        "filters": {tag: row_filter(tag) for tag in some(TAGS, 2)},
    }


def under(tag, above):
    return f"{tag}.".startswith(f"{above}.")


class Oracle:
    def __init__(self, policy, user, purpose):
        self.policy = policy
        groups = list(policy["users"][user]["groups"])
        for group in groups:
            groups += policy["groups"][group]
        self.facts = {"groups": groups, "user": [user], "purpose": [purpose], "level": policy["users"][user]["level"]}

    def holds(self, case):
        in_time = case.get("until", "9999") >= str(TODAY)
        return in_time and all(set(wanted) & set(self.facts[key]) for key, wanted in case["for"].items())

    def chosen(self, rule):
        return next(filter(self.holds, rule["except"]), rule)

    def answer(self, name):
        entries = [entry for key, entry in self.policy["tables"].items() if fnmatchcase(f"shop.main.{name}", key)]
        table_tags = [tag for entry in entries for tag in entry["tags"]]
        columns = {column: self.column_tags(entries, column) for column in COLUMNS}
        grants = [
            grant
            for above, grants in self.policy["grants"].items()
            for grant in grants
            if any(under(tag, above) for tag in table_tags) and self.holds(grant)
        ]
        effects = {effect for grant in grants for effect in ("allow", "deny") if "select" in grant.get(effect, [])}
        filters = self.filters(table_tags, columns)
        if effects != {"allow"} or filters is None:
            return None
        return {column: self.mask(tags, table_tags) for column, tags in columns.items()}, filters

    def column_tags(self, entries, column):
        listed = [pair for entry in entries for pair in entry["columns"].items()]
        found = [tags for key, tags in listed if key != "*" and fnmatchcase(column, key)]
        found = found or [tags for key, tags in listed if key == "*"] or [["unclassified"]]
        return [tag for tags in found for tag in tags]

    def mask(self, own, of_table):
        kept = [tag for tag in own if not any(other != tag and under(other, tag) for other in own)]
        kept += [tag for tag in of_table if not any(other != tag and under(other, tag) for other in own + of_table)]
        found = set()
        for tag in kept:
            if ruled := [above for above in self.policy["masks"] if under(tag, above)]:
                found.add(self.chosen(self.policy["masks"][max(ruled, key=len)])["mask"])
        found.discard("clear")
        if "deny" in found:
            return "deny"
        return "nullify" if len(found) > 1 or "year" in found else min(found, default="clear")

    def filters(self, table_tags, columns):
        found = set()
        for above, rule in self.policy["filters"].items():
            tagged = [column for column, tags in columns.items() if any(under(tag, above) for tag in tags)]
            where = self.chosen(rule).get("where")
            if where and (tagged or any(under(tag, above) for tag in table_tags)):
                if ":column" in where and not tagged:
                    return None
                found |= {(where, column) for column in (tagged if ":column" in where else [None])}
        return found


@pytest.mark.parametrize("seed", range(4))
def test_decide_agrees_with_the_oracle(seed):
    rng = random.Random(seed)
    allowed = []
    for _ in range(25):
        policy = random_policy(rng)
        policies = parse_policies({"p.yaml": json.dumps(policy)})
        for user, purpose, name in [(u, p, t) for u in USERS for p in (None, "p") for t in ("t1", "t2")]:
            access = ask(policies, table(name, *COLUMNS), user, purpose)
            filters = {(snippet.sql, snippet.column) for snippet in access.filters}
            answer = (masks(access), filters) if access.allowed else None
            assert answer == Oracle(policy, user, purpose).answer(name), (policy, user, purpose, name)
            allowed.append(access.allowed)
    assert 0.2 < sum(allowed) / len(allowed) < 0.8
