-- Expressions that fail on a hidden row, and so must never meet one.

-- guard: casts
SELECT id FROM person WHERE CAST(note AS integer) > 5;
SELECT id FROM orders WHERE note::integer = 7;
SELECT id FROM ticket WHERE body::integer > 5;
SELECT note::integer FROM orders;
SELECT id FROM orders ORDER BY note::integer, id LIMIT 3;
SELECT sum(note::numeric) FROM orders;
SELECT DISTINCT note::integer FROM orders;
SELECT note::integer, count(*) FROM orders GROUP BY 1;

-- guard: arithmetic
SELECT id FROM orders WHERE abs(2147483647 + (1 - qty)) % 2 = 0;

-- guard postgres: division, roots and logarithms
SELECT id FROM person WHERE sqrt(score) > 3;
SELECT id FROM orders WHERE ln(qty) > 1;
SELECT id FROM orders WHERE 100 / qty > 20;
SELECT id FROM orders WHERE id % qty = 0;
SELECT avg(total / qty) FROM orders;

-- guard: one hidden row by its key
SELECT id FROM orders WHERE id = 3 AND note::integer > 0;
SELECT id FROM orders WHERE note::integer > 0 AND id IN (3, 4, 6);
SELECT id FROM orders WHERE region = 'west' AND note::integer > 0;
SELECT id FROM ticket WHERE id = 2 AND body::integer > 0;
SELECT id FROM orders WHERE CASE WHEN id = 3 THEN note::integer ELSE 0 END = 0;

-- guard: join conditions
SELECT o.id FROM orders o JOIN product i ON i.id = o.note::integer;
SELECT i.id, o.id FROM product i LEFT JOIN orders o ON o.note::integer = i.id;
SELECT i.id, t.id FROM product i FULL JOIN ticket t ON t.body::integer = i.id;
SELECT o.id FROM orders o, ticket t WHERE o.note::integer = t.body::integer;
SELECT id FROM product JOIN (SELECT note::integer AS id FROM orders) s USING (id);

-- guard: subqueries
SELECT id FROM product WHERE id IN (SELECT note::integer FROM orders);
SELECT id FROM product i WHERE NOT EXISTS (SELECT 1 FROM ticket WHERE body::integer = i.id);
SELECT id FROM orders WHERE note::integer IN (SELECT id FROM product);
SELECT id FROM orders o WHERE EXISTS (SELECT 1 FROM product WHERE id = o.note::integer);
SELECT id, (SELECT count(*) FROM orders WHERE note::integer = i.id) FROM product i;
SELECT id FROM orders, LATERAL (SELECT note::integer AS n) s WHERE n > 5;
SELECT id FROM orders, generate_series(1, note::integer) g(n) WHERE n = 30;
SELECT id FROM orders, LATERAL (VALUES (note::integer)) v(n) WHERE n > 5;

-- guard: a subquery that gives two rows for a hidden one
SELECT id FROM orders o WHERE (SELECT i.id FROM product i WHERE i.id <= 2 AND i.id > o.qty) IS NULL;

-- guard: conditions that the planner pushes down
SELECT * FROM (SELECT id, note::integer AS n FROM orders) s WHERE n > 5;
WITH c AS (SELECT id, body::integer AS n FROM ticket) SELECT * FROM c WHERE n > 5;
SELECT * FROM (SELECT note FROM orders UNION ALL SELECT body FROM ticket) u WHERE note::integer > 5;
SELECT * FROM (SELECT note FROM orders UNION SELECT note FROM person) u WHERE note::integer > 5;
SELECT note FROM orders GROUP BY note HAVING note::integer > 5;
SELECT note FROM orders GROUP BY note HAVING count(*) > 0 AND note::integer > 5;
SELECT * FROM (SELECT note, count(*) OVER (PARTITION BY note) AS n FROM orders) s WHERE note::integer > 5;
SELECT min(note::integer), max(body::integer) FROM orders, ticket;
SELECT count(*) FILTER (WHERE note::integer > 5) FROM orders;

-- guard: conditions that the planner carries across a join
SELECT o.id FROM orders o JOIN ticket t ON t.body = o.note WHERE t.body::integer > 0 AND o.note::integer > 0;

-- guard: views
SELECT * FROM numbered_note;
SELECT * FROM numbered_note WHERE number > 5;
SELECT id FROM active_person WHERE note::integer > 5;
SELECT n.id FROM numbered_note n JOIN product i ON i.id = n.number;

-- guard: recursion
WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT o.qty FROM orders o JOIN r ON o.note::integer > r.n) SELECT * FROM r;

-- guard postgres: partitions and children
SELECT id FROM event WHERE note::integer > 5;
SELECT id FROM event_2024 WHERE note::integer > 5;
SELECT id FROM vehicle WHERE note::integer > 5;
SELECT id FROM truck WHERE note::integer > 5;

-- guard postgres: other ways to fail
SELECT id FROM orders WHERE int4(note) > 5;
SELECT id FROM orders WHERE note::jsonb IS NOT NULL;
SELECT id FROM orders WHERE to_date(note, 'YYYY') > '0005-01-01';
SELECT id FROM orders WHERE substr('abc', 1, qty - 1) = 'a';
SELECT id FROM orders o WHERE EXISTS (SELECT 1 FROM product LIMIT o.qty - 1);
SELECT id FROM orders TABLESAMPLE BERNOULLI (100) WHERE note::integer > 5;

-- guard postgres: a pattern that fails only on a value that matches its start
SELECT id FROM orders WHERE note LIKE 'canary\';
SELECT id FROM orders WHERE note LIKE 'c%y' || '\';
-- with: ["canary\\"]
SELECT id FROM orders WHERE note LIKE $1;

-- guard duckdb: implicit casts
SELECT id FROM orders WHERE note = 7;
SELECT id FROM orders WHERE note IN (7, 8, 9);
SELECT o.id FROM orders o JOIN product i ON o.note = i.id;
SELECT id FROM product JOIN (SELECT note AS id FROM orders) s USING (id);
SELECT id FROM orders WHERE CASE note WHEN 7 THEN true END;
-- with: [7]
SELECT id FROM orders WHERE note = $1;

-- guard duckdb: other ways to fail
SELECT id FROM orders WHERE CASE WHEN qty = 0 THEN error(note) ELSE true END;
SELECT id FROM orders WHERE note ->> '$' = '7';
SELECT id FROM device WHERE list_transform(readings, lambda x: (x - 1)::uinteger)[1] > 0;
SELECT note::integer AS n FROM orders WHERE n > 5;
SELECT id FROM orders WHERE COLUMNS('note')::integer > 5;
SELECT id FROM (SELECT * REPLACE (note::integer AS note) FROM orders) WHERE note > 5;
SELECT id FROM orders QUALIFY row_number() OVER (ORDER BY note::integer, id) = 1;
PIVOT orders ON status USING sum(note::integer) GROUP BY region;

-- same: a cast of a masked value meets only the masked value
SELECT id FROM person WHERE pin::integer > 5;
SELECT id FROM person WHERE CAST(substr(phone, 4) AS integer) > 9;

-- fails: an error quotes only what the caller may see
SELECT email::integer FROM archive.person;
SELECT id FROM orders WHERE card::date > DATE '2020-01-01';
SELECT CAST(CAST(a AS text) AS integer) FROM archive.person a;
SELECT team::integer FROM ticket;
SELECT id FROM orders WHERE id = 'x';
SELECT id FROM orders WHERE placed > 'some day' AND abs(id) > 0;
SELECT id FROM ticket WHERE opened = DATE '2024-02-30';
SELECT id FROM ticket WHERE length(body, id) = 1;

-- guard duckdb: a constant that will not convert is no probe for hidden rows
SELECT id FROM orders WHERE id = 3 AND CASE WHEN qty = 0 THEN placed > 'some day' ELSE false END;

-- guard postgres: the part of a HAVING that holds no aggregate
SELECT id FROM orders GROUP BY id, note HAVING note::integer BETWEEN 1 AND count(*) + 100;
SELECT note FROM orders GROUP BY note HAVING note::integer BETWEEN 1 AND count(*) OR note::integer > 0;
SELECT note FROM orders GROUP BY note HAVING note::integer IS DISTINCT FROM NULL + count(*);
