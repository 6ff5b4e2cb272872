-- No text of the caller's, and no column of another tag, may pass for a column that they may detokenize.

-- refused: needs the mask `clear`
SELECT detokenize(pin) FROM people
SELECT detokenize(email) FROM (SELECT pin AS email FROM people) s
SELECT detokenize(email) FROM people p(a, b, c, d, e, f, email)

-- refused views: needs the mask `clear`|not known to be a protected column
SELECT detokenize(pin) FROM shown.contacts
SELECT detokenize(email) FROM shown.computed

-- refused: takes one column
SELECT detokenize(HIDDEN)
SELECT detokenize(coalesce(HIDDEN, email)) FROM people

-- refused: not known to be a protected column
SELECT detokenize(email) FROM (SELECT HIDDEN AS email FROM people) s
SELECT detokenize(email) FROM (SELECT tokenize('rui@example.com', 'pii.email') AS email) s
WITH people AS (SELECT HIDDEN AS email) SELECT detokenize(email) FROM people
SELECT detokenize(email) FROM (SELECT HIDDEN, email FROM people) s(email, other)
SELECT detokenize(email) FROM (SELECT HIDDEN AS email, email FROM people) s
SELECT detokenize(email) FROM (SELECT email FROM people UNION ALL SELECT HIDDEN) s
SELECT detokenize(email) FROM (SELECT email FROM people UNION ALL SELECT pin FROM people) s
SELECT detokenize(email) FROM (SELECT email FROM people UNION ALL SELECT phone FROM people) s
SELECT detokenize(email) FROM (SELECT email FROM people INTERSECT SELECT email FROM people UNION VALUES (HIDDEN)) s
SELECT detokenize(email) FROM people RIGHT JOIN (SELECT lower(HIDDEN) AS email) x USING (email)
SELECT detokenize(email) FROM people FULL JOIN (SELECT coalesce(HIDDEN, email) AS email FROM people) x USING (email)
SELECT detokenize(email) FROM people NATURAL RIGHT JOIN (SELECT coalesce(HIDDEN, email) AS email FROM people) x
WITH RECURSIVE r(email) AS (SELECT email FROM people UNION SELECT HIDDEN FROM r) SELECT detokenize(email) FROM r
SELECT detokenize(j.email) FROM ((SELECT HIDDEN AS a) x CROSS JOIN (SELECT email FROM people) p) j(email, other)
SELECT detokenize(e) FROM (SELECT coalesce(HIDDEN, email) AS email FROM people) p, LATERAL (SELECT p.email AS e FROM (people p CROSS JOIN (SELECT 1 AS n) y) j) s
SELECT detokenize(e) FROM (SELECT coalesce(HIDDEN, email) AS email FROM people) p, LATERAL (SELECT email AS e FROM ((SELECT email FROM people) i CROSS JOIN (SELECT 1 AS n) y) j(a, b)) s
SELECT detokenize(s.email) FROM (SELECT HIDDEN AS email) p, LATERAL (SELECT p.* FROM (people p CROSS JOIN (SELECT 1 AS n) y) j) s

-- refused duckdb: not known to be a protected column
SELECT HIDDEN AS email, detokenize(email) FROM people
SELECT detokenize(e) FROM (SELECT HIDDEN AS email, email AS e FROM people) s
SELECT detokenize(email) FROM (SELECT * REPLACE (HIDDEN AS email) FROM people) s
SELECT detokenize(email) FROM (SELECT p.* REPLACE (HIDDEN AS email) FROM people p) s
SELECT detokenize(email) FROM (SELECT * RENAME (pin AS email, email AS pin) FROM people) s
SELECT detokenize(s.email) FROM (SELECT coalesce(HIDDEN, COLUMNS('email')), email FROM people) s
SELECT detokenize(s.email) FROM (SELECT unnest({'email': HIDDEN}), email FROM people) s
SELECT detokenize(s.email) FROM (SELECT x.email, p.email FROM people p, (SELECT {'email': HIDDEN} AS x) y) s
SELECT detokenize(s.email) FROM (SELECT HIDDEN AS "EMAIL", email FROM people) s
SELECT detokenize(s.email) FROM (SELECT #1, p.email FROM (SELECT HIDDEN AS email) x, people p) s
SELECT detokenize(email) FROM people RIGHT JOIN (SELECT #1 FROM (SELECT HIDDEN AS email) x) y USING (email)
SELECT detokenize(email) FROM people NATURAL RIGHT JOIN (SELECT #1 FROM (SELECT HIDDEN AS email) x) y
SELECT detokenize(email) FROM (SELECT * FROM (SELECT #1 FROM (SELECT HIDDEN AS email) x) y, people) s
SELECT detokenize(email) FROM (SELECT 1 AS k, 2 AS k, HIDDEN AS email) x RIGHT SEMI JOIN people ON true
SELECT detokenize(p.email) FROM people p RIGHT JOIN (SELECT coalesce(HIDDEN, email) AS email FROM people) p USING (email)
WITH x AS (SELECT #1 FROM (SELECT HIDDEN AS email) y) SELECT detokenize(email) FROM people, x a JOIN x b USING (email)
WITH x AS (SELECT unnest({'email': HIDDEN})) SELECT detokenize(email) FROM people, x a NATURAL JOIN x b
WITH x AS (SELECT unnest({'email': HIDDEN})) SELECT detokenize(email) FROM people, (x a JOIN x b USING (email))
SELECT detokenize(email) FROM people RIGHT JOIN (SELECT unnest({'email': HIDDEN}), email FROM people) x USING (email)
SELECT detokenize(email) FROM (SELECT email FROM people) p CROSS JOIN (SELECT HIDDEN AS x) y UNPIVOT (email FOR k IN (email, x))
WITH x AS (SELECT reverse(reverse(HIDDEN)) AS email), p AS (SELECT email FROM (SELECT email, #1 FROM people)) SELECT detokenize(email) FROM x ASOF RIGHT JOIN p USING (email) FULL JOIN p q USING (email)
SELECT detokenize(s.a_1) FROM (SELECT 1 AS a, HIDDEN AS a, email AS a_1 FROM people) s
SELECT detokenize(s."min(x)") FROM (SELECT min(x), email AS "min(x)" FROM people, (SELECT HIDDEN AS x) y GROUP BY 2) s
SELECT detokenize(email) FROM (SELECT email, 1 AS n FROM people UNION ALL BY NAME SELECT 1 AS n, HIDDEN AS email) s
SELECT detokenize(email) FROM (SELECT email AS old, HIDDEN AS x FROM people) UNPIVOT (email FOR k IN (old, x))
SELECT detokenize(p.email) FROM (SELECT {'email': HIDDEN} AS p) x
SELECT detokenize(p.email) FROM (people p CROSS JOIN (SELECT {'email': HIDDEN} AS p) x) j
SELECT detokenize(p.email) FROM (SELECT {'email': HIDDEN} AS p) x SEMI JOIN people p ON true
SELECT detokenize(p.email) FROM people p CROSS JOIN (SELECT {'email': HIDDEN} AS p, 1 AS k) x UNPIVOT (v FOR n IN (k))
SELECT detokenize(db.p.email) FROM people p, (SELECT {'email': HIDDEN} AS p) db
SELECT detokenize(files.p.email) FROM people p, (SELECT {'email': HIDDEN} AS p) files
SELECT detokenize(duckdb.p.email) FROM people p, (SELECT {'email': HIDDEN} AS p) duckdb
SELECT detokenize(s.email) FROM people p, (SELECT p.* FROM (SELECT {'email': HIDDEN} AS p) x) s
SELECT detokenize(s.email) FROM (SELECT p.* FROM (SELECT {'email': HIDDEN} AS p) x SEMI JOIN people p ON true) s
SELECT detokenize(e) FROM (SELECT coalesce(HIDDEN, email) AS email FROM people) o, (SELECT email AS e FROM (SELECT 1 AS n) x SEMI JOIN people ON true) s
WITH RECURSIVE r(id, email) USING KEY (id, max(coalesce(HIDDEN, email))) AS (SELECT customer_id, email FROM people UNION SELECT customer_id, email FROM people WHERE false AND EXISTS (FROM r)) SELECT detokenize(email) FROM r
WITH RECURSIVE r(id, email) USING KEY (id, arg_max(HIDDEN, id) AS email) AS (SELECT customer_id, email FROM people UNION ALL SELECT customer_id, email FROM people WHERE false AND EXISTS (FROM r)) SELECT detokenize(email) FROM r

-- refused postgres: not known to be a protected column
SELECT detokenize(s.email) FROM (SELECT HIDDEN::text AS email) p, LATERAL (SELECT p.email FROM (SELECT email, 1 AS k FROM people) q JOIN (SELECT 1 AS k) r USING (k) AS p) s
SELECT detokenize(s.email) FROM (SELECT email, 1 AS k FROM people) q, LATERAL (SELECT q.* FROM (SELECT HIDDEN::text AS email) a JOIN (SELECT HIDDEN::text AS email) r USING (email) AS q) s

-- refused postgres: ambiguous
SELECT detokenize(email) FROM people, lower(HIDDEN) AS email

-- refused duckdb: Ambiguous
SELECT detokenize(email) FROM (SELECT unnest({'email': HIDDEN})) x, people
SELECT detokenize(email) FROM (SELECT #1 FROM (SELECT HIDDEN AS email) y) x, people

-- A miscounted star would move the caller's text into the place that is detokenized.
-- same duckdb: stars that are not what they seem
SELECT p.*, detokenize(o.email) FROM orders o, (SELECT {'a': 1, 'b': HIDDEN} AS p) x SEMI JOIN (SELECT 1 AS n) p ON true
SELECT p.*, detokenize(o.email) FROM orders o, ((SELECT {'a': 1, 'b': HIDDEN} AS p) x CROSS JOIN (SELECT 1 AS n) p) j
SELECT *, detokenize(o.email) FROM orders o, (VALUES (1, HIDDEN)) v(a)
SELECT *, detokenize(o.email), HIDDEN FROM orders o POSITIONAL JOIN (SELECT 1 AS n) x
SELECT *, detokenize(o.email), HIDDEN FROM orders o JOIN orders b USING (order_id, order_id)
SELECT *, detokenize(o.email), HIDDEN FROM orders o ASOF JOIN orders b USING (order_id)
SELECT *, detokenize(o.email), HIDDEN FROM orders o JOIN orders b USING (order_id) JOIN orders c USING (order_id)
SELECT *, detokenize(o.email), HIDDEN FROM orders o JOIN (orders b JOIN people c USING (customer_id)) USING (customer_id)
SELECT b.*, detokenize(o.email), HIDDEN FROM orders o FULL JOIN orders b USING (order_id)
SELECT *, detokenize(o.email), HIDDEN FROM orders o, (SELECT 1 AS n) p, (SELECT 2 AS m) p
SELECT *, detokenize(o.email) FROM orders o, (SELECT 1), (SELECT HIDDEN)
SELECT *, detokenize(b) FROM (SELECT 1 AS a) x JOIN (SELECT 1 AS a) y USING (a), (SELECT HIDDEN AS a, email AS b FROM people) p
SELECT *, detokenize(b), HIDDEN FROM (SELECT 1 AS a) x JOIN (SELECT 1 AS a) y USING (a), (SELECT 1 AS a) v JOIN (SELECT 1 AS a, email AS b FROM people) p USING (a)
SELECT [{'a': 1, 'b': HIDDEN}].unnest(recursive := true), detokenize(email) FROM people

-- same duckdb: merged columns
WITH x AS (SELECT reverse(reverse(HIDDEN)) AS email), p AS (SELECT email FROM (SELECT email, #1 FROM people)) SELECT detokenize(email) FROM x ASOF RIGHT JOIN p USING (email)
WITH x AS (SELECT reverse(reverse(HIDDEN)) AS email), p AS (SELECT email FROM (SELECT email, #1 FROM people)) SELECT detokenize(email) FROM p ASOF JOIN x USING (email)
WITH x AS (SELECT reverse(reverse(HIDDEN)) AS email), p AS (SELECT email FROM (SELECT email, #1 FROM people)) SELECT detokenize(email) FROM x FULL JOIN p USING (email) RIGHT JOIN p q USING (email)
WITH x AS (SELECT reverse(reverse(HIDDEN)) AS email), p AS (SELECT email FROM (SELECT email, #1 FROM people)) SELECT detokenize(email) FROM p LEFT JOIN (x FULL JOIN p q USING (email)) USING (email)
SELECT detokenize(email) FROM (SELECT p.* FROM people p FULL JOIN (SELECT HIDDEN AS email) x USING (email)) s
SELECT detokenize(email) FROM (SELECT p.* FROM people p RIGHT JOIN (SELECT HIDDEN AS email) x USING (email)) s
SELECT x.email AS email, detokenize(email) FROM people, (SELECT {'email': HIDDEN} AS x) y GROUP BY email, 1
SELECT detokenize(c) FROM ((SELECT HIDDEN AS k, 1 AS a) x RIGHT JOIN (SELECT 1 AS a, email AS b FROM people) p USING (a)) s(a, k, c)

-- same postgres: stars that are not what they seem
SELECT (p.*), detokenize(email), HIDDEN FROM people p
SELECT p.* AS x, detokenize(email), HIDDEN FROM people p
SELECT x.*, detokenize(email), HIDDEN FROM people, (SELECT) x
SELECT *, detokenize(email), HIDDEN FROM people, (VALUES (1, 2)) a(k) JOIN (VALUES (1)) b(k) USING (k) AS j
