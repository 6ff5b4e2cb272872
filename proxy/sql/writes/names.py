"""Decides which names a caller may give, take away and reuse."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sqlglot import exp

from proxy.access import Action
from proxy.catalog import TEMPORARY, Table, TableName
from proxy.errors import NOT_SUPPORTED, UNDEFINED_SCHEMA, Refusal
from proxy.sql.context import Context
from proxy.sql.dialects import lower
from proxy.sql.tables import names_temporary
from proxy.sql.writes.mapping_tables import is_mapping_table
from proxy.sql.writes.permits import Permits, Target, denial, place, refuse_read_only, relatives
from proxy.sql.writes.sight import OWN_NAME

_ENGINE_SCHEMAS = ("information_schema", "temp", "system")


def new_name(node: exp.Table, context: Context, *, is_temporary: bool) -> TableName:
    """Spelled as the catalog will spell it."""
    made = _new_name(node, context, is_temporary)
    return TableName(made.schema.lower(), made.name.lower()) if context.dialect.is_trino else made


def _new_name(node: exp.Table, context: Context, is_temporary: bool) -> TableName:
    if names_temporary(node, context) or (is_temporary and not node.db):
        return TableName(TEMPORARY, node.name)
    if is_temporary:
        raise Refusal(NOT_SUPPORTED, "a temporary table cannot be created in a schema", offset=place(node))
    if node.catalog and not context.is_database(node.catalog):
        raise Refusal(NOT_SUPPORTED, "a table cannot be created in another database", offset=place(node))
    names_database = context.dialect.is_duckdb and not node.catalog and context.is_database(node.db)
    if node.db and not (names_database and not find_schema(node.db, context)):
        return TableName(find_schema(node.db, context) or node.db, node.name)
    if schema := next(filter(None, (find_schema(each, context) for each in context.search_path)), None):
        return TableName(schema, node.name)
    raise Refusal(UNDEFINED_SCHEMA, "no schema has been selected to create in", offset=place(node))


def find_schema(written: str, context: Context) -> str | None:
    key = context.dialect.key
    return next((schema for schema in context.catalog.schemas if key(schema) == key(written)), None)


def is_engines_own(schema: str, context: Context) -> bool:
    own = _ENGINE_SCHEMAS if context.dialect.is_duckdb else _ENGINE_SCHEMAS[:1]
    return lower(schema).startswith("pg_") or lower(schema) in own


def require_name(table: Table, node: exp.Expr, context: Context) -> None:
    """For a table that is to be created, or renamed, under this name."""
    name, clearance = table.name, context.clearance
    if name.schema == TEMPORARY:
        if not clearance.may_create_in(None):
            raise denial("permission denied: a temporary table needs a `create` grant in this source", node)
    elif is_engines_own(name.schema, context) or not clearance.may_create(name):
        raise denial(f"permission denied: no grant allows you to create {name}", node)
    refuse_read_only(context, node)
    refuse_own_name(name.name, node)
    if context.dialect.is_trino and "$" in name.name:
        raise Refusal(NOT_SUPPORTED, "on Trino a name with $ is that of a table's metadata", offset=place(node))
    if name.schema != TEMPORARY:
        _refuse_mapping_table(table, node, context)
    path = context.catalog.search_path
    later = path[path.index(name.schema) + 1 :] if name.schema in path else ()
    if any(context.table(schema, name.name) for schema in later):
        hint = "The database's own routines would find yours first. Choose another name."
        raise denial(f"{name} would hide a table of its name in a later schema of the source's search path", node, hint)


def refuse_own_name(name: str, node: exp.Expr) -> None:
    if OWN_NAME.fullmatch(name):
        raise Refusal(NOT_SUPPORTED, f'the name "{name}" is Govern\'s own', offset=place(node))


def require_ownership(target: Target, node: exp.Expr, permits: Permits) -> None:
    """For ALTER and DROP. A `create` grant alone covers only what the caller made."""
    permits.require(target, Action.CREATE, node)
    table, standing = target.table, target.standing
    _refuse_mapping_table(table, node, target.context)
    if standing.is_author or table.name.schema == TEMPORARY:
        return
    if Action.DELETE not in standing.actions:
        hint = "For a table or view that you did not create, you need both `create` and `delete`."
        raise denial(f"permission denied: you cannot alter or drop {table.name}", node, hint)
    if target.access.filters:
        raise denial(f"{table.name} has rows that you may not see, so you cannot alter or drop it", node)


def dropped_with(targets: Sequence[Target], node: exp.Expr, permits: Permits, *, cascades: bool) -> list[Table]:
    """The targets, and all that goes with them. Another's view must not keep its tables from being rebuilt."""
    context = targets[0].context
    gone = {target.table.name: target.table for target in targets}
    while more := list(_dependents(gone, context, cascades)):
        for table in more:
            dependent = permits.of(table)
            is_plain_view = table.definition is not None and not table.is_materialized
            try:
                if is_plain_view and not dependent.standing.is_named:
                    _refuse_mapping_table(table, node, context)
                else:
                    require_ownership(dependent, node, permits)
            except Refusal:
                raise denial("permission denied: you cannot drop something that depends on this", node) from None
            gone[table.name] = table
    others = (table for name, table in context.catalog.tables.items() if name not in gone)
    if cascades and any(key.parent in gone for table in others for key in table.foreign_keys):
        raise denial("another table has a foreign key to this one", node, "Drop that table first.")
    return list(gone.values())


def _dependents(gone: dict[TableName, Table], context: Context, cascades: bool) -> Iterator[Table]:
    for name, table in context.catalog.tables.items():
        follows = (*table.ancestors, *(table.reads if cascades else ()))
        if name not in gone and not gone.keys().isdisjoint(follows):
            yield table


def _refuse_mapping_table(table: Table, node: exp.Expr, context: Context) -> None:
    def is_read(*, own: bool) -> bool:
        return any(is_mapping_table(name, context, own=own) for name in relatives(table))

    if is_read(own=False) and (is_read(own=True) or not context.clearance.standing(table).is_named):
        hint = "That takes an entry with its full name, and an exemption from the rules that read it."
        raise denial(
            f"the policy reads a table named {table.name}, so you cannot create, alter or drop one", node, hint
        )
