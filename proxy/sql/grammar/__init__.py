"""A strict sqlglot dialect that keeps a query as written. What it has no rule for is refused.

sqlglot's stock dialects exist to translate: they rename functions, types and operators, and accept the syntax of
other engines. This one keeps sqlglot's parser core, tree and generator, and replaces the rules that lose anything.
"""
