-- The SQL that only DuckDB has.

-- same: FROM first
FROM person;
FROM person SELECT id, email WHERE id < 9 ORDER BY id;
FROM (FROM orders WHERE qty > 3) JOIN (FROM person SELECT id AS person_id, email) USING (person_id);
WITH c AS (FROM ticket) FROM c SELECT count(*);
FROM archive.person UNION ALL FROM archive.person;
FROM product WHERE id IN (FROM person SELECT id);

-- same: EXCLUDE, REPLACE and RENAME
SELECT * EXCLUDE (profile, tags) FROM person;
SELECT p.* EXCLUDE email, o.total FROM person p JOIN orders o ON o.person_id = p.id;
SELECT * EXCLUDE (a.email, t.id) FROM archive.person a, ticket t WHERE a.id = t.id;
SELECT * REPLACE (upper(email) AS email, salary / 2 AS salary) FROM person;
SELECT * EXCLUDE (gone) REPLACE (-id AS id) RENAME (email AS mail) FROM archive.person;
FROM (SELECT * RENAME (id AS boss_id, boss_id AS id) FROM person) WHERE id = 3;
FROM (SELECT * REPLACE (id + 1 AS id) FROM person) WHERE id = 2;
FROM (SELECT * EXCLUDE (id) FROM orders) s(id) WHERE id > 20;
SELECT * LIKE '%n' FROM person;
SELECT * SIMILAR TO 's.*' FROM person;

-- fails: a denied column cannot be excluded or replaced
SELECT * EXCLUDE (ssn) FROM person;
SELECT * REPLACE (1 AS ssn) FROM person;
SELECT COLUMNS('ssn') FROM person;
SELECT COLUMNS(['id', 'ssn']) FROM person;
SELECT p['ssn'] FROM person p;

-- same: COLUMNS
SELECT min(COLUMNS(*)), count(COLUMNS(*)) FROM archive.person;
SELECT COLUMNS('^(s|e)') FROM person;
SELECT COLUMNS(lambda c: c LIKE '%n%') FROM person;
SELECT max(COLUMNS(* EXCLUDE (profile, tags))) FROM person;
SELECT COLUMNS('(em)ail|(ph)one') AS 'x_\1\2' FROM person;
SELECT id FROM person WHERE COLUMNS('email|phone') IS NOT NULL;
SELECT COLUMNS(a.*) FROM archive.person a ORDER BY COLUMNS(*);
SELECT concat_ws('|', *COLUMNS(*)) AS whole FROM person;
SELECT coalesce(UNPACK(COLUMNS(['email', 'phone']))) AS contact FROM person;

-- same: QUALIFY
SELECT id, email FROM person QUALIFY row_number() OVER (PARTITION BY region ORDER BY salary DESC, id) <= 2;
SELECT id, rank() OVER w AS place FROM orders WHERE qty > 1 WINDOW w AS (ORDER BY total) QUALIFY place < 4;
FROM (FROM orders QUALIFY row_number() OVER (PARTITION BY status ORDER BY id) = 1) WHERE id > 2;

-- same: PIVOT with a list
PIVOT orders ON region IN ('north', 'west') USING sum(total) GROUP BY status;
PIVOT orders ON region IN ('north' AS n, 'east' AS e) USING sum(total) AS sum, count(*) AS n GROUP BY status ORDER BY status LIMIT 3;
SELECT * FROM (SELECT region, status, qty FROM orders) PIVOT (sum(qty) FOR region IN ('north', 'west'));
SELECT p.* FROM orders PIVOT (count(*) FOR status IN ('new', 'paid') GROUP BY region) AS p WHERE p.region = 'east';
FROM archive.person PIVOT (max(email) FOR region IN ('north', 'west'));
WITH c AS (FROM orders) PIVOT c ON qty IN (0, 1) USING count(*) GROUP BY region;

-- same: PIVOT finds its columns among visible rows
PIVOT orders ON region USING sum(total) GROUP BY status;
PIVOT archive.person ON email USING count(*) GROUP BY region;
PIVOT ticket ON team;
PIVOT orders ON region, status USING count(*) GROUP BY qty;
PIVOT orders ON year(placed) || region USING max(qty) GROUP BY status;
PIVOT (SELECT p.region, o.status FROM person p JOIN orders o ON o.person_id = p.id) ON region;
PIVOT person p JOIN ticket t ON t.person_id = p.id ON team USING count(*) GROUP BY region;
PIVOT active_person ON region USING count(*) GROUP BY born;

-- same: PIVOT among CTEs and subqueries
WITH c AS (SELECT region, status, total FROM orders) PIVOT c ON region USING sum(total);
WITH orders AS (SELECT region, status FROM orders WHERE qty < 5) PIVOT orders ON region;
WITH wide AS (PIVOT orders ON region USING count(*) GROUP BY status) FROM wide;
WITH a AS (FROM orders), b AS (PIVOT a ON region USING count(*) GROUP BY status) SELECT * FROM b WHERE status = 'new';
SELECT * FROM (PIVOT orders ON region USING count(*) GROUP BY status) a JOIN (PIVOT orders ON qty USING count(*) GROUP BY status) b USING (status);

-- same: UNPIVOT
UNPIVOT (SELECT id, email, phone FROM person) ON email, phone INTO NAME kind VALUE contact;
UNPIVOT archive.person ON email, region;
UNPIVOT (SELECT COLUMNS(*)::text FROM person) ON COLUMNS(* EXCLUDE (id));
SELECT id, kind, contact FROM person UNPIVOT INCLUDE NULLS (contact FOR kind IN (email AS 'mail', phone));
FROM archive.person UNPIVOT (v FOR k IN (email, region)) u WHERE u.id > 3;
WITH c AS (SELECT id, qty, person_id FROM orders) UNPIVOT c ON qty, person_id ORDER BY id, name LIMIT 9;

-- same: ALL and BY NAME
SELECT region, email, count(*) FROM person GROUP BY ALL ORDER BY ALL;
SELECT id, email FROM person UNION ALL BY NAME SELECT total, id FROM orders;
FROM archive.person UNION BY NAME FROM ticket;

-- same: aliases in their own select
SELECT id + 1 AS next, next * 2 FROM person WHERE next > 5;
SELECT -id AS id FROM person WHERE id > 5;
SELECT upper(email) AS ssn FROM person WHERE ssn LIKE 'A%';
SELECT mail: email, twice: id * 2, FROM p: person WHERE p.id < 9;
SELECT id AS 'my id' FROM person;

-- same: more joins
SELECT id FROM person p SEMI JOIN orders o ON o.person_id = p.id;
FROM product ANTI JOIN person USING (id);
SELECT o.id, r.factor FROM orders o ASOF JOIN rate r ON o.placed >= r.since;
SELECT o.id, r.factor FROM orders o ASOF LEFT JOIN rate r ON o.region = r.region AND o.placed >= r.since WHERE r.factor > 20;
SELECT i.id, a.email FROM product i POSITIONAL JOIN archive.person a WHERE a.id > 2;
SELECT p.id, n FROM person p, (SELECT count(*) AS n FROM orders WHERE person_id = p.id);

-- same: nested values
FROM device;
SELECT spec.make, d.spec.size.w, spec['make'], (spec).size, custodian.email, counts['ok'], readings[-1], readings[2:] FROM device d;
SELECT spec.*, unnest(custodian) FROM device;
SELECT p.email, (p).phone, struct_extract(p, 'born') FROM person p;
SELECT unnest(a) FROM archive.person a;
SELECT {'id': id, mail: email}, struct_pack(m := email), MAP {'k': phone}, [email, phone], (id, email) FROM person;
SELECT id FROM device WHERE spec.size.w > 3 AND id < 12;

-- same: lambdas and methods
SELECT list_transform(tags, lambda t: t || email), list_filter(tags, lambda t, i: i > 1) FROM person;
SELECT list_transform([1, 2], lambda email: email + id), [upper(t) FOR t IN tags IF t <> 'red'] FROM person;
SELECT email.upper(), p.email.split('@')[2], (name || 'x').lower().len(), 'a'.upper() FROM person p;

-- same: functions and operators
SELECT id // 2, id ** 2, id == 1, name ^@ 'A', name GLOB 'A*', 'red' IN tags, email[1:2], TRY_CAST(note AS integer), TRY(email::integer), if(active, 1, 0) FROM person;
SELECT strftime(placed, '%Y-%m'), date_diff('day', placed, DATE '2025-01-01'), time_bucket(INTERVAL 2 WEEK, placed), placed + INTERVAL (qty) DAY, dayname(placed) FROM orders;
SELECT arg_max(email, id), list(id ORDER BY id DESC), median(score), quantile_cont(score, [0.25, 0.75]), count(), count(*) FILTER (active), max(id, 2), first(phone ORDER BY id) FROM person;
SELECT id, lag(email IGNORE NULLS) OVER (ORDER BY id), typeof(email), typeof(salary), typeof(born) FROM person;
SELECT json_extract_string(profile, '$.home.zip[0]'), json_keys(profile), profile.lang, json_object('m', email) FROM person;
SELECT id FROM person WHERE profile ->> 'lang' = 'de' AND id > 3;
SELECT id::utinyint, id::hugeint, [id]::bigint[], {a: id}::STRUCT(a text), 1_000, name COLLATE nocase = 'ADA' FROM person;
SELECT range, email FROM range(5) LEFT JOIN person ON id = range;

-- same: samples and shares
SELECT id FROM person USING SAMPLE 100 PERCENT (bernoulli);
SELECT count(*) FROM person USING SAMPLE 5 ROWS;
SELECT count(*) FROM orders TABLESAMPLE reservoir(7 ROWS);
SELECT id FROM person ORDER BY id LIMIT 25%;

-- same: DESCRIBE and SUMMARIZE
SELECT column_name, column_type FROM (DESCRIBE person);
DESCRIBE SELECT email, salary * 2 FROM person;
SELECT column_name, min, max, count, null_percentage FROM (SUMMARIZE person);
SELECT column_name, min, max FROM (SUMMARIZE SELECT card, qty FROM orders);

-- same: methods in every place
SELECT email.upper() AS loud, CAST(email.len() AS integer) AS size, email.upper().lower() AS quiet FROM person;
SELECT id FROM person WHERE email.contains('@') ORDER BY email.upper(), id;
