-- Joins and subqueries.

-- same: inner and outer joins
SELECT p.email, o.id FROM person p INNER JOIN orders o ON o.person_id = p.id;
SELECT p.id, o.id FROM person p LEFT OUTER JOIN orders o ON o.person_id = p.id;
SELECT p.email, o.id FROM person p RIGHT JOIN orders o ON o.person_id = p.id;
SELECT p.id, p.email, o.id FROM person p FULL JOIN orders o ON o.person_id = p.id;
SELECT count(*) FROM person CROSS JOIN orders, ticket;
SELECT e.id, b.email FROM person e LEFT JOIN person b ON b.id = e.boss_id;
SELECT a.id, b.id FROM person a JOIN person b ON a.salary < b.salary AND a.born >= b.born;
SELECT p.id, a.id FROM person p JOIN archive.person a ON a.email = p.email;

-- same: a masked cell of a missing row is NULL
SELECT i.id, m."Full Name", p.phone, p.born FROM product i LEFT JOIN "Mixed Case" m ON m."Id" = i.id LEFT JOIN person p ON p.id = i.id;

-- same: conditions on the outer side
SELECT p.id FROM person p LEFT JOIN orders o ON o.person_id = p.id WHERE o.id IS NULL AND p.id + 0 > 0;
SELECT p.id, o.id FROM person p LEFT JOIN orders o ON o.person_id = p.id AND o.qty > 4 AND p.id > 9 WHERE p.id * 1 < 30;
SELECT p.id, o.id FROM person p LEFT JOIN orders o ON o.person_id = p.id WHERE o.qty > 4 AND p.id * 1 < 30;
SELECT p.id, o.id FROM person p LEFT JOIN orders o ON o.person_id = p.id WHERE (o.qty > 4 OR o.qty IS NULL) AND p.id * 1 < 30;
SELECT p.id, o.id FROM person p FULL JOIN orders o ON o.person_id = p.id WHERE o.qty NOT IN (1, 2) AND abs(o.id) > 0;
SELECT p.id FROM person p LEFT JOIN orders o ON o.person_id = p.id WHERE o.qty IS DISTINCT FROM 3 AND abs(p.id) > 0;
SELECT p.id FROM person p LEFT JOIN orders o ON o.person_id = p.id WHERE (o.qty = 3) IS NOT TRUE AND abs(p.id) > 0;
SELECT p.id FROM person p LEFT JOIN orders o ON o.person_id = p.id WHERE o.qty = 3 IS NULL AND abs(p.id) > 0;
SELECT p.id FROM person p LEFT JOIN orders o ON o.person_id = p.id WHERE 3 IN (o.qty, 3) AND abs(p.id) > 0;

-- same: USING
SELECT * FROM person JOIN archive.person a USING (id);
SELECT * FROM archive.person a LEFT JOIN orders USING (region, id);
SELECT id, p.id, t.id FROM person p RIGHT JOIN ticket t USING (id) WHERE id > 3 AND abs(id) > 0;
SELECT id, p.id, t.id FROM person p FULL JOIN ticket t USING (id) WHERE id > 3 AND abs(id) > 0;
SELECT * FROM archive.person FULL JOIN ticket USING (id) FULL JOIN product USING (id);
SELECT email, count(*) FROM person JOIN archive.person a USING (email) GROUP BY email;

-- same: NATURAL
SELECT * FROM person NATURAL JOIN archive.person a;
SELECT * FROM orders NATURAL LEFT JOIN ticket;
SELECT * FROM archive.person NATURAL FULL JOIN rate;
SELECT count(*) FROM line NATURAL JOIN (SELECT id AS order_id FROM orders) o;
SELECT count(*) FROM person NATURAL JOIN (SELECT 1 AS id, 'x' AS ssn) s;

-- same: nested joins
SELECT p.id, l.n FROM person p LEFT JOIN (orders o JOIN line l ON l.order_id = o.id) ON o.person_id = p.id;
SELECT p.id, l.n FROM person p LEFT JOIN orders o JOIN line l ON l.order_id = o.id ON o.person_id = p.id;
SELECT p.email, t.body FROM ((person p JOIN orders o ON (o.person_id = p.id)) LEFT JOIN ticket t ON (t.person_id = p.id));
SELECT j.email, j.body FROM (archive.person JOIN ticket USING (id)) AS j;
SELECT i.category, p.region, sum(l.quantity * i.price) AS revenue
FROM line l, orders o, person p, product i
WHERE l.order_id = o.id AND o.person_id = p.id AND l.product_id = i.id AND o.placed >= DATE '2023-06-01' GROUP BY 1, 2;

-- same postgres: an alias for the USING columns
SELECT j.id, j.*, email FROM person JOIN ticket USING (id) AS j;

-- same: lateral subqueries
SELECT p.id, o.* FROM person p, LATERAL (SELECT id, total FROM orders WHERE person_id = p.id ORDER BY placed DESC LIMIT 1) o;
SELECT p.id, s.n FROM person p LEFT JOIN LATERAL (SELECT count(*) AS n FROM orders o WHERE o.person_id = p.id) s ON true;
SELECT p.id, s.loud FROM person p CROSS JOIN LATERAL (SELECT upper(email) AS loud) s;
SELECT id, v.* FROM person, LATERAL (VALUES ('mail', email), ('phone', phone)) v(kind, contact);
SELECT p.id, tag FROM person p, unnest(p.tags) AS t(tag);
SELECT o.id, g FROM orders o, generate_series(1, o.qty) AS s(g) WHERE o.id < 9;
SELECT p.id, u.* FROM person p LEFT JOIN LATERAL unnest(tags) WITH ORDINALITY AS u(tag, place) ON true;

-- same: scalar subqueries
SELECT id, (SELECT max(total) FROM orders o WHERE o.person_id = p.id) FROM person p;
SELECT (SELECT email FROM person WHERE id = 3), (SELECT email FROM person WHERE id = 4);
SELECT id FROM person p WHERE salary > (SELECT avg(salary) FROM person WHERE region = p.region);
SELECT id, (SELECT count(*) FROM person WHERE person.id < orders.id) FROM orders;
SELECT id, (SELECT (SELECT email) FROM product WHERE id = 1) FROM person;
SELECT id FROM person p ORDER BY (SELECT count(*) FROM orders WHERE person_id = p.id), id;
SELECT ARRAY(SELECT email FROM person ORDER BY id);

-- same: EXISTS, IN and quantifiers
SELECT id FROM person p WHERE EXISTS (SELECT * FROM orders WHERE person_id = p.id AND total > 100);
SELECT id FROM person p WHERE NOT EXISTS (SELECT 1 FROM orders WHERE person_id = p.id AND p.id > 9 AND qty * 2 > 3);
SELECT id FROM product WHERE id NOT IN (SELECT id FROM person);
SELECT id FROM person WHERE id NOT IN (SELECT person_id FROM orders);
SELECT id FROM orders WHERE (person_id, region) IN (SELECT id, region FROM person);
SELECT id, id = ANY (SELECT id FROM person), id > ALL (SELECT id FROM ticket), id < SOME (SELECT qty FROM orders) FROM product;
SELECT EXISTS (SELECT 1 FROM person WHERE region = 'west'), 3 IN (SELECT id FROM person);
SELECT p.id FROM person p JOIN orders o ON o.id = (SELECT min(id) FROM orders WHERE person_id = p.id);

-- same: an outer condition stays outside
SELECT * FROM (SELECT id FROM person ORDER BY id LIMIT 5) s WHERE id > 2 AND abs(id) > 0;
SELECT * FROM (SELECT id, row_number() OVER (ORDER BY id) AS n FROM person) s WHERE id > 9;
SELECT * FROM (SELECT DISTINCT ON (region) id FROM person ORDER BY region, id) s WHERE id > 1;
SELECT * FROM (SELECT id + 1 AS id, boss_id AS score FROM person) s WHERE id = 2 OR score = 3;
SELECT * FROM (SELECT id AS boss_id, boss_id AS id FROM person) s WHERE id = 3 AND abs(boss_id) > 0;
WITH c AS (SELECT id FROM person) SELECT * FROM c a, c b WHERE a.id = 1 AND abs(b.id) < 9;

-- fails: subqueries of the wrong size or scope
SELECT (SELECT id FROM orders);
SELECT id FROM orders WHERE id IN (SELECT id, body FROM ticket);
SELECT * FROM orders JOIN ticket USING (total);
SELECT region FROM orders JOIN rate USING (id);

-- fails postgres: a sibling without LATERAL
SELECT * FROM orders o, (SELECT o.id) s;
