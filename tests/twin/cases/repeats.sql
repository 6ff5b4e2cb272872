-- Parameters, and statements that share a shape: a cached plan must not keep an earlier statement's values.

-- same: parameters in conditions
-- with: [1]
-- with: [3]
-- with: [70000]
-- with: [None]
SELECT id, email FROM person WHERE id = $1;
-- with: ["north", 2]
-- with: ["west", 0]
SELECT id FROM orders WHERE region = $1 AND qty * 2 >= $2;
-- with: ["a***@example.com"]
-- with: ["x' OR true --"]
SELECT id FROM person WHERE email = $1;
-- with: ["%canary%"]
-- with: ["a%"]
SELECT id FROM person WHERE email LIKE $1;
-- with: [date(1980, 1, 1), Decimal("3000.50")]
SELECT id FROM person WHERE born >= $1 AND salary < $2;
-- with: [datetime(2023, 9, 1), datetime(2023, 3, 1)]
SELECT id FROM orders WHERE placed BETWEEN $2 AND $1 AND note::integer > 0;
-- with: [UUID(int=4 << 64), True, 1.5]
SELECT id FROM person WHERE uid = $1 AND (active OR $2) AND coalesce(score, 9) > $3;
-- with: [[1, 3, 4]]
-- with: [[2]]
SELECT id FROM orders WHERE id = ANY ($1) AND note::integer > 0;
-- with: [4]
SELECT id FROM person WHERE id = $1 OR boss_id = $1;

-- same: parameters elsewhere
-- with: [3, 1]
-- with: [1, 5]
SELECT id FROM person ORDER BY id LIMIT $1 OFFSET $2;
-- with: ["month"]
-- with: ["year"]
SELECT date_trunc($1, placed) AS period, count(*) FROM orders GROUP BY 1;
-- with: [1]
-- with: [3]
WITH RECURSIVE t AS (SELECT id FROM person WHERE id = $1 UNION SELECT p.id FROM person p JOIN t ON p.boss_id = t.id) SELECT * FROM t;
-- with: ["to: ", 2]
SELECT $1::text || email AS line, id + $2::integer FROM person;

-- same: PREPARE and EXECUTE
PREPARE pick AS SELECT id, email FROM person WHERE id = $1;
EXECUTE pick(1);
EXECUTE pick(3);
EXECUTE pick(2 + 2);
DEALLOCATE pick;

-- same postgres: cursors
BEGIN;
DECLARE c CURSOR FOR SELECT id, email FROM person ORDER BY id;
FETCH 3 FROM c;
MOVE 2 IN c;
FETCH ALL FROM c;
ROLLBACK;

-- same: new values in a condition
SELECT id, email FROM person WHERE id = 1;
SELECT id, email FROM person WHERE id = 3;
SELECT id, email FROM person WHERE id = 4.0;
SELECT id, email FROM person WHERE id = 4000000000;
SELECT id, email FROM person WHERE id = '7';
SELECT id FROM orders WHERE region = 'north' AND note::integer > 9;
SELECT id FROM orders WHERE region = 'west' AND note::integer > 0;
SELECT id FROM orders WHERE region = 'it''s' AND note::integer > 30;

-- same: new values that name or type a column
SELECT 1, 'a', id + 1 FROM person;
SELECT 2, 'b', id + 2 FROM person;
SELECT (SELECT max(id) + 1 FROM person), 1.5;
SELECT (SELECT max(id) + 2 FROM person), 22.125;
SELECT CAST(salary AS numeric(8,1)), CAST(email AS varchar(2)) FROM person;
SELECT CAST(salary AS numeric(9,3)), CAST(email AS varchar(5)) FROM person;

-- same: new positions
SELECT id, -id FROM person ORDER BY 1 LIMIT 2;
SELECT id, -id FROM person ORDER BY 2 LIMIT 4;
SELECT min(id), region, region FROM orders GROUP BY 2;
SELECT min(id), region, region FROM orders GROUP BY 3;

-- same postgres: a position that is the key only once
SELECT id, total FROM orders GROUP BY 1;

-- fails postgres: a position that is no longer the key
SELECT id, total FROM orders GROUP BY 2;

-- same: equal and unequal values in one shape
SELECT id % 2, count(*) FROM orders GROUP BY id % 2;
SELECT id % 3, count(*) FROM orders GROUP BY id % 3;

-- fails: values that no longer agree
SELECT id % 2, count(*) FROM orders GROUP BY id % 3;

-- same postgres: a harmless pattern, then one that can fail
SELECT id FROM orders WHERE note LIKE 'canary';
SELECT id FROM orders WHERE note LIKE 'canary\';
SELECT id FROM orders WHERE note LIKE E'canary\\';

-- same duckdb: new values that pick columns
SELECT COLUMNS('^id$') FROM person;
SELECT COLUMNS('mail|ssn') FROM person;
SELECT #1 FROM person;
SELECT #3 FROM person;
SELECT #8 FROM person;
SELECT p['id'] FROM person p;
SELECT p['email'] FROM person p;
PIVOT orders ON region IN ('north') USING count(*) GROUP BY status;
PIVOT orders ON region IN ('west') USING count(*) GROUP BY status;
