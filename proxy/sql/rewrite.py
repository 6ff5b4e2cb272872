"""Turns a statement into a plan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from proxy.catalog import EMBEDDED
from proxy.errors import NOT_SUPPORTED, Refusal
from proxy.sql.context import Context
from proxy.sql.copied_table import copied_table
from proxy.sql.footprint import footprint
from proxy.sql.grammar.cursor import Literals
from proxy.sql.grammar.queries import QueryParser
from proxy.sql.grammar.writer import write
from proxy.sql.guard import Blanks
from proxy.sql.keys import key_literals
from proxy.sql.plan import Plan
from proxy.sql.rewriter import Rewriter
from proxy.sql.statements import COPIED_TABLE, OUTLINED, SHOWN, Statement
from proxy.sql.system.embedding import EmbeddedRewriter, embedded_plan
from proxy.sql.tables import Reading
from proxy.sql.trino.rewriter import rewriter_for
from proxy.sql.trino.showing import shown
from proxy.sql.writes.planning import plan_write


def rewrite(statement: Statement, literals: Sequence[str], declared: Sequence[int], context: Context) -> Plan:
    """A refusal is a plan too, so that it is cached and audited like any other."""
    rewriter = rewriter_for(context, Literals(literals))
    plan = _plan(statement, declared, rewriter)
    if context.dialect.is_trino:
        embedded = EmbeddedRewriter(rewriter)
        if made := embedded_plan(statement, plan, embedded, lambda: _plan(statement, declared, embedded)):
            return replace(made, template=EMBEDDED + made.template, names=None)
    return plan


def _plan(statement: Statement, declared: Sequence[int], rewriter: Rewriter) -> Plan:
    context = rewriter.context
    tokens, refusal, template, writing = statement.tokens, None, "", None
    try:
        if statement.is_write:
            template, writing = plan_write(tokens, declared, rewriter)
            if rewriter.tables.lookups.is_used:  # a view or a default would keep the engine's own function
                raise Refusal(NOT_SUPPORTED, "a write cannot use a function or a cast that looks in the catalog")
        else:
            template = _query(statement, declared, rewriter)
    except Refusal as error:
        refusal = error
    tables = rewriter.tables
    reads_catalog = tables.lookups.is_used or any(map(context.is_system, tables.decisions))
    lookups, reveals = ((), ()) if refusal else (rewriter.lookups, rewriter.reveals)
    plain = all(scan.definition is None for scan in tables.scans)
    return Plan(
        footprint=footprint(
            statement.whole or tokens,
            context,
            tables.decisions,
            tables.scans if refusal is None else (),
            lookups,
            reveals,
        ),
        names=None
        if reads_catalog or tables.needs_all or (refusal and not (context.catalog.is_lake or context.dialect.is_trino))
        else frozenset(tables.names),
        consulted=rewriter.literals.consulted,
        decisions={table.name: access for table, access in tables.decisions.items()},
        refusal=refusal,
        template=template,
        parameters=rewriter.parameters,
        fenced=rewriter.fenced,
        self_checking=plain and context.dialect.is_postgres and not (reads_catalog or refusal or writing),
        fallible_policy=rewriter.fallible_policy,
        secret_names=frozenset(tables.secret_names),
        own_names=tables.own_names,
        scans={scan.name: scan.table.name.name for scan in tables.scans},
        lookups=lookups,
        reveals=reveals,
        reads=() if refusal else tables.reads,
        writing=writing,
        keys=rewriter.keys,
    )


def _query(statement: Statement, declared: Sequence[int], rewriter: Rewriter) -> str:
    if statement.role == COPIED_TABLE:
        query = copied_table(statement.tokens, rewriter)
    else:
        parser = QueryParser(statement.tokens, rewriter.literals, rewriter.context.dialect, holes=True)
        query = shown(parser, rewriter) if statement.role == SHOWN else parser.query()
        parser.finish()
    with rewriter.admitting(query, declared):
        rewriter.bind(query, Reading(rewriter.context.search_path))
    rewriter.keys = key_literals(query)
    guards = rewriter.fence(query, is_statement=True, is_whole=True)
    rewriter.substitute(query, Blanks(**vars(guards)) if statement.role == OUTLINED else guards)
    return write(query, marks=True)
