-- same: whole tables
SELECT * FROM person ORDER BY id;
SELECT * FROM device ORDER BY id;

-- same: names of columns keep their letter case, and count where there are none
SELECT ID, "Email", p.NAME, id + 1, (region), upper(name) AS Loud, born "Day", 1 year, 2 user, 3 "limit" FROM Person P;

-- same: lambdas, whose arguments hide columns
SELECT id, transform(tags, email -> upper(email)), filter(tags, t -> t <> name), any_match(tags, t->t='red'),
    reduce(ARRAY[1, 2], id, (ssn, x) -> ssn + x, s->-s), zip_with(tags, tags, (a, b) -> a || b || email) FROM person;

-- same: unnest
SELECT d.id, r, n, k, v FROM device d CROSS JOIN UNNEST(readings) WITH ORDINALITY AS t(r, n), UNNEST(counts) m(k, v);
SELECT id, tag FROM person LEFT JOIN UNNEST(tags) AS t(tag) ON true, LATERAL (SELECT email) l;

-- same: rows, maps and arrays
SELECT spec.size.w, d.spec.make, main.device.id, (spec).size, spec[1], readings[1], counts['ok'], custodian.email
FROM main.device, (SELECT CAST(ROW(ROW('x')) AS ROW(spec ROW(make varchar))) AS d) g;
SELECT device.spec.*, ROW(id, spec.make).* AS (a, b), CAST(ROW(id, 1.5) AS ROW(Ab bigint, "C d" double precision)),
    CAST(readings AS ARRAY(varchar(3))), CAST(counts AS MAP(varchar, decimal(5, 1))), MAP(ARRAY['a'], ARRAY[id]),
    CAST(readings AS bigint ARRAY), CAST(ROW(1, 2) AS ROW(int, real))[2] FROM device;

-- same: try
SELECT id, TRY(CAST(email AS int)), TRY_CAST(phone AS integer), try(1 / (id - 1)), IF(active, 1), nullif(id, 2) FROM person;

-- same: literals
SELECT DATE '2020-02-29' + INTERVAL '1' YEAR, TIMESTAMP '2020-01-01 10:00 Europe/Rome', DECIMAL '1.50', 1e2, 1.50, 0x1F,
    1_000, U&'\00e9\+01F642', U&'#0041' UESCAPE '#', to_hex(X'0aFF'), 'a\n''\', JSON '{"a": 1}', TIME '01:02:03', 7%-2,
    UUID '00000000-0000-0000-0000-000000000001', DOUBLE PRECISION '1.5', DATE '2020-01-09' + INTERVAL -'2' DAY, 1!=-1;

-- same: offset before limit, and fetch
(SELECT id, email FROM person) ORDER BY id OFFSET 2 LIMIT 3;
SELECT id FROM person ORDER BY id DESC NULLS FIRST OFFSET 1 ROW FETCH NEXT 2 ROWS WITH TIES;

-- same: paging as PostgreSQL's drivers write it
-- with: [3, 2]
-- twin: SELECT id FROM person ORDER BY id OFFSET $2 LIMIT $1
SELECT id FROM person ORDER BY id LIMIT $1::INTEGER OFFSET ($2);

-- same: values without parentheses, and set operations
SELECT n FROM (VALUES 1, 2, 200) t(n) UNION ALL (SELECT id FROM person EXCEPT VALUES 1, 4) INTERSECT SELECT id FROM ticket;

-- same: aggregates and windows
SELECT region, GROUPING(region), count(*) FILTER (WHERE active), count(DISTINCT email), max_by(email, id), sum(salary),
    listagg(phone, ',' ON OVERFLOW TRUNCATE '..' WITH COUNT) WITHIN GROUP (ORDER BY id) FROM person GROUP BY ROLLUP (region);
SELECT id, lag(email) IGNORE NULLS OVER W, sum(salary) OVER (w ROWS 1 PRECEDING) FROM person WINDOW w AS (ORDER BY id);

-- same: calls with keywords
SELECT extract(year FROM born), substring(email FROM 2 FOR 3), position('@' IN email), trim(LEADING '*' FROM phone),
    normalize(name, NFD), joined AT TIME ZONE 'Asia/Tokyo', format('%s', salary), email LIKE '_*\%%' ESCAPE '\',
    json_value(json_format(profile), 'lax $.home.zip[$N]' PASSING 0 AS n RETURNING integer NULL ON ERROR),
    json_object(KEY 'a' VALUE id), json_query(json_format(profile), 'lax $.home' WITH CONDITIONAL ARRAY WRAPPER),
    id > ALL (VALUES 1, 2), name IS DISTINCT FROM 'Ada' FROM person;

-- same: columns that are named like the keywords of a call
SELECT json_object(KEY key VALUE value, key || 'x': default), json_array(key, returning, error)
FROM (SELECT 'k', email, id, 1, 2 FROM person) t(key, value, default, returning, error);

-- same: recursion
WITH RECURSIVE up(n) AS (VALUES 1 UNION ALL SELECT n + 1 FROM up WHERE false) SELECT email FROM person, up WHERE id = n;

-- same: parameters
-- with: ["north", 3, Decimal("1000.5"), date(1960, 1, 1), [4, 5, 8, 11, 12, 15]]
-- twin: SELECT id, email FROM person WHERE region = $1 AND id > $2 AND salary > $3 AND born >= $4 AND contains($5, id)
SELECT id, email FROM person WHERE region = $1 AND id > $2 AND salary > $3 AND born >= $4 AND id = ANY ($5);
