"""Follows each column of a bound query back to the columns that it is computed from.

Where it is unsure, it names too many: a missing origin would be a copy without its tags.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from proxy.catalog import TableName
from proxy.changes import Flow
from proxy.sql.dialects import Dialect, lower
from proxy.sql.grammar.nodes import Call, Compound, Joined, Phrase, Query, Source, Symbol, is_words, unwrapped
from proxy.sql.relations import expands, implicit_name
from proxy.sql.scope import Scan
from proxy.sql.writes.traces import GIVEN, NOTHING, Shape, Trace, Traces, as_flow, joined, stacked, starred, union

_COUNTS = frozenset(
    {"count", "count_star", "count_if", "countif", "approx_count_distinct", "regr_count"}
    | {"row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile"}
)


@dataclass
class Frame:
    """The names that one SELECT's expressions can use."""

    parent: Frame | None = None
    relations: list[tuple[str | None, Shape]] = field(default_factory=list)
    star: Shape = field(default_factory=Shape)
    aliases: dict[str, Traces] = field(default_factory=dict)
    # The tables that each relation and subquery reads itself. What it takes from a row outside it is that row's.
    reads: dict[int, set[TableName]] = field(default_factory=dict)
    givers: dict[TableName, set[int]] = field(default_factory=dict)  # the relations that gave values of each table

    def outwards(self) -> Iterator[Frame]:
        yield self
        if self.parent:
            yield from self.parent.outwards()

    def note(self, giver: object, traces: Traces) -> Traces:
        for table in _tables(traces) & self.reads.get(id(giver), set()):
            self.givers.setdefault(table, set()).add(id(giver))
        return traces


class Tracer:
    def __init__(self, scans: Iterable[Scan], dialect: Dialect) -> None:
        self.blended: set[TableName] = set()
        self._scans, self._dialect = {scan.name: scan for scan in scans}, dialect
        self._ctes: dict[str, Shape] = {}

    def query(self, query: Query, outer: Frame | None = None) -> Shape:
        self.define(query.args.get("with_"), outer)
        return self._body(query.this, outer)

    def define(self, with_: exp.With | None, outer: Frame | None) -> None:
        ctes = with_.expressions if with_ else []
        recurses = with_ and with_.args.get("recursive")
        while True:  # a recursive query is traced until nothing more reaches its columns
            before = [self._ctes.get(cte.alias) for cte in ctes]
            for cte in ctes:
                shape = self._renamed(self.query(cte.this.this, outer), cte.args["alias"])
                if recurses and cte.find(Compound):
                    shape = stacked([shape, self._ctes.get(cte.alias, shape)], by_name=False).transformed()
                self._ctes[cte.alias] = shape.opened() if cte.args["suffix"] else shape
            if not recurses or before == [self._ctes[cte.alias] for cte in ctes]:
                return

    def frame(self, sources: exp.From | None, outer: Frame | None) -> Frame:
        frame = Frame(outer)
        for source in sources.expressions if sources else ():
            frame.star = joined(frame.star, self._joined(source, frame), (), self._dialect)
        return frame

    def scan(self, scan: Scan) -> Shape:
        beneath = self.query(scan.definition) if scan.definition else Shape(is_complete=False)
        names = [self._dialect.key(column.name) for column in scan.table.columns]
        columns = [
            (name, frozenset({Trace(scan, column.name), *(each._replace(through=scan.table.name) for each in below)}))
            for name, column, below in zip(names, scan.table.columns, beneath.spread(names), strict=True)
            if column.name in scan.masks
        ]
        return Shape(tuple(columns))

    def value(self, node: exp.Expr, frame: Frame) -> Traces:
        node = unwrapped(node)
        if isinstance(node, exp.Column):
            return self._column(node, frame)
        if isinstance(node, exp.Null) or is_words(node, "DEFAULT"):
            return NOTHING
        if isinstance(node, exp.Cast) and isinstance(node.this, exp.Null):
            return NOTHING
        return as_flow(union(self._inputs(node, frame)), Flow.TRANSFORMED) | {GIVEN}

    def _inputs(self, root: exp.Expr, frame: Frame) -> Iterator[Traces]:
        pending = [root]
        while pending:
            node = pending.pop()
            if isinstance(node, exp.Column):
                yield self._column(node, frame)
            elif isinstance(node, exp.Star):
                yield frame.star.everything
            elif isinstance(node, Symbol) and "#" in node.name and self._dialect.is_duckdb:  # a column by position
                yield union(each.star.everything for each in frame.outwards())
            elif isinstance(node, exp.Subquery):
                result = self.query(node.this, frame).everything
                is_test = isinstance(node.parent, Phrase) and is_words(node.parent.expressions[0], "EXISTS")
                frame.reads[id(node)] = self._read_in(node)
                yield frame.note(node, as_flow(result, Flow.COUNTED) if is_test else result)
            elif isinstance(node, Call):
                yield self._call(node, frame)
            else:
                pending += node.iter_expressions()

    def _call(self, call: Call, frame: Frame) -> Traces:
        function = lower(call.name)
        if function in _COUNTS and call.meta.get("standard"):
            scans = {trace.scan for each in frame.outwards() for trace in each.star.everything if trace.scan}
            named = [each for each in call.expressions if not isinstance(each, exp.Star)]
            counted = union(traces for each in named for traces in self._inputs(each, frame))
            return as_flow(counted or frozenset(Trace(scan, "*") for scan in scans), Flow.COUNTED)
        ordered = [each for each in call.args.get("suffix") or () if is_words(each.expressions[0], "WITHIN GROUP")]
        traces = union(traces for each in [*call.expressions, *ordered] for traces in self._inputs(each, frame))
        if function == "columns" and self._dialect.is_duckdb:
            traces |= frame.star.everything
        if call.args.get("over"):
            self.blended |= _tables(traces)
        return as_flow(traces, Flow.AGGREGATED) if call.meta.get("aggregate") else traces

    def _column(self, column: exp.Column, frame: Frame) -> Traces:
        names = [self._dialect.key(part.name) for part in column.parts]
        if len(names) == 1:
            return self._unqualified(names[0], frame)
        possible = NOTHING
        if column.meta.get("may_be_field"):
            possible = as_flow(self._unqualified(names[0], frame), Flow.TRANSFORMED)
        for at in range(len(names) - 1):  # what follows a table's column is a field of it
            for owner, shape in _called(names[at], frame):
                if column.is_star and at == len(names) - 2:
                    return owner.note(shape, as_flow(shape.everything, Flow.TRANSFORMED))
                if (traces := shape.named(names[at + 1])) is not None:
                    traces |= possible | shape.unnamed
                    return owner.note(shape, traces if at == len(names) - 2 else as_flow(traces, Flow.TRANSFORMED))
                possible |= owner.note(shape, shape.everything)  # DuckDB goes on to look further out
        if names[0] == "alias":  # DuckDB's name for the select list
            possible = possible.union(*(each.aliases.get(names[1], NOTHING) for each in frame.outwards()))
        return as_flow(possible | self._unqualified(names[0], frame), Flow.TRANSFORMED)

    def _unqualified(self, name: str, frame: Frame) -> Traces:
        possible = NOTHING
        for owner in frame.outwards():
            holders = [shape for _, shape in owner.relations if shape.named(name) is not None]
            if holders:
                merged = owner.star.named(name)
                traces = union(shape.named(name) or NOTHING for shape in holders) if merged is None else merged
                return possible | owner.note(holders[0], traces)
            possible |= owner.aliases.get(name, NOTHING).union(*(shape.unnamed for _, shape in owner.relations))
            if name in owner.aliases:
                return possible
        rows = union(shape.everything for _, shape in _called(name, frame))
        return possible | as_flow(rows, Flow.TRANSFORMED) or frozenset({GIVEN})

    def _body(self, body: exp.Expr, outer: Frame | None) -> Shape:
        if isinstance(body, exp.Select):
            return self._select(body, outer)
        if isinstance(body, exp.Subquery):
            return self.query(body.this, outer)
        if isinstance(body, Compound):
            by_name = any("BY NAME" in operation.name for operation in body.expressions[1::2])
            return stacked([self._body(term, outer) for term in body.expressions[::2]], by_name=by_name)
        if isinstance(body, exp.Values):
            first, prefix = (0, "col") if self._dialect.is_duckdb else (1, "column")
            rows = (enumerate(row.expressions, first) for row in body.expressions)
            frame = Frame(outer)
            shapes = [Shape(tuple((f"{prefix}{at}", self.value(each, frame)) for at, each in row)) for row in rows]
            result = stacked(shapes, by_name=False)
            may_spread = self._dialect.is_trino and any(len(shape.columns) == 1 for shape in shapes)  # a lone row does
            return Shape(rest=result.everything, is_complete=False) if may_spread else result
        frame = Frame(outer)
        source = self.query(body.this, outer) if isinstance(body.this, Query) else self._joined(body.this, frame)
        return self._reshaped(source, body.args.get("suffix"), frame)

    def _select(self, select: exp.Select, outer: Frame | None) -> Shape:
        frame, result = self.frame(select.args.get("from_"), outer), Shape()
        for item in select.expressions:
            part = self._item(item, frame)
            result = joined(result, part, (), self._dialect)
            if isinstance(item, exp.Alias) and self._dialect.is_duckdb:
                frame.aliases[self._dialect.key(item.alias)] = part.everything
        self.blended |= {table for table, givers in frame.givers.items() if len(givers) > 1}
        return result

    def _item(self, item: exp.Expr, frame: Frame) -> Shape:
        star, *changes = item.expressions if isinstance(item, Phrase) else [item]
        is_star = isinstance(star, exp.Star | exp.Column) and star.is_star
        if is_star and all(isinstance(each, Phrase) for each in changes):
            table = star.text("table") and self._dialect.key(star.text("table"))
            sources = list(_called(table, frame))[:1] if table else [(frame, shape) for _, shape in frame.relations]
            if sources:
                for owner, shape in sources:
                    owner.note(shape, shape.everything)
                whole = sources[0][1] if table else frame.star
                return starred(whole, changes, lambda value: self.value(value, frame), self._dialect)
        value = item.unalias()
        traces = self.value(value, frame)
        if expands(value, self._dialect):
            return Shape(rest=as_flow(traces, Flow.TRANSFORMED), is_complete=False)
        is_aliased = isinstance(item, exp.Alias)
        name = self._dialect.key(item.alias) if is_aliased else implicit_name(unwrapped(value), self._dialect)
        return Shape(((name, traces),))

    def _joined(self, node: Source | Joined, frame: Frame) -> Shape:
        if isinstance(node, Source):
            return self._source(node, frame)
        first, result = len(frame.relations), self._joined(node.this, frame)
        for join in node.args.get("joins") or ():
            middle = len(frame.relations)
            right, kind = self._joined(join.this, frame), join.text("kind").split()
            shared = [self._dialect.key(column.name) for column in join.args.get("using") or ()]
            if "NATURAL" in kind:
                shared = [name for name, _ in result.columns if name and right.named(name) is not None]
            if {"SEMI", "ANTI"}.isdisjoint(kind):
                result = joined(result, right, shared, self._dialect)
                if shared and self._dialect.is_trino:
                    frame.relations[first:] = [
                        (it, _without(shape, shared, frame)) for it, shape in frame.relations[first:]
                    ]
            elif "RIGHT" in kind:
                result = right
                del frame.relations[first:middle]
            else:
                del frame.relations[middle:]
            if join.args.get("alias"):
                frame.relations.append((self._dialect.key(join.text("alias")), result))
                frame.reads[id(result)] = self._read_in(node)
        return result

    def _source(self, source: Source, frame: Frame) -> Shape:
        this, alias = source.this, source.args.get("alias")
        name = self._dialect.key(alias.name) if alias and alias.this else None
        if isinstance(this, exp.Table):
            scan = self._scans.get(this.name)
            shape = self.scan(scan) if scan else self._ctes.get(this.name, Shape(is_complete=False))
        elif isinstance(this, exp.Subquery):
            shape = self.query(
                this.this, frame if source.args.get("lateral") or self._dialect.is_duckdb else frame.parent
            )
        elif isinstance(this, exp.Paren):
            first, shape = len(frame.relations), self._joined(this.this, frame)
            if alias:  # it hides the names inside
                del frame.relations[first:]
        else:
            call = this.find(Call)
            name = name or (call and self._dialect.key(call.name))
            shape = Shape(rest=self.value(this, frame), is_complete=False)
        shape = self._renamed(shape, alias)
        for pivot in source.args.get("pivots") or ():
            shape, last = self._reshaped(shape, pivot, frame), pivot.expressions[-1]
            name = self._dialect.key(last.name) if isinstance(last, exp.TableAlias) else name
        frame.relations.append((name, shape))
        frame.reads[id(shape)] = self._read_in(source)
        return shape

    def _read_in(self, node: exp.Expr) -> set[TableName]:
        read: set[TableName] = set()
        for table in node.find_all(exp.Table):
            if scan := self._scans.get(table.name):
                read |= {scan.table.name, *(self._read_in(scan.definition) if scan.definition else ())}
            elif cte := self._ctes.get(table.name):
                read |= _tables(cte.everything)
        return read

    def _reshaped(self, shape: Shape, clause: exp.Expr | None, frame: Frame) -> Shape:
        """After a pivot or a summary, any column may hold any value."""
        subqueries = clause.find_all(exp.Subquery) if clause else ()
        traces = shape.everything.union(*(self.value(each, frame) for each in subqueries))
        return Shape(rest=as_flow(traces, Flow.AGGREGATED), is_complete=False)

    def _renamed(self, shape: Shape, alias: exp.Expr | None) -> Shape:
        listed: Sequence[exp.Expr] = (alias and alias.args.get("columns")) or ()
        return shape.renamed([self._dialect.key((each.expressions or [each])[0].name) for each in listed])


def _without(shape: Shape, merged: Sequence[str], frame: Frame) -> Shape:
    """On Trino, a column in USING is no longer its table's."""
    rest = replace(shape, columns=tuple(column for column in shape.columns if column[0] not in merged))
    frame.reads[id(rest)] = frame.reads.get(id(shape), set())
    return rest


def _tables(traces: Traces) -> set[TableName]:
    return {trace.scan.table.name for trace in traces if trace.scan}


def _called(alias: str, frame: Frame) -> Iterator[tuple[Frame, Shape]]:
    names = (alias, None) if alias.startswith("unnamed_") else (alias,)  # as DuckDB calls what has no alias
    return ((owner, shape) for owner in frame.outwards() for name, shape in owner.relations if name in names)
