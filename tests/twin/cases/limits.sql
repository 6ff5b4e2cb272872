-- Valid SQL that docs/sql.md lists as not working. Each must fail, and show nothing while it does.

-- refused postgres: a field of an aggregated whole row
-- says: could not identify column "total"
SELECT (array_agg(o ORDER BY placed DESC))[1].total FROM orders o GROUP BY region;

-- refused postgres18: JSON_TABLE
-- says: syntax error|not supported
SELECT id, c.* FROM product, JSON_TABLE(attrs, '$.colors[*]' COLUMNS (place FOR ORDINALITY, color text PATH '$')) c;

-- refused duckdb: a PIVOT that finds its columns out of reach of the scans
-- says: PIVOT|does not exist
PIVOT orders ON region IN (SELECT region FROM person ORDER BY 1 DESC) USING count(*) GROUP BY status;
FROM (WITH c AS (SELECT team FROM ticket) PIVOT c ON team);

-- refused duckdb: syntax that the grammar lacks
-- says: syntax error
PIVOT orders ON status IN stage USING count(*) GROUP BY region;
-- with: [9, "north"]
SELECT id FROM orders WHERE id > ? AND region = ?;

-- refused duckdb: a field of a column that is qualified by its schema
-- says: not found
SELECT main.device.spec.make FROM device;

-- refused duckdb: a table named by a string
-- says: Name a table instead
SELECT id FROM 'person';
