-- Frees a copy from whatever would resist, or react to, deleted rows and overwritten cells.
SET session_replication_role = replica;  -- no triggers and no foreign keys

-- Views are set aside, for a caller's file to edit, and made again afterwards.
CREATE TEMP TABLE saved_view AS
SELECT relname::text AS name, rtrim(pg_get_viewdef(oid), ';') AS definition, relkind = 'm' AS materialized
FROM pg_class WHERE relkind IN ('v', 'm') AND relnamespace = 'public'::regnamespace;

-- Partitions become child tables, so that a row stays where it is when its date is overwritten.
ALTER TABLE payment RENAME TO partitioned;
CREATE TABLE payment (LIKE partitioned, CONSTRAINT payment_key PRIMARY KEY (payment_date, payment_id));

DO $$
DECLARE
    found record;
BEGIN
    FOR found IN TABLE saved_view LOOP
        EXECUTE format('DROP %s VIEW %I', CASE WHEN found.materialized THEN 'MATERIALIZED' END, found.name);
    END LOOP;
    FOR found IN SELECT inhrelid::regclass AS name FROM pg_inherits WHERE inhparent = 'partitioned'::regclass LOOP
        EXECUTE format('ALTER TABLE partitioned DETACH PARTITION %1$s; ALTER TABLE %1$s INHERIT payment', found.name);
    END LOOP;
END $$;

DROP TABLE partitioned;
ALTER TABLE address ALTER last_update DROP NOT NULL;
ALTER TABLE film ALTER fulltext DROP NOT NULL;

CREATE FUNCTION pg_temp.email(text) RETURNS text RETURN regexp_replace($1, '^(.).*@', '\1***@');
CREATE FUNCTION pg_temp.last4(text) RETURNS text RETURN '***' || coalesce(substring($1 FROM '.(.{4})$'), '');
CREATE FUNCTION pg_temp.hash(text) RETURNS text LANGUAGE sql AS 'SELECT digest FROM hashed WHERE value = $1';
