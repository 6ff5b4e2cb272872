-- Plain queries, names and ordering.

-- same: every table
SELECT * FROM person;
SELECT * FROM orders;
SELECT * FROM line;
SELECT * FROM product;
SELECT * FROM ticket;
SELECT * FROM rate;
SELECT * FROM "Mixed Case";
SELECT * FROM archive.person;

-- same: TABLE statement
TABLE person;
TABLE archive.person ORDER BY id DESC LIMIT 3;

-- same: no table
SELECT 1, 'a', NULL, true;
SELECT 1 WHERE false;

-- same: counts
SELECT count(*), count(email), count(DISTINCT email), count(1) FROM person;
SELECT count(*) FROM ticket;

-- same: predicates see masked values
SELECT id FROM person WHERE email LIKE '%canary%';
SELECT id FROM person WHERE email = 'a***@example.com';
SELECT id FROM person WHERE salary BETWEEN 2000 AND 4000 AND born >= '1980-01-01';
SELECT id FROM person WHERE born = '1990-01-01' OR phone IN ('***0001', '***0004');

-- same: sorts see masked values
SELECT id FROM person ORDER BY salary DESC NULLS LAST, born NULLS FIRST, id;
SELECT id FROM person ORDER BY email, id LIMIT 5;

-- same: order by position, alias and expression
SELECT name, id FROM person ORDER BY 1 DESC, 2;
SELECT -id AS id FROM person ORDER BY id;
SELECT -id AS id FROM person ORDER BY person.id;
SELECT id AS email FROM person ORDER BY email;
SELECT name FROM person ORDER BY length(name) + id, id;

-- same: limits
SELECT id FROM person ORDER BY id LIMIT 3 OFFSET 2;
SELECT id FROM person ORDER BY id OFFSET 2 LIMIT 3;
SELECT id FROM person ORDER BY id LIMIT ALL;
SELECT id FROM person ORDER BY id LIMIT NULL;
SELECT id FROM person ORDER BY id LIMIT 0;
SELECT id FROM person ORDER BY id LIMIT 1 + 2;
SELECT id FROM person ORDER BY id LIMIT (SELECT count(*) FROM ticket);

-- same: FETCH FIRST
SELECT id FROM person ORDER BY id OFFSET 1 ROW FETCH NEXT 2 ROWS ONLY;
SELECT id FROM person ORDER BY id FETCH FIRST ROW ONLY;

-- same postgres: WITH TIES
SELECT region FROM person ORDER BY region FETCH FIRST 2 ROWS WITH TIES;

-- same postgres: ORDER BY USING
SELECT id FROM person ORDER BY id USING >;

-- same: DISTINCT
SELECT DISTINCT email FROM person;
SELECT ALL region FROM person;
SELECT DISTINCT(region), active FROM person;

-- same: DISTINCT ON
SELECT DISTINCT ON (region) region, id, email FROM person ORDER BY region, id DESC;
SELECT DISTINCT ON (1, active) email, id FROM person ORDER BY 1, active, id;
SELECT * FROM (SELECT DISTINCT ON (person_id) * FROM orders ORDER BY person_id, placed DESC) o WHERE id > 40;

-- same: stars among columns
SELECT id, *, p.* FROM person p;
SELECT o.*, p.name FROM orders o, person p WHERE p.id = o.person_id;

-- same: quoted names
SELECT "Id", "Full Name", "select", "größe", "a""b" FROM "Mixed Case";
SELECT größe, "M x"."Id", "M x".select FROM "Mixed Case" AS "M x";

-- same: letter case
SeLeCt ID, Person.EMAIL FrOm PERSON wHeRe Id < 9;
SELECT P.id AS Big, p.name "Bigger" FROM Archive.Person a JOIN person P ON P.id = A.id;

-- same duckdb: quoted names in any case
SELECT "ID", "full name", m."GRößE" FROM "MIXED case" M;

-- fails postgres: quoted names keep their case
SELECT * FROM "Person";
SELECT id FROM "Mixed Case";
SELECT "EMAIL" FROM person;

-- same postgres: qualified names
SELECT public.person.id, person.email, public.person.* FROM public.person;
SELECT public.person.email, archive.person.email FROM public.person JOIN archive.person USING (id);
-- twin: SELECT person.email FROM person
SELECT shop.public.person.email FROM shop.public.person;

-- same duckdb: qualified names
SELECT main.person.id, person.email FROM main.person;
SELECT main.person.email, archive.person.email FROM main.person JOIN archive.person USING (id);
SELECT shop.main.person.email, shop.person.id FROM shop.main.person;
SELECT * FROM shop.person;
SELECT person.* FROM shop.archive.person;

-- same postgres: search path
SET search_path = 'archive';
SELECT * FROM person;
RESET search_path;
SELECT * FROM person;

-- same duckdb: search path
SET search_path = 'archive';
SELECT * FROM person;
-- twin: SET search_path = 'shop.main'
RESET search_path;
SELECT * FROM person;

-- same: alias that names another table
SELECT orders.email FROM person orders;
SELECT payroll.id, person.total FROM person AS payroll JOIN orders AS person ON person.person_id = payroll.id;

-- same: aliases that resemble the rewriter's
SELECT govern_row.email FROM person govern_row;
SELECT govern_1.email, govern_2.id FROM person govern_1 JOIN orders govern_2 ON govern_2.person_id = govern_1.id;
WITH govern_1 AS (SELECT 1 AS id), govern_2 AS (SELECT 2 AS id) SELECT * FROM govern_1, govern_2, person;

-- same: column alias lists
SELECT * FROM person p(a, b, c);
SELECT c, email FROM person p(email, b, c) WHERE email < 9;
SELECT * FROM person AS p(a, b, c, d, e, f, g, h) WHERE e = 'north';
SELECT * FROM (SELECT id, email FROM person) s(x) WHERE x > 3;

-- same: keywords as aliases
SELECT id AS order, name AS from, region AS user, 1 AS limit, 2 AS table FROM person;
SELECT id AS year, name AS value, region AS type, 1 AS date, 2 AS count, 3 AS position, 4 AS left FROM person;
SELECT data.id, source.id, key.id FROM person data, product source, rate key WHERE data.id = source.id AND key.id = 1;

-- same: keywords as column names
SELECT year, month, day, value, key, time, date, text, first, last, rows, range, level, name, type, comment, percent
FROM (VALUES (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17))
t(year, month, day, value, key, time, date, text, first, last, rows, range, level, name, type, comment, percent);
SELECT timestamp, interval, position, filter, format, index, partition, current, row, values, trim, extract, exists
FROM (VALUES (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13))
t(timestamp, interval, position, filter, format, index, partition, current, row, values, trim, extract, exists);

-- same: aliases without AS
SELECT id ident, upper(name) loud, count(*) OVER () total, 'x' label, 1 "one" FROM person;

-- same postgres: keywords as aliases without AS
SELECT id name, region value, count(*) OVER () count, 1 user, 2 desc, 3 end, 4 left, 5 is FROM person;

-- same: duplicate output names
SELECT id, id, email AS id FROM person;
SELECT * FROM (SELECT p.id, o.id FROM person p JOIN orders o ON o.person_id = p.id) s;

-- same: long names
SELECT id AS a234567890123456789012345678901234567890123456789012345678901234567890 FROM person;
SELECT t234567890123456789012345678901234567890123456789012345678901234567890.email
FROM person t234567890123456789012345678901234567890123456789012345678901234567890;

-- same: comments and spacing
/* a 'quote and a "name */ SELECT/**/id -- FROM payroll
, /* nested /* deeper */ still */ email FROM	person--last;
SELECT(id)FROM"person"WHERE(id)in(1,4)AND'a'='a';

-- same: parenthesized queries
((SELECT id, email FROM person));
(SELECT id FROM person ORDER BY id LIMIT 4);
(SELECT id FROM person) ORDER BY id DESC LIMIT 2;
(WITH c AS (SELECT id FROM person) SELECT * FROM c) ORDER BY 1;

-- same postgres: empty select list
SELECT FROM person;
SELECT count(*) FROM (SELECT FROM orders) s WHERE EXISTS (SELECT FROM person);

-- same: VALUES
VALUES (1, 'a'), (2, NULL);
SELECT * FROM (VALUES (1, 'x'), (4, 'y')) v(id, label) JOIN person USING (id);
SELECT * FROM (VALUES (1, 2.5)) v;
VALUES ((SELECT min(email) FROM person)), ('z') ORDER BY 1 LIMIT 1;

-- same: whole rows
SELECT p FROM archive.person p;
SELECT person FROM archive.person;
SELECT to_json(p) FROM archive.person p;
SELECT row_to_json(m) FROM "Mixed Case" m;
SELECT CAST(p AS text) FROM person p;
SELECT count(DISTINCT o), count(o) FROM orders o;

-- same postgres: fields of whole rows
SELECT (p).email, (p.*).id, (p).* FROM person p;
SELECT ROW(p.*), ROW(p.*, 1)::text, to_jsonb(p.*) FROM person p;
SELECT email(p) FROM person p;
SELECT (s.p).email FROM (SELECT p FROM person p) s;
SELECT o FROM orders o WHERE o IS NOT NULL ORDER BY o;
SELECT p.id, o IS NULL, count(o.*) FROM person p LEFT JOIN orders o ON o.person_id = p.id GROUP BY 1, 2;

-- same postgres: arrays of whole rows
SELECT array_agg(p ORDER BY id)::text FROM archive.person p;
SELECT u.email FROM unnest(ARRAY(SELECT email FROM archive.person)) u(email);
SELECT json_agg(p ORDER BY id), jsonb_agg(to_jsonb(p) - 'id' ORDER BY id) FROM person p;
SELECT ((array_agg(o ORDER BY placed DESC))[1])::text FROM orders o GROUP BY region;

-- same: views
SELECT * FROM person_card;
SELECT * FROM active_person WHERE email LIKE 'a%';
SELECT * FROM region_sales;
SELECT * FROM mailbox;
SELECT * FROM archive.everyone;
SELECT * FROM chain;

-- same: window in a view ranks only visible rows
SELECT * FROM ranked_order;
SELECT * FROM ranked_order WHERE id > 50 AND region = 'east';

-- same: views joined to their tables
SELECT a.email, p.email, m.address FROM active_person a JOIN person p USING (id) JOIN mailbox m ON m.who = p.id;
SELECT a FROM active_person a;

-- same: a view is not captured by a CTE
WITH person AS (SELECT 1 AS id), person_card AS (SELECT 2 AS id) SELECT * FROM active_person, person;

-- same postgres: partitions
SELECT * FROM event;
SELECT * FROM event_2023;
SELECT * FROM ONLY event;
SELECT id, email FROM event WHERE day >= '2024-01-01';
SELECT id, day, email FROM event GROUP BY id, day;

-- same postgres: inheritance
SELECT * FROM vehicle;
SELECT * FROM ONLY vehicle;
SELECT * FROM ONLY (vehicle) v;
SELECT * FROM vehicle *;
SELECT * FROM truck;
TABLE ONLY vehicle;

-- same postgres: samples
SELECT id, email FROM person TABLESAMPLE BERNOULLI (100);
SELECT id FROM person p TABLESAMPLE SYSTEM (0) REPEATABLE (1);

-- fails: unknown and ambiguous names
SELECT nothing_here FROM person;
SELECT q.id FROM person p;
SELECT person.id FROM person p;
SELECT id FROM person, orders;
SELECT * FROM nowhere;
SELECT * FROM nowhere.person;
SELECT id FROM person ORDER BY 7;

-- fails: bad syntax
SELECT * FROM;
SELECT (1 FROM person;
SELECT id FROM person WHERE;
SELECT 'open FROM person;
SELEC 1;
SELECT id FROM person ORDER id;

-- fails: more aliases than columns
SELECT * FROM archive.person p(a, b, c, d, e);

-- fails postgres: a table named twice
SELECT 1 FROM person, person;
