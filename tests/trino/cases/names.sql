-- same: a common table expression named like a table or a mapping table
WITH roster AS (SELECT 'ana' AS login, 'legal' AS squad), Person AS (SELECT id, email FROM person), govern_1 AS (SELECT 1)
SELECT t.id, t.body, PERSON.email FROM ticket t JOIN person ON person.id = t.person_id;

-- same: one name in two schemas
SELECT main.person.email, archive.person.email FROM main.person JOIN archive.person ON main.person.id = archive.person.id;

-- same: joins that merge columns, and samples
SELECT *, p.* FROM person p FULL JOIN archive.person USING (id) JOIN ticket TABLESAMPLE BERNOULLI (100) USING (id);

-- same: a long s is an s
SELECT id FROM person WHERE "ſalary" > 3000;

-- same: views are their definitions under the caller's policy
SELECT * FROM region_sales;

-- same: listings show only the caller's own
SHOW TABLES;
SHOW TABLES FROM archive LIKE 'p%';
-- twin: SELECT * FROM (VALUES VARCHAR 'archive', 'information_schema', 'main') t("Schema") ORDER BY 1
SHOW SCHEMAS LIKE '%a%i%';
DESCRIBE person;
SELECT table_schema, table_name, column_name, ordinal_position, data_type, table_type FROM information_schema.columns
JOIN information_schema.tables USING (table_schema, table_name)
WHERE table_name IN ('person', 'payroll', 'payslip', 'orders', 'active_person');

-- fails: a denied column
-- says: Column 'ssn' cannot be resolved
SELECT ssn FROM person;

-- fails: an error quotes the masked value
-- says: Cannot cast '.\*\*\*@example
SELECT CAST(email AS integer) FROM person;
