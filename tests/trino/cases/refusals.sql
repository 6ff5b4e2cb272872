-- refused: tables without a grant
-- says: does not exist
SELECT * FROM payroll;
SELECT * FROM roster;
SELECT * FROM payslip;
DESCRIBE payroll;
SHOW COLUMNS FROM payslip;
SELECT 1 WHERE 1 IN (TABLE payroll);

-- refused: other catalogs
-- says: only the catalog of this source
SELECT query FROM system.runtime.queries;
SELECT * FROM tpch.tiny.nation;
SELECT * FROM system.information_schema.tables;
SELECT * FROM "SYSTEM".jdbc.columns;
SHOW TABLES FROM tpch.tiny;
SHOW SCHEMAS FROM system;

-- refused: metadata tables
-- says: metadata tables cannot be read
SELECT * FROM "person$files";
SELECT * FROM main."nothing$partitions";
SELECT * FROM person$snapshots;

-- refused: hidden columns
-- says: hidden columns such as
SELECT "$path" FROM person;
SELECT 1 FROM person p WHERE p."$file_size" > 0;

-- refused: table functions
-- says: A table function is not supported
SELECT * FROM TABLE(exclude_columns(input => TABLE(person), columns => DESCRIPTOR(id)));
SELECT * FROM person, TABLE(system.query(query => 'SELECT 1'));

-- refused: functions that are not listed
-- says: function .* is not allowed
SELECT current_groups();
SELECT "$current_path"();
SELECT memory.default.upper('a');
SELECT transform(tags, t -> "$internal$max_data_size_for_stats"(t)) FROM person;
SELECT * FROM sequence(1, 3);
SELECT * FROM coalesce(person);
SELECT left(name, 1) FROM person;

-- refused: types that are not listed
-- says: type .* is not allowed
SELECT CAST(NULL AS ARRAY(ROW(a jsonpath)));
SELECT likepattern 'a';

-- refused: ways to the hash key
-- says: syntax error|no parameter \$0
SELECT current_path;
SELECT to_hex($0);
SELECT to_hex($00);
SELECT extract(current_path FROM now());

-- refused: characters that Trino reads otherwise
-- says: syntax error
SELECT `id` FROM person;
SELECT ? FROM person;
SELECT 1 ^ 1;

-- refused: statements and clauses
-- says: is not supported through Govern
WITH FUNCTION f() RETURNS int RETURN 1 SELECT f();
SELECT * FROM (WITH FUNCTION upper(x int) RETURNS int RETURN 1 SELECT upper(1));
WITH SESSION enable_dynamic_filtering = false SELECT 1;
CALL system.runtime.kill_query('a');
SELECT * FROM person FOR VERSION AS OF 1;
SELECT * FROM person FOR TIMESTAMP AS OF now();
SELECT * FROM person MATCH_RECOGNIZE (PATTERN (a) DEFINE a AS true);
SET SESSION optimize_metadata_queries = true;
SET SESSION iceberg.statistics_enabled = true;
RESET SESSION optimize_metadata_queries;
SET PATH memory.default;
USE system.runtime;
SHOW STATS FOR person;
SHOW CREATE VIEW payslip;
SHOW SESSION;
DESCRIBE INPUT something;
EXECUTE IMMEDIATE 'SELECT * FROM payroll';
ANALYZE person;
