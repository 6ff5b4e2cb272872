-- same: plain
SELECT detokenize(email), detokenize(last_name), detokenize(phone), detokenize(born) FROM people
SELECT DETOKENIZE(p.email) AS address, p.email FROM people p ORDER BY customer_id DESC
SELECT detokenize(email) AS email, detokenize(last_name) AS last_name FROM people ORDER BY customer_id LIMIT 2 OFFSET 1
SELECT detokenize(cold.people.email), detokenize(people.email) FROM cold.people
SELECT detokenize((email)) FROM people
SELECT customer_id, detokenize(email) FROM people ORDER BY 1
SELECT detokenize(email) FROM people ORDER BY email
SELECT detokenize(email) FROM people WHERE false
(SELECT customer_id, detokenize(email) FROM people) ORDER BY 1 LIMIT 2
SELECT detokenize(email), row_number() OVER (ORDER BY customer_id) FROM people WHERE 10 / customer_id > 2

-- same: beside stars
SELECT *, detokenize(email) FROM people
SELECT detokenize(email), * FROM people
SELECT o.*, detokenize(p.last_name), p.* FROM people p JOIN orders o USING (customer_id)
SELECT *, detokenize(last_name), HIDDEN FROM people JOIN orders USING (customer_id, email)
SELECT *, detokenize(last_name), HIDDEN FROM people NATURAL JOIN orders
SELECT g.*, detokenize(p.email), HIDDEN FROM people p, generate_series(1, 2) g

-- same: joins
SELECT detokenize(p.email), detokenize(o.email), total FROM people p JOIN orders o ON o.email = p.email
SELECT detokenize(email), detokenize(last_name), total FROM people LEFT JOIN orders USING (email)
SELECT detokenize(email), total FROM people RIGHT JOIN orders USING (email)
SELECT detokenize(p.email), detokenize(o.email) FROM people p FULL JOIN orders o USING (email)
SELECT detokenize(a.email), detokenize(b.email) FROM people a JOIN people b ON a.phone = b.phone
SELECT detokenize(email) FROM people WHERE email IN (SELECT email FROM orders)
SELECT detokenize(p.email), s.n FROM people p, LATERAL (SELECT count(*) AS n FROM orders o WHERE o.email = p.email) s
SELECT detokenize(s.email) FROM people p, LATERAL (SELECT o.email FROM orders o WHERE o.email = p.email LIMIT 1) s
SELECT detokenize(email), n FROM people, generate_series(1, 2) g(n)
SELECT detokenize(email) FROM people JOIN (SELECT customer_id, count(*) FROM orders GROUP BY 1) s USING (customer_id)
SELECT detokenize(p.email) FROM (people p JOIN orders o ON o.email = p.email)
SELECT detokenize(j.last_name) FROM (people p JOIN orders o USING (customer_id, email)) j

-- same: subqueries and CTEs
SELECT detokenize(address) FROM (SELECT email AS address FROM people) s
SELECT detokenize(b) FROM (SELECT * FROM (SELECT customer_id, email FROM people) i) s(a, b)
SELECT detokenize(c) FROM people p(a, b, c)
WITH a AS (SELECT * FROM people), b(x) AS (SELECT last_name FROM a) SELECT detokenize(x) FROM b
WITH spent AS (SELECT email, sum(total) AS total FROM orders GROUP BY email) SELECT detokenize(email), total FROM spent
SELECT detokenize(email) FROM (SELECT email, count(*) FROM orders GROUP BY 1) s
SELECT detokenize(email) FROM (SELECT email, total * 2 FROM orders) s
SELECT detokenize(email) FROM (SELECT *, rank() OVER (ORDER BY total) AS r FROM orders) s WHERE r < 3
SELECT detokenize(e) FROM (SELECT email AS e FROM people UNION SELECT email FROM orders) s
SELECT detokenize(email) FROM (SELECT email FROM people EXCEPT SELECT email FROM orders) s

-- same views: views
SELECT detokenize(address), detokenize(last_name) FROM shown.contacts
SELECT *, detokenize(address) FROM shown.nested

-- same: grouping
SELECT DISTINCT detokenize(phone) FROM people
SELECT detokenize(email), sum(total) FROM orders GROUP BY email ORDER BY 2
SELECT detokenize(email) AS address, sum(total) FROM orders GROUP BY 1
SELECT detokenize(email) AS address, sum(total) FROM orders GROUP BY address HAVING sum(total) > 11
SELECT detokenize(email), sum(total) FROM orders GROUP BY detokenize(email)
SELECT detokenize(email), sum(total) FROM orders GROUP BY ROLLUP (email)
SELECT detokenize(last_name), sum(total) FROM people p JOIN orders o USING (email) GROUP BY p.customer_id, last_name
SELECT DISTINCT ON (country) country, detokenize(last_name) FROM people ORDER BY country, customer_id

-- same duckdb: its own syntax
FROM people SELECT address: detokenize(email)
SELECT * EXCLUDE (email, pin), detokenize(email), HIDDEN FROM people
SELECT detokenize(email), * REPLACE (HIDDEN AS email) FROM people
SELECT COLUMNS('email|phone'), detokenize(email), HIDDEN FROM people
SELECT unnest({'a': HIDDEN, 'b': HIDDEN}), detokenize(email) FROM people
SELECT s.*, detokenize(p.email) FROM people p, (SELECT {'a': HIDDEN, 'b': HIDDEN} AS s) x
SELECT detokenize(p.email) FROM people p, (SELECT {'email': HIDDEN} AS p) x
SELECT p.*, detokenize(p.email), HIDDEN FROM people p, (SELECT {'email': HIDDEN} AS p) x
SELECT detokenize(email), sum(total) FROM orders GROUP BY ALL
SELECT *, detokenize(last_name), HIDDEN FROM people SEMI JOIN orders USING (email)
SELECT detokenize(p.email) FROM people p ANTI JOIN orders o ON o.email = p.email
SELECT detokenize(email) AS email FROM orders WHERE email = tokenize('eva@example.com', 'pii.email') GROUP BY email
SELECT detokenize(email) AS country FROM people p WHERE country = 'France' ORDER BY p.country, customer_id
SELECT {'email': HIDDEN} AS p, detokenize(p.email) FROM people p
SELECT detokenize(email) FROM orders QUALIFY row_number() OVER (PARTITION BY email) = 1

-- same postgres: its own syntax
SELECT (o).*, detokenize(o.email), HIDDEN FROM orders o
SELECT (ROW(HIDDEN::text, HIDDEN::text)).*, detokenize(email) FROM people

-- refused: whole item of the outermost select list
SELECT upper(detokenize(email)) FROM people
SELECT 1 FROM people WHERE detokenize(email) = 'x'
SELECT * FROM (SELECT detokenize(email) FROM people) s
SELECT (SELECT detokenize(email)) FROM people
SELECT detokenize(email) FROM people UNION SELECT HIDDEN
SELECT email FROM people ORDER BY detokenize(email)
SELECT count(*) FROM people GROUP BY upper(detokenize(email))
VALUES (detokenize(HIDDEN))

-- refused: takes one column
SELECT detokenize() FROM people
SELECT detokenize(email, phone) FROM people
SELECT detokenize(p.*) FROM people p

-- refused: not known to be a protected column
SELECT detokenize(country) FROM people
SELECT detokenize(missing) FROM people
SELECT detokenize(email) FROM people, orders

-- refused: place of detokenize
SELECT g.*, detokenize(p.email), g.* FROM people p, generate_series(1, 2) g

-- The engine would sort or group what is stored.
-- refused: cannot be sorted
SELECT detokenize(email) FROM people ORDER BY 1
SELECT *, detokenize(email) FROM people ORDER BY 8
SELECT detokenize(email) AS email FROM people ORDER BY email DESC
SELECT detokenize(email) AS e FROM people ORDER BY (e)
(SELECT detokenize(email) AS e FROM people) ORDER BY e
SELECT detokenize(email) FROM people ORDER BY 0000000001
SELECT detokenize(email) FROM people ORDER BY -(-1)

-- refused postgres: cannot be sorted
SELECT detokenize(email) FROM people ORDER BY detokenize
SELECT detokenize(email) FROM people ORDER BY 0x1

-- refused duckdb: cannot be sorted|cannot be used in an expression
SELECT detokenize(email) FROM people ORDER BY ALL
SELECT detokenize(email) FROM people ORDER BY #1
SELECT detokenize(email) FROM people ORDER BY 1 COLLATE nocase
SELECT detokenize(email) AS email FROM people ORDER BY email COLLATE nocase
SELECT detokenize(email) AS email FROM people ORDER BY COLUMNS(*)
SELECT detokenize(email) AS e FROM people ORDER BY lower(e)
SELECT detokenize(email) AS e FROM people WHERE e LIKE 'eva%'
SELECT detokenize(email) AS e, upper(e) FROM people
SELECT detokenize(email) AS e, e.upper() FROM people
SELECT detokenize(email) AS e, alias.e FROM people
SELECT detokenize(email) AS e, (SELECT upper(e)) FROM people
SELECT detokenize(email) AS country FROM people GROUP BY 1 HAVING country LIKE 'eva%'
(SELECT detokenize(email) AS e FROM people) ORDER BY lower(e)

-- refused: grouped by an encrypted value
SELECT DISTINCT detokenize(last_name) FROM people
SELECT detokenize(last_name), count(*) FROM people GROUP BY 1
SELECT detokenize(last_name), count(*) FROM people GROUP BY detokenize(last_name)
SELECT detokenize(last_name) AS n, count(*) FROM people GROUP BY n
SELECT detokenize(last_name) AS n, country, count(*) FROM people GROUP BY (n, country)
SELECT detokenize(last_name) AS n, count(*) FROM people GROUP BY ROLLUP (n)
SELECT detokenize(last_name), count(*) FROM people GROUP BY GROUPING SETS ((1), ())
SELECT DISTINCT ON (1) detokenize(last_name) FROM people

-- refused duckdb: grouped by an encrypted value
SELECT detokenize(last_name), count(*) FROM people GROUP BY ALL
