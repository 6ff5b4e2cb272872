"""Generates queries that are valid on both engines, over the tables that a caller's twin has.

Their answers do not depend on the plan: limits and row numbers follow a total order, and nothing can fail on a visible
row. Some casts and sums fail on hidden rows, though, so a missing fence shows as an error.
"""

from dataclasses import dataclass, replace
from itertools import count

from tests.twin.engines import literal, quoted

_KINDS = {
    "integer": "int",
    "smallint": "int",
    "bigint": "int",
    "numeric": "number",
    "float8": "number",
    "text": "text",
    "varchar": "text",
    "date": "date",
    "timestamp": "date",
    "boolean": "bool",
}
_CONSTANTS = {
    "int": ["0", "1", "2", "3", "4", "7", "12", "30"],
    "number": ["0.5", "20", "99.25", "1000", "3000.00"],
    "text": [*map(literal, ["north", "west", "süd", "***", "a***@example.com", "7", "", "D'Arcy", "legal"])],
    "date": ["DATE '1980-01-01'", "DATE '2023-01-01'", "TIMESTAMP '2023-08-01 12:00'", "CAST('2024-05-01' AS date)"],
    "bool": ["true", "false"],
}
# In these, {0} is a column, and each other field is a value of that kind.
_FORMS = {
    "int": [("int", "{0} + {int}"), ("int", "{0} % 3"), ("int", "abs({0})"), ("text", "length({0})")],
    "number": [("number", "{0} * 2"), ("number", "floor({0})"), ("number", "coalesce({0}, 0)")],
    "text": [
        ("text", "upper({0})"),
        ("text", "left({0}, 2)"),
        ("text", "substring({0} FROM 2 FOR 3)"),
        ("text", "({0} || {text})"),
        ("text", "coalesce({0}, {text})"),
        ("int", "CAST({0} AS text)"),
    ],
    "date": [("date", "CAST({0} AS date)"), ("date", "{0} + INTERVAL '40 days'")],
    "bool": [("bool", "(NOT {0})"), ("text", "({0} IS NULL)")],
}
_AGGREGATES = {"int": ["min", "max", "count"], "number": ["sum", "max"], "text": ["min", "max"], "date": ["min"]}
_JOINS = ["JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
_SET_OPERATIONS = ["UNION", "UNION ALL", "INTERSECT", "EXCEPT", "EXCEPT ALL"]


@dataclass(frozen=True)
class Value:
    sql: str
    kind: str
    digits: bool = False  # text that casts to an integer in every visible row
    positive: bool = False  # an integer that is above zero in every visible row


class Queries:
    def __init__(self, random, tables, dialect):
        self._random, self._dialect = random, dialect
        self._tables = {table.name: list(self._columns(table)) for table in tables}

    def statement(self):
        self._aliases = count(1)
        return self._query(self._tables, 2)[0]

    def _columns(self, table):
        for name in table.columns:
            if kind := _KINDS.get(table.type_of(name, self._dialect).partition("(")[0]):
                cells = [row[name] for row in table.rows if row[name] is not None]
                digits = kind == "text" and all(cell.isdigit() and len(cell) < 6 for cell in cells)
                yield Value(quoted(name), kind, digits, name == "qty" and all(cell > 0 for cell in cells))

    def _chance(self, probability):
        return self._random.random() < probability

    def _pick(self, values, kind=None):
        fitting = [value for value in values if kind in (None, value.kind)]
        return self._random.choice(fitting) if fitting else None

    def _query(self, tables, depth):
        """Its SQL and its columns."""
        if depth and self._chance(0.2):
            body, columns = self._query(tables, depth - 1)
            name = self._random.choice(["c", "person", "orders", "roster"])
            rest, result = self._select(tables | {name: columns}, depth - 1, first=name)
            hint = self._random.choice(["", "", "MATERIALIZED ", "NOT MATERIALIZED "])
            return f"WITH {name} AS {hint}({body}) {rest}", result
        sql, columns = self._select(tables, depth)
        if depth and self._chance(0.15):
            other, others = self._select(tables, depth - 1, kinds=[column.kind for column in columns])
            columns = [Value(a.sql, a.kind, a.digits and b.digits) for a, b in zip(columns, others, strict=True)]
            sql = f"{sql} {self._random.choice(_SET_OPERATIONS)} {other}"
        if self._chance(0.2):
            keys = (f"{at}{self._random.choice(['', ' DESC'])}" for at in range(1, len(columns) + 1))
            sql += f" ORDER BY {', '.join(keys)} LIMIT {self._random.randrange(1, 20)}"
        return sql, columns

    def _select(self, tables, depth, *, first=None, kinds=None):
        sources, scope = self._from(tables, depth, first)
        conditions = [self._condition(tables, scope, depth) for _ in range(self._random.choice([0, 1, 1, 2]))]
        rest = f"FROM {sources}" + (f" WHERE {' AND '.join(conditions)}" if conditions else "")
        if not kinds and self._chance(0.25):
            values, grouping = self._grouped(scope)
            rest += grouping
        else:
            kinds = kinds or [self._pick(scope).kind for _ in range(self._random.randint(1, 4))]
            values = [self._item(tables, scope, kind, depth) for kind in kinds]
        # Names of real columns, so that a condition which is moved by name lands on the wrong one.
        names = self._random.sample(["id", "region", "email", "note", "qty", "x"], len(values))
        items = ", ".join(f"{value.sql} AS {name}" for value, name in zip(values, names, strict=True))
        columns = [Value(name, value.kind, value.digits) for value, name in zip(values, names, strict=True)]
        return f"SELECT {'DISTINCT ' if self._chance(0.1) else ''}{items} {rest}", columns

    def _source(self, tables, depth, name=None):
        alias = f"t{next(self._aliases)}"
        if not name and depth and self._chance(0.3):
            body, columns = self._query(tables, depth - 1)
            name = f"({body})"
        else:
            name = name or self._random.choice(list(tables))
            columns = tables[name]
        return f"{name} {alias}", [replace(each, sql=f"{alias}.{each.sql}") for each in columns]

    def _from(self, tables, depth, first):
        sql, scope = self._source(tables, depth, first)
        for _ in range(self._random.choice([0, 0, 1, 1, 2] if depth else [0, 0, 1])):
            source, columns = self._source(tables, depth)
            if link := self._link(scope, columns):
                join, scope = self._random.choice(_JOINS), scope + columns
                extra = f" AND {self._condition(tables, scope, 0)}" if join != "FULL JOIN" and self._chance(0.3) else ""
                sql += f" {join} {source} ON {link}{extra}"
        return sql, scope

    def _link(self, left, right):
        kind = self._random.choice(["int", "int", "int", "text"])
        ours, theirs = self._column(left, kind), self._column(right, kind)
        return ours and theirs and f"{ours.sql} = {theirs.sql}"

    def _column(self, scope, kind):
        castable = [value for value in scope if value.digits]
        if kind == "int" and castable and self._chance(0.3):
            return Value(f"CAST({self._pick(castable).sql} AS integer)", "int")
        positive = [value for value in scope if value.positive]
        if kind == "int" and positive and self._chance(0.3):
            return Value(f"((2147483647 + (1 - {self._pick(positive).sql})) % 9)", "int")
        return self._pick(scope, kind)

    def _constant(self, kind):
        return self._random.choice(_CONSTANTS[kind])

    def _value(self, scope, kind):
        takes, form = self._random.choice(_FORMS[kind])
        if self._chance(0.25) and (column := self._column(scope, takes)):
            return Value(form.format(column.sql, int=self._constant("int"), text=self._constant("text")), kind)
        return self._column(scope, kind) or Value(self._constant(kind), kind)

    def _item(self, tables, scope, kind, depth):
        value = self._value(scope, kind)
        if self._chance(0.08):
            return Value(f"CASE WHEN {self._condition(tables, scope, 0)} THEN {value.sql} END", kind)
        if kind == "int" and self._chance(0.15):
            window = f"PARTITION BY {self._pick(scope).sql} ORDER BY {self._pick(scope).sql}"
            return Value(f"{self._random.choice(['rank()', 'dense_rank()', 'count(*)'])} OVER ({window})", kind)
        if kind == "int" and depth and self._chance(0.1):
            return Value(f"(SELECT count(*) {self._correlated(tables, scope, depth)[0]})", kind)
        return value

    def _grouped(self, scope):
        keys = self._random.sample(scope, min(len(scope), self._random.randint(0, 2)))
        values = [*keys, Value("count(*)", "int")]
        kind = self._random.choice(list(_AGGREGATES))
        if column := self._column(scope, kind):
            values.append(Value(f"{self._random.choice(_AGGREGATES[kind])}({column.sql})", kind))
        if not keys:
            return values, ""
        grouping = self._random.choice(["{}", "{}", "ROLLUP ({})"]).format(", ".join(key.sql for key in keys))
        having = self._random.choice(["", "", " HAVING count(*) > 1", f" HAVING {self._comparison(keys)}"])
        return values, f" GROUP BY {grouping}{having}"

    def _correlated(self, tables, scope, depth):
        source, columns = self._source(tables, depth - 1)
        conditions = [self._link(columns, scope), self._condition(tables, columns + scope, 0)]
        return f"FROM {source} WHERE {' AND '.join(filter(None, conditions))}", columns

    def _condition(self, tables, scope, depth):
        if depth and self._chance(0.2):
            negation = self._random.choice(["", "", "NOT "])
            if self._chance(0.5):
                return f"{negation}EXISTS (SELECT 1 {self._correlated(tables, scope, depth)[0]})"
            kind = self._random.choice(["int", "text"])
            inner, _ = self._select(tables, depth - 1, kinds=[kind])
            return f"{self._value(scope, kind).sql} {negation}IN ({inner})"
        if self._chance(0.2):
            form = self._random.choice(["({} OR {})", "NOT ({} AND {})", "({} OR {}) IS NOT TRUE"])
            return form.format(self._comparison(scope), self._comparison(scope))
        return self._comparison(scope)

    def _comparison(self, scope):
        kind = self._pick(scope).kind if self._chance(0.7) else "int"
        left, low, high = self._value(scope, kind).sql, self._constant(kind), self._constant(kind)
        operator = self._random.choice(["=", "<>", "<>", "<", "<=", ">", ">=", ">="])
        tests = [
            f"{left} {operator} {low}",
            f"{left} {operator} {low}",
            f"{low} {operator} {left}",
            f"{left} {operator} {self._value(scope, kind).sql}",
            f"{left} {self._random.choice(['IN', 'NOT IN'])} ({low}, {high})",
            f"{left} {self._random.choice(['BETWEEN', 'NOT BETWEEN'])} {low} AND {high}",
            f"{left} {self._random.choice(['IS NULL', 'IS NOT NULL', 'IS NOT NULL'])}",
            f"{left} IS DISTINCT FROM {low}",
        ]
        if kind == "text":
            tests.append(f"{left} LIKE {literal(self._random.choice(['%a%', '***%', '%canary%', '_']))}")
        return self._random.choice(tests)
