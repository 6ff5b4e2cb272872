-- Expressions without aliases, so that each one's name and type is compared too.

-- same: arithmetic
SELECT 2^3, id % 4, mod(id, 4), -id, - -id, +id, id / 4, id / 4.0, 1 - (2 - id), 2 * -id, -2^2 FROM person;
SELECT round(salary / 7, 2), ceil(score), ceiling(score), floor(score), trunc(salary), abs(-id), power(id, 2), log(id), sign(id) FROM person;
SELECT id & 3, id | 8, id << 2, ~id, 1e3, .5, 5., 1.50, 3000000000, 12345678901234567890, -2147483648 FROM person;

-- same: text
SELECT substr(email, 2, 3), substring(email FROM 2 FOR 3), substring(email, 2), position('@' IN email), strpos(email, '@') FROM person;
SELECT trim(name), trim(BOTH 'a' FROM name), trim(LEADING FROM name), ltrim(name, 'A'), lpad(name, 8, '.'), left(name, 2), right(name, -1) FROM person;
SELECT name || ' <' || email || '>', concat(name, id), concat_ws('-', name, phone), split_part(email, '@', 2), replace(email, '*', ''), md5(email) FROM person;
SELECT length(name), char_length(name), reverse(name), translate(name, 'aé', 'AE'), regexp_replace(email, '\*+', '#', 'g') FROM person;
SELECT 'it''s', E'tab\there', $$a 'b' \c$$, $x$ $$ $x$, '', '--', '/* x */', '$1', 'a;b', '李', 'back\';
SELECT 'one'
  'two';

-- same: patterns
SELECT title LIKE '%\%%' ESCAPE '\', title NOT LIKE 'a#_%' ESCAPE '#', title ILIKE 'tea%', title ~~ 'T%', title !~~* 't%' FROM product;
SELECT name SIMILAR TO '(A|a)da', name NOT SIMILAR TO 'Ada', name ~ 'A.a', name !~ 'A.a' FROM person;

-- same: conditions
SELECT CASE WHEN active THEN 'y' WHEN NOT active THEN 'n' END, CASE region WHEN 'east' THEN id ELSE 0 END, CASE WHEN true THEN 1 ELSE id END FROM person;
SELECT coalesce(email, phone, '-'), nullif(region, 'east'), greatest(id, boss_id), least(id, 9) FROM person;
SELECT active IS TRUE, active IS NOT FALSE, active IS UNKNOWN, email ISNULL, email NOTNULL, email IS NOT DISTINCT FROM phone FROM person;
SELECT id NOT BETWEEN 3 AND 9, id IN (1, NULL), NOT id = 1, NOT active IS NULL, id != 2, (id, region) < (9, 'n'), id BETWEEN 1 AND 5 AND active FROM person;
SELECT id FROM person WHERE id < 5 OR id > 30 AND NOT active OR abs(id) = 9;
SELECT id FROM person WHERE NOT id > 5 AND abs(id) > 0;
SELECT id FROM person WHERE id NOT BETWEEN 5 AND 30 AND abs(id) > 0;

-- same: casts
SELECT id::text, CAST(id AS bigint), salary::integer, id::numeric(6,1), id::double precision, id::real, name::varchar(3), born::timestamp, uid::text FROM person;
SELECT status::text, status > 'new', 'paid'::stage FROM orders WHERE status IN ('paid', 'sent');
SELECT CAST(born AS timestamp without time zone), TIMESTAMP WITH TIME ZONE '2024-01-01 10:00+02', '10:30'::time without time zone, CAST(NULL AS integer ARRAY) FROM person;
SELECT '1'::int + 1, -1::smallint, CAST('t' AS boolean), CAST(NULL AS date), '2024-01-01'::timestamp with time zone, '1 day'::interval, 'ab'::char(3), '10:30'::time;

-- same: dates
SELECT date_part('year', born), extract(month FROM born), extract(epoch FROM joined), extract('dow' FROM born), date_trunc('quarter', joined) FROM person;
SELECT born + 1, born - DATE '1970-01-01', born + INTERVAL '1 month', joined - INTERVAL '2' DAY, joined AT TIME ZONE 'Asia/Tokyo', joined::date FROM person;
SELECT placed - TIMESTAMP '2023-01-01 12:00', make_date(2024, qty + 1, 1), age(placed, TIMESTAMP '2020-01-01'), placed::time FROM orders;
SELECT now()::date - current_date, current_timestamp > placed, localtimestamp > placed FROM orders;
SELECT count(*) FROM orders WHERE placed > now() - INTERVAL '200 years' AND placed <= current_date + 9999;
SELECT id FROM orders WHERE placed BETWEEN '2023-03-01' AND '2023-09-01' AND abs(id) > 0;
SELECT id FROM ticket WHERE opened >= DATE '2024-03-01' + INTERVAL '1 month' AND opened < '2024-09-01'::date;

-- same: time zones
SET TimeZone = 'America/Los_Angeles';
SELECT id, joined, joined::date, date_trunc('day', joined) FROM person WHERE joined > '2023-03-01 17:00';
SET TimeZone = 'UTC';

-- same: arrays
SELECT tags[1], tags[1:2], array_length(tags, 1), 'red' = ANY (tags), tags || ARRAY['x'], tags @> ARRAY['green'], tags && ARRAY['red'] FROM person;
SELECT unnest(tags), array_to_string(tags, '/'), string_to_array(email, '@'), (string_to_array(email, '@'))[2], ARRAY[id, boss_id] FROM person;
SELECT id FROM person WHERE id = ANY (ARRAY[1, 3, 4]) AND abs(id) > 0;

-- same: JSON
SELECT profile -> 'home', profile ->> 'lang', profile -> 'home' -> 'zip' ->> 0, (profile ->> 'kids')::integer, to_json(email) FROM person;
SELECT id FROM person WHERE (profile ->> 'lang') = 'de' AND id > 3;
SELECT attrs ->> 'size', count(*) FROM product GROUP BY 1;

-- same postgres: PostgreSQL's functions
SELECT to_char(born, 'YYYY-MM'), to_char(salary, '9G999D00'), initcap(name), format('%s/%L', id, email), overlay(email PLACING '#' FROM 2 FOR 1) FROM person;
SELECT regexp_match(email, '@(.*)'), substring(email FROM '@.*'), name ~* '^a', name LIKE ANY (ARRAY['A%', 'B%']), name COLLATE "C", id BETWEEN SYMMETRIC 9 AND 3 FROM person;
SELECT (born, born + 400) OVERLAPS (DATE '1980-01-01', INTERVAL '9 years'), daterange(born, NULL) @> DATE '1990-06-01', make_interval(days => id), |/ id, @ -id, id # 1 FROM person;
SELECT pg_typeof(email)::text, pg_typeof(salary)::text, pg_typeof(born)::text, num_nulls(email, phone), id OPERATOR(pg_catalog.+) 1, pg_catalog.upper(email) FROM person;
SELECT B'101', X'1f', N'a', '\x01'::bytea, '{1,2}'::int[], ARRAY[[1, 2], [3, 4]], ARRAY[]::text[], INTERVAL '1-2' YEAR TO MONTH, 1::"char", 'a'::character varying(4), '10.0.0.0/8'::cidr;
SELECT id FROM product WHERE to_tsvector('english', title) @@ plainto_tsquery('english', 'tea');
SELECT mode() WITHIN GROUP (ORDER BY born), rank(3000) WITHIN GROUP (ORDER BY salary), concat_ws(',', VARIADIC array_agg(id ORDER BY id)) FROM person;

-- same postgres: PostgreSQL's JSON
SELECT attrs ? 'size', attrs ?| ARRAY['a', 'size'], attrs @> '{"size": 1}', attrs #>> '{colors,0}', attrs - 'size', attrs['size'], attrs @? '$.colors[1]' FROM product;
SELECT json_build_object('mail', email), jsonb_path_query_first(profile::jsonb, '$.home.zip[0]') FROM person;
SELECT p.id, e.key, e.value::text FROM person p, json_each(p.profile) e;
SELECT id, color FROM product, jsonb_array_elements_text(attrs -> 'colors') color;
SELECT id, r.* FROM person, json_to_record(profile) AS r(lang text, kids integer);
SELECT id, (jsonb_each_text(attrs)).* FROM product;
SELECT jsonb_object_agg(id, email) FROM person;

-- same postgres: functions as tables
SELECT d::date, count(o.id) FROM generate_series(DATE '2023-01-01', DATE '2023-06-01', INTERVAL '1 month') d
LEFT JOIN orders o ON date_trunc('month', o.placed) = d GROUP BY 1 ORDER BY 1;
SELECT * FROM ROWS FROM (generate_series(1, 3), unnest(ARRAY(SELECT email FROM person ORDER BY id))) WITH ORDINALITY;
SELECT * FROM unnest(ARRAY[1, 3], ARRAY['a', 'b']) u(id, label) LEFT JOIN archive.person USING (id);

-- same postgres18: standard JSON
SELECT JSON_OBJECT('mail': email, 'id' VALUE id), JSON_ARRAY(id, phone), email IS JSON FROM person;
SELECT JSON_VALUE(attrs, '$.size' RETURNING integer), JSON_EXISTS(attrs, '$.colors[0]'), JSON_QUERY(attrs, '$.colors') FROM product;
SELECT JSON_ARRAYAGG(email ORDER BY id), JSON_OBJECTAGG(id: id) IS NOT NULL FROM person;

-- same postgres18: recent syntax
SELECT 1_000, 0xFF, 0b11, joined AT LOCAL FROM (SELECT joined FROM person);

-- same: what reporting tools write
SELECT "t0"."region" AS "region", SUM("t0"."total") AS "sum:total:ok" FROM (SELECT * FROM orders) "t0" GROUP BY 1 HAVING (COUNT(1) > 0);
SELECT * FROM (SELECT "person"."id", "person"."email" FROM "person") AS "_" WHERE (0 = 1) LIMIT 1;
select "rows"."status" as "status", count(1) as "a0" from (select "_"."status" from "orders" "_" where "_"."qty" >= 2 and not "_"."total" is null) "rows" group by "status" limit 1000001;
SELECT CAST(EXTRACT(YEAR FROM "orders"."placed") AS INTEGER) AS "yr:placed:ok", COUNT(DISTINCT "orders"."person_id") AS "ctd" FROM "orders" "orders" GROUP BY 1;
SELECT (TO_JSON(1)) AS "x", (CASE WHEN (1=1) THEN 'Yes' ELSE 'No' END) AS "orders.flag", COALESCE(SUM(orders."total"), 0) AS "orders.total" FROM orders AS orders FETCH NEXT 500 ROWS ONLY;
WITH firsts AS (SELECT person_id, min(date_trunc('quarter', placed)) AS cohort FROM orders GROUP BY 1)
SELECT cohort, date_trunc('quarter', placed) AS period, round(100.0 * count(DISTINCT person_id) / max(count(DISTINCT person_id)) OVER (PARTITION BY cohort), 1) AS kept
FROM firsts JOIN orders USING (person_id) GROUP BY 1, 2 ORDER BY 1, 2;
