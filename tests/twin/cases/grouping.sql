-- Aggregates, grouping and windows.

-- same: aggregates
SELECT min(salary), max(born), sum(salary), avg(score), min(email), bool_and(active) FROM person;
SELECT variance(score), stddev(score), var_pop(qty), corr(score, qty) FROM person p JOIN orders o ON o.person_id = p.id;
SELECT count(*) FILTER (WHERE active), sum(DISTINCT salary) FILTER (WHERE region = 'east') FROM person;
SELECT region, string_agg(email, ', ' ORDER BY id), array_agg(DISTINCT salary ORDER BY salary) FROM person GROUP BY region;
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY score), percentile_disc(0.9) WITHIN GROUP (ORDER BY salary DESC) FROM person;
SELECT sum(CASE WHEN status = 'paid' THEN total ELSE 0 END) / nullif(count(*), 0) AS mean FROM orders;

-- same: GROUP BY
SELECT email, count(*) FROM person GROUP BY email HAVING count(*) > 1;
SELECT date_trunc('month', placed) AS month, sum(total) FROM orders GROUP BY month ORDER BY month;
SELECT extract(year FROM born), salary / 1000, count(*) FROM person GROUP BY 1, 2;
SELECT substr(email, 1, 1), id % 3, count(*) FROM person GROUP BY substr(email, 1, 1), id % 3;
SELECT CASE WHEN total < 100 THEN 'low' ELSE 'high' END, count(*) FROM orders GROUP BY CASE WHEN total < 100 THEN 'low' ELSE 'high' END;
SELECT status, count(*) FROM orders GROUP BY orders.status ORDER BY count(*) DESC, status;
SELECT count(*) FROM person HAVING min(id) > 0;
SELECT person_id FROM orders GROUP BY person_id HAVING sum(total) > (SELECT avg(total) FROM orders);
SELECT region, (SELECT count(*) FROM orders o WHERE o.region = p.region) FROM person p GROUP BY region;

-- same: grouping sets
SELECT region, status, sum(total), grouping(region, status) FROM orders GROUP BY ROLLUP (region, status);
SELECT email, active, count(*) FROM person GROUP BY CUBE (email, active);
SELECT region, born, count(*) FROM person GROUP BY GROUPING SETS ((region), (born), (region, born), ());
SELECT region, status, qty, count(*) FROM orders GROUP BY region, ROLLUP ((status, qty)) HAVING grouping(qty) = 1;
SELECT * FROM (SELECT region, count(*) AS n FROM orders GROUP BY ROLLUP (region)) s WHERE region = 'east' OR region IS NULL;
SELECT count(*) FROM person GROUP BY ();

-- same postgres: distinct grouping sets
SELECT region, count(*) FROM orders GROUP BY DISTINCT ROLLUP (region), ROLLUP (region);

-- same postgres: GROUP BY a primary key
SELECT p.id, p.name, p.email, count(o.id) FROM person p LEFT JOIN orders o ON o.person_id = p.id GROUP BY p.id;
SELECT p.*, sum(o.total) FROM person p JOIN orders o ON o.person_id = p.id GROUP BY p.id;
SELECT * FROM person GROUP BY id;
SELECT id AS k, upper(email), profile ->> 'lang' FROM person GROUP BY k;
SELECT id, email FROM person GROUP BY 1 HAVING salary > 2000 ORDER BY born, id;
SELECT order_id, n, quantity FROM line GROUP BY n, order_id;
SELECT to_json(a), count(*) FROM archive.person a GROUP BY id;
SELECT to_json(p) FROM person p GROUP BY id;
SELECT p.name, o.total FROM person p JOIN orders o ON o.person_id = p.id GROUP BY p.id, o.id;
SELECT id, email, count(*) FROM person JOIN ticket USING (id) GROUP BY id;
SELECT id, rank() OVER (ORDER BY salary), (SELECT count(*) FROM orders o WHERE o.region = p.region) FROM person p GROUP BY id;
SELECT a, c FROM person p(a, b, c) GROUP BY a;
SELECT "Full Name" FROM "Mixed Case" GROUP BY "Id";
SELECT p.id, p.email, o.status, count(*) FROM person p JOIN orders o ON o.person_id = p.id GROUP BY p.id, ROLLUP (o.status);
SELECT DISTINCT ON (region) id, email FROM person GROUP BY id ORDER BY region, id;
SELECT id, profile FROM person GROUP BY id ORDER BY profile ->> 'lang', id;

-- fails: columns that are not grouped
SELECT total FROM orders GROUP BY region;
SELECT quantity FROM line GROUP BY order_id;
SELECT total FROM orders GROUP BY ROLLUP (id);
SELECT total FROM (SELECT * FROM orders) o GROUP BY id;
SELECT total FROM ranked_order GROUP BY id;
SELECT b.total FROM orders a, orders b GROUP BY a.id;
SELECT id FROM orders WHERE count(*) > 1;

-- fails duckdb: a primary key does not group other columns
SELECT id, total FROM orders GROUP BY id;

-- same: ranks and offsets
SELECT id, row_number() OVER (ORDER BY id), rank() OVER (ORDER BY salary), dense_rank() OVER (PARTITION BY email ORDER BY born) FROM person;
SELECT id, ntile(4) OVER (ORDER BY id), percent_rank() OVER (ORDER BY total), cume_dist() OVER (ORDER BY total) FROM orders;
SELECT id, lag(email) OVER (ORDER BY id), lead(phone, 2, 'none') OVER (ORDER BY id) FROM person;
SELECT region, sum(total), sum(total) / sum(sum(total)) OVER () FROM orders GROUP BY region;
SELECT id FROM person ORDER BY row_number() OVER (PARTITION BY region ORDER BY id), id;

-- same: frames
SELECT id, sum(total) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND CURRENT ROW) FROM orders;
SELECT id, count(*) OVER (ORDER BY placed RANGE BETWEEN INTERVAL '20 days' PRECEDING AND INTERVAL '1 day' FOLLOWING) FROM orders;
SELECT id, sum(qty) OVER (ORDER BY qty GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE TIES) FROM orders;
SELECT id, count(*) FILTER (WHERE qty > 3) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) FROM orders;

-- same: named windows
SELECT id, first_value(email) OVER w, nth_value(email, 2) OVER w FROM person WINDOW w AS (PARTITION BY region ORDER BY id);
SELECT id, last_value(email) OVER (w ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING), count(*) OVER "V"
FROM person WINDOW w AS (PARTITION BY region), "V" AS (w ORDER BY born);
