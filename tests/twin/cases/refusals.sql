-- What must not run, and must say why.

-- refused: writes without a grant
-- says: no grant allows you
INSERT INTO product (id) VALUES (99);
INSERT INTO product (id, title) SELECT id + 100, email FROM person RETURNING *;
UPDATE person SET name = email RETURNING name;
DELETE FROM orders WHERE id = 1;
TRUNCATE line;
MERGE INTO product p USING person s ON p.id = s.id WHEN MATCHED THEN UPDATE SET title = s.email;
/* report */ delete from line;
WITH c AS (SELECT 99 AS id) INSERT INTO product (id) SELECT id FROM c;
SELECT 1; DELETE FROM line;
COPY product FROM STDIN;

-- refused: writes inside a query
-- says: is not supported
WITH gone AS (DELETE FROM person RETURNING *) SELECT * FROM gone;
WITH changed AS (UPDATE person SET name = 'x' RETURNING email) SELECT count(*) FROM changed;
SELECT * INTO copied FROM person;

-- refused: row locks
-- says: Locking rows is not supported
SELECT id FROM person FOR UPDATE;
SELECT * FROM (SELECT id FROM person FOR SHARE) s;
SELECT id FROM person ORDER BY id LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED;

-- refused: definitions without a grant
-- says: permission denied
CREATE TABLE copied AS SELECT * FROM person;
CREATE TEMP TABLE person (id integer);
CREATE VIEW everything AS SELECT * FROM person;
CREATE INDEX by_name ON person (name);
ALTER TABLE person RENAME COLUMN email TO title;
DROP TABLE line;
COMMENT ON TABLE person IS 'x';

-- refused: upkeep
-- says: is not supported
GRANT SELECT ON person TO PUBLIC;
ANALYZE person;
VACUUM;

-- refused: plans
-- says: EXPLAIN ANALYZE is not supported
EXPLAIN ANALYZE SELECT * FROM ticket;
explain (FORMAT JSON, ANALYZE) SELECT 1;

-- refused: COPY
-- says: COPY
COPY person TO 'out.csv';
COPY (SELECT email FROM person) TO PROGRAM 'true';

-- refused postgres: procedures and notifications
-- says: (DO|CALL|LISTEN|NOTIFY) is not supported
DO $$ BEGIN NULL; END $$;
CALL tidy();
LISTEN news;
NOTIFY news;

-- refused duckdb: the instance
-- says: (PRAGMA|CALL|ATTACH|DETACH|USE|INSTALL|LOAD|EXPORT) is not supported
PRAGMA table_info('person');
CALL pragma_storage_info('person');
ATTACH ':memory:' AS other;
DETACH shop;
USE memory;
LOAD no_such_extension;

-- refused postgres: functions that read files
-- says: function \S+ is not allowed
SELECT pg_read_file('no-such-file');
SELECT * FROM pg_ls_dir('no-such-folder');
SELECT pg_catalog.pg_read_binary_file('no-such-file');
SELECT id FROM person WHERE EXISTS (SELECT "pg_stat_file"('no-such-file'));

-- refused duckdb: functions that read files
-- says: function \S+ is not allowed
SELECT * FROM read_csv('no-such-file.csv');
FROM read_parquet('no-such-file.parquet');
SELECT content FROM person, LATERAL read_text('no-such-file');
SELECT * FROM glob('no-such-folder/*');

-- refused duckdb: a file as a table
-- says: does not exist|file
SELECT * FROM 'no-such-file.csv';
SELECT * FROM "no-such-file.parquet";

-- refused postgres: functions that run SQL
-- says: function \S+ is not allowed
SELECT query_to_xml('SELECT * FROM person', true, true, '');
SELECT table_to_xml('person', true, true, '');
SELECT * FROM ts_stat('SELECT to_tsvector(email) FROM person');
SELECT id FROM person ORDER BY length(query_to_xml('TABLE person', true, true, '')::text);
SELECT count(*) FILTER (WHERE current_query() > '') FROM person;
SELECT rank() OVER (ORDER BY current_query()) FROM person;

-- refused duckdb: functions that run SQL
-- says: function \S+ is not allowed
SELECT * FROM query('SELECT * FROM shop.person');
SELECT * FROM query_table('shop.person');
SELECT * FROM histogram_values(person, email);
SELECT current_query();
SELECT list_transform([1], lambda x: current_query());

-- refused postgres: statistics and sizes
-- says: function \S+ is not allowed
SELECT * FROM pg_stat_get_activity(NULL);
SELECT nextval('no_such_sequence');

-- refused duckdb: statistics and sizes
-- says: function \S+ is not allowed
SELECT stats(salary) FROM person;
SELECT salary.stats() FROM person;
SELECT (salary + 1).stats() FROM person;
SELECT bitstring_agg(id) FROM person;
SELECT * FROM pragma_storage_info('person');
SELECT estimated_size FROM duckdb_tables();

-- refused postgres: catalog tables that show values or statements
-- says: not served|does not exist
SELECT most_common_vals FROM pg_stats;
SELECT * FROM pg_catalog.pg_statistic;
SELECT query FROM pg_stat_activity;
SELECT statement FROM pg_prepared_statements;

-- refused: settings
-- says: not allowed|setting \S+ is not available|setting cannot be read
SELECT current_setting('govern.hash_inner');
SELECT current_setting('govern.' || 'hash_inner');
SHOW govern.hash_inner;
SET govern.hash_inner = '00';
SELECT set_config('enable_seqscan', 'off', false);
SET enable_external_access = true;
SET ROLE postgres;
SET SESSION AUTHORIZATION postgres;

-- refused duckdb: variables
-- says: not allowed|not supported|not available
SELECT getvariable('govern.hash_inner');
SELECT * FROM duckdb_settings();
SELECT * FROM duckdb_variables();
SET VARIABLE x = 1;

-- refused postgres: types that look up names
-- says: type \S+ is not allowed
SELECT (NULL::person).*;
SELECT * FROM json_populate_record(NULL::payroll, '{}');

-- refused: a purpose that is not the caller's
-- says: purpose
SET govern.purpose = 'curiosity';

-- refused: tables without a grant
-- says: (payroll|roster|payslip)"? does not exist
SELECT * FROM payroll;
SELECT count(*) FROM roster;
SELECT * FROM payslip;
SELECT id FROM person WHERE id IN (SELECT id FROM payroll);
WITH unused AS (SELECT * FROM payroll) SELECT * FROM unused;
WITH payroll AS (SELECT * FROM payroll) SELECT * FROM payroll;
SELECT 1 UNION SELECT id FROM payroll;

-- fails: denied columns
-- says: ssn.*(does not exist|not found)|not have a column named "ssn"
SELECT ssn FROM person;
SELECT p.ssn FROM person p;
SELECT id FROM person WHERE ssn LIKE 'c%';
SELECT id FROM person ORDER BY ssn;
SELECT count(*) FROM person GROUP BY ssn;
SELECT rank() OVER (ORDER BY ssn) FROM person;
SELECT (SELECT max(ssn) FROM product) FROM person WHERE id = 1;
SELECT ssn FROM person_card;
SELECT a.id FROM person a JOIN person b USING (ssn);

-- fails: a misspelt column suggests no denied one
SELECT snn FROM person;
SELECT p.ss FROM person p;

-- refused postgres: system columns
-- says: does not exist
SELECT ctid FROM person;
SELECT p.xmin FROM product p;
SELECT tableoid FROM event;

-- refused duckdb: row ids
-- says: rowid
SELECT rowid FROM person;
SELECT p.rowid FROM product p;

-- refused: cursors that go back
-- says: only move forward
DECLARE c SCROLL CURSOR FOR SELECT * FROM person;

-- fails duckdb: statistics through a function named in a string
SELECT list_aggregate([id], 'stats') FROM person;
SELECT list_aggregate([id], 'bitstring_agg') FROM person;

-- refused duckdb: a table macro with an aggregate's name
-- says: [Hh]istogram is not allowed
SELECT * FROM histogram('shop.main.person', email);
SELECT * FROM system.main.histogram(shop.main.person, email) WITH ORDINALITY;
SELECT * FROM product, LATERAL histogram('shop.main.person', email);
SELECT (SELECT max(bin) FROM "Histogram"('shop.main.person', email));

-- refused: a full name that a nearer table would take over
-- says: hidden here by a nearer one
SELECT id FROM person WHERE EXISTS (SELECT 1 FROM archive.person WHERE id = (SELECT archive.person.id FROM person));
