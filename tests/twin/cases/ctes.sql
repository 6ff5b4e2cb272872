-- Common table expressions and set operations.

-- same: chains
WITH c AS (SELECT * FROM person) SELECT * FROM c;
WITH a AS (SELECT id, email FROM person), b AS (SELECT * FROM a WHERE id > 5) SELECT * FROM a JOIN b USING (id);
WITH c(x, y) AS (SELECT id, email, region FROM person) SELECT * FROM c;
WITH "Big Spenders" AS (SELECT person_id, sum(total) AS "Sum" FROM orders GROUP BY 1)
SELECT "Big Spenders"."Sum", email FROM "Big Spenders" JOIN person ON id = person_id;
WITH c AS (SELECT id, email FROM person) SELECT c, c.* FROM c;
WITH unused AS (SELECT * FROM person) SELECT 1;

-- same: materialization
WITH c AS MATERIALIZED (SELECT id, email FROM person) SELECT * FROM c x, c y WHERE x.id = y.id + 1;
WITH c AS NOT MATERIALIZED (SELECT id, email FROM person) SELECT * FROM c x, c y WHERE x.id = y.id + 1;

-- same: a CTE shadows a table
WITH person AS (SELECT 1 AS id) SELECT * FROM person;
WITH person AS (SELECT * FROM person WHERE id < 9) SELECT * FROM person;
WITH PERSON AS (SELECT id FROM orders) SELECT Person.id FROM person;
WITH a AS (SELECT email FROM person), person AS (SELECT 'x' AS email) SELECT * FROM a, person;
WITH person AS (SELECT * FROM orders), orders AS (SELECT * FROM person) SELECT * FROM orders;
WITH person AS (SELECT 1 AS id) SELECT * FROM person, archive.person a;
WITH payroll AS (SELECT 7 AS id) SELECT * FROM payroll;

-- same postgres: a qualified name passes a CTE by
WITH person AS (SELECT 1 AS id) SELECT * FROM public.person;
WITH "Person" AS (SELECT 1 AS id) SELECT * FROM person, "Person";

-- same duckdb: a qualified name passes a CTE by
WITH person AS (SELECT 1 AS id) SELECT * FROM main.person;
WITH "Person" AS (SELECT 1 AS id) SELECT * FROM person;

-- same: a CTE does not stand in for a mapping table
WITH roster AS (SELECT 'ana' AS login, 'legal' AS squad) SELECT * FROM ticket;
WITH RECURSIVE roster AS (SELECT 'ana' AS login, 'legal' AS squad) SELECT * FROM ticket, roster;
SELECT (SELECT count(*) FROM ticket) FROM (SELECT 'ana' AS login, 'legal' AS squad, 'field' AS team) roster;

-- same: a CTE ends with its query
SELECT * FROM (WITH person AS (SELECT 1 AS id) SELECT * FROM person) s JOIN person USING (id);
(WITH person AS (SELECT 'x' AS email) SELECT email FROM person) UNION ALL SELECT email FROM person;
SELECT (WITH person AS (SELECT 5 AS id) SELECT max(id) FROM person), email FROM person;
WITH c AS (WITH c AS (SELECT email FROM person) SELECT upper(email) AS email FROM c) SELECT * FROM c;
WITH c AS (SELECT id FROM person) SELECT * FROM c WHERE id IN (WITH c AS (SELECT id + 1 AS id FROM c) SELECT id FROM c);
SELECT id, (WITH mine AS (SELECT * FROM orders WHERE person_id = p.id) SELECT sum(total) FROM mine) FROM person p;

-- same: recursion
WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 9)
SELECT i, email FROM n LEFT JOIN person ON id = i;
WITH RECURSIVE tree AS (
  SELECT id, CAST(email AS text) AS path FROM person WHERE boss_id IS NULL
  UNION ALL SELECT p.id, tree.path || '>' || p.email FROM tree JOIN person p ON p.boss_id = tree.id
) SELECT * FROM tree;
WITH RECURSIVE up AS (SELECT id, boss_id FROM person WHERE id > 30 UNION SELECT p.id, p.boss_id FROM person p, up WHERE p.id = up.boss_id)
SELECT * FROM up ORDER BY id;
WITH RECURSIVE staff AS (SELECT * FROM person), down(id) AS (SELECT 1 UNION SELECT s.id FROM staff s, down d WHERE s.boss_id = d.id)
SELECT count(*) FROM down;
WITH RECURSIVE n(i) AS ((SELECT min(id) FROM person) UNION ALL (SELECT i * 2 FROM n WHERE i < 20)) SELECT * FROM n;
WITH RECURSIVE n(i) AS (SELECT min(id) FROM person UNION ALL SELECT (SELECT min(id) FROM person WHERE id > i) FROM n WHERE i IS NOT NULL)
SELECT * FROM n;

-- same: a recursive CTE with a table's name
WITH RECURSIVE person(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM person WHERE id < 4) SELECT * FROM person;

-- same duckdb: the first term of a recursive CTE reads the table
WITH RECURSIVE person AS (SELECT id, email FROM person UNION ALL SELECT id + 50, email FROM person WHERE id < 5) FROM person;
WITH RECURSIVE person AS (SELECT id, email FROM person) FROM person;
WITH RECURSIVE person AS (SELECT 1 AS id UNION ALL SELECT id FROM person UNION ALL SELECT id + 99 FROM person WHERE id < 3) FROM person;
WITH RECURSIVE a AS (SELECT email FROM person), person AS (SELECT 'x' AS email) FROM a;
WITH RECURSIVE person AS (SELECT id, email FROM person EXCEPT SELECT id, email FROM person WHERE id > 9) FROM person;
WITH RECURSIVE person AS (SELECT id, email FROM person INTERSECT SELECT id, email FROM person) FROM person;

-- same duckdb: keyed recursion
WITH RECURSIVE d(id, depth) USING KEY (id) AS (SELECT id, 0 FROM person WHERE boss_id IS NULL
  UNION ALL SELECT p.id, depth + 1 FROM d JOIN person p ON p.boss_id = d.id) FROM d;

-- same postgres: a later CTE is in scope under RECURSIVE
WITH RECURSIVE a AS (SELECT * FROM person), person AS (SELECT 'x' AS email) SELECT * FROM a;

-- same postgres: SEARCH and CYCLE
WITH RECURSIVE t AS (SELECT id FROM person WHERE id = 1 UNION ALL SELECT p.id FROM person p JOIN t ON p.boss_id = t.id)
SEARCH DEPTH FIRST BY id SET place SELECT * FROM t ORDER BY place;
WITH RECURSIVE t AS (SELECT id FROM person WHERE id = 1 UNION ALL SELECT p.id FROM person p JOIN t ON p.id = t.id)
CYCLE id SET looped USING trail SELECT * FROM t;

-- same: set operations
SELECT email FROM person UNION SELECT email FROM archive.person;
SELECT email FROM person INTERSECT SELECT email FROM archive.person;
SELECT region FROM orders INTERSECT ALL SELECT region FROM person;
SELECT id FROM product EXCEPT SELECT id FROM person;
SELECT region FROM orders EXCEPT ALL SELECT region FROM person;
SELECT id FROM person UNION DISTINCT SELECT id FROM orders INTERSECT SELECT id FROM ticket;
(SELECT id FROM person UNION SELECT id FROM orders) INTERSECT SELECT id FROM ticket;
SELECT id, 'now' AS era FROM person UNION ALL SELECT id, NULL FROM archive.person UNION ALL VALUES (0, 'never');
SELECT salary FROM person UNION ALL SELECT qty FROM orders UNION ALL SELECT score FROM person;
TABLE archive.person EXCEPT SELECT * FROM archive.person WHERE id > 4;

-- same: set operations with order and limits
SELECT id AS k, email FROM person UNION SELECT id, email FROM archive.person ORDER BY k DESC, 2 LIMIT 7 OFFSET 1;
(SELECT id FROM person ORDER BY id LIMIT 2) UNION ALL (SELECT id FROM person ORDER BY id DESC LIMIT 2) ORDER BY id;
WITH c AS (SELECT id FROM person) SELECT id FROM c UNION ALL SELECT -id FROM c ORDER BY 1;
SELECT * FROM (SELECT id, region FROM person UNION ALL SELECT id, region FROM orders) u WHERE id < 9 AND upper(region) = 'EAST';
SELECT id FROM product WHERE id IN ((SELECT id FROM person) EXCEPT (SELECT id FROM ticket));

-- fails: malformed CTEs and set operations
WITH c AS (SELECT 1), c AS (SELECT 2) SELECT * FROM c;
WITH a AS (SELECT * FROM b), b AS (SELECT * FROM a) SELECT * FROM a;
WITH c AS (SELECT id FROM person) SELECT c.email FROM c;
WITH c AS (SELECT id FROM orders) SELECT nothing_here FROM c;
SELECT id, email FROM person UNION SELECT id FROM orders;
SELECT id FROM orders UNION SELECT id FROM ticket ORDER BY total;

-- fails postgres: errors that name a CTE
WITH c(a, b) AS (SELECT id FROM orders) SELECT * FROM c;
WITH RECURSIVE r AS (SELECT id FROM r UNION SELECT id FROM orders) SELECT * FROM r;
WITH RECURSIVE r AS (SELECT 1 AS id UNION SELECT o.id FROM orders o, r) SELECT * FROM r;
