-- guard: conditions that fail only on hidden rows
SELECT id FROM person WHERE CAST(note AS integer) > 20 AND id > 3;
SELECT id FROM device WHERE readings[2] > 0 AND counts['ok'] >= 0 AND 4 / spec.size.h = 2;
SELECT id FROM numbered_note WHERE number > 20;

-- guard: beneath a filter with a subquery
SELECT id FROM ticket WHERE CAST(body AS integer) > 2;
SELECT t.n, p.id FROM (SELECT CAST(body AS integer) AS n FROM ticket) t, person p, orders o WHERE o.person_id = p.id AND o.id = 1;

-- guard: in an aggregate's own condition
SELECT count(*) FILTER (WHERE CAST(body AS integer) > 2) FROM ticket;

-- guard: a condition that Trino infers from a join
SELECT t.id FROM ticket t JOIN (SELECT CAST(n AS varchar) AS s FROM UNNEST(sequence(1, 9)) u(n)) v ON v.s = t.body
WHERE CAST(v.s AS integer) > 2;

-- guard: a field that is named like a column of a later table
SELECT count(*) FROM (SELECT CAST(ROW(CAST(note AS integer)) AS ROW(id integer)) a FROM person)
JOIN (VALUES 1) v(x) ON a.id > 20 CROSS JOIN orders a;

-- guard: a constant that fails, where only hidden rows meet the rest
SELECT count(*) FROM ticket WHERE id = 2 AND CAST('x' AS integer) = 1;

-- guard: a conversion that fails
SELECT count(*) FROM ticket WHERE CASE WHEN body LIKE 'c%' THEN 100 ELSE 1 END > 0.0000000000000000000000000000000000001;

-- guard: copies of conditions keep an outer join's rows
SELECT p.id, o.id FROM person p LEFT JOIN orders o ON o.person_id = p.id AND 9 / o.qty > 1
WHERE o.region IS NULL AND p.joined < now() AND p.id BETWEEN 1 AND 10 + 20 AND p.name NOT IN ('Ada');
SELECT id FROM orders WHERE placed > TIMESTAMP '2023-06-01 00:00 +02:00' AND placed < now() - INTERVAL '1' DAY;
