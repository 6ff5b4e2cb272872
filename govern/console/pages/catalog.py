"""The catalog: search, a table with its lineage, and coverage."""

from __future__ import annotations

from fastapi import HTTPException, Response

from govern.console.coverage import Natures, coverage
from govern.console.pictures.lineage import DEEPEST, lineage_picture
from govern.console.visit import Page, Visit
from govern.lineage.browsing.finding import Wanted, among
from govern.lineage.facts import FullName
from govern.policy.rules import UNCLASSIFIED, covering
from proxy.engines.duckdb.quoting import identifier

_TABLES, _COLUMNS, _DEPTH, _WORST = 25, 100, 3, 10


def _search(visit: Visit) -> Response:
    census, sources = visit.premises.holdings.census(), list(visit.premises.runtime.config.sources)
    chosen = [each for each in sources if visit.text("source") in ("", each)]
    wanted = Wanted(visit.text("q"), visit.text("tag") or None, visit.text("owner") or None)
    atlas, leaf = census.atlas(), visit.leaf(census.fitting(chosen, wanted), _TABLES)
    return visit.show(
        "catalog.html",
        leaf=leaf,
        tables=list(among(atlas, leaf.items, wanted)),
        is_narrowed=wanted != Wanted() or chosen != sources,
        sources=sources,
        tags=sorted(covering([*atlas.policies.tags, UNCLASSIFIED])),
        owners=sorted({entry.owner for entry in atlas.policies.entries if entry.owner}),
        natures=Natures(atlas.policies),
    )


def _table(visit: Visit) -> Response:
    atlas = visit.premises.holdings.census().atlas()
    name = FullName(*(visit.fields.get(part, "") for part in FullName._fields))
    shapes = [shape for shape in atlas.graph.node(name).shapes if shape.name == name]
    if not (found := next(among(atlas, shapes, Wanted()), None)):
        raise HTTPException(404, "no source has this table; it may have been dropped or renamed")
    table, column = found[1], visit.fields.get("column", "")
    columns = [each["column"] for each in table["columns"]]
    column, depth = column if column in columns else "", min(visit.number("depth", _DEPTH), DEEPEST)
    return visit.show(
        "table.html",
        name=name,
        table=table,
        leaf=visit.leaf(table["columns"], _COLUMNS),
        column=column,
        depth=depth,
        deepest=DEEPEST,
        lineage=lineage_picture(atlas, name, [column] if column else columns, depth),
        natures=Natures(atlas.policies),
        quoted=identifier(*name),
    )


def _coverage(visit: Visit) -> Response:
    census = visit.premises.holdings.census()
    counts, tags = coverage(census, visit.premises.runtime.config.sources), census.policies.tags
    return visit.show("coverage.html", counts=counts, worst=counts.unclassified.most_common(_WORST), tags=tags)


PAGES = [
    Page("/catalog", _search, ("browse",), "CATALOG", menu=("Catalog", "Tables")),
    Page("/catalog/table", _table, ("browse",), "CATALOG"),
    Page("/coverage", _coverage, ("browse",), "COVERAGE", menu=("Catalog", "Coverage")),
]
