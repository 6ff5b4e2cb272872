-- What holds for everyone but the auditor.
UPDATE address SET address = '***', address2 = NULL, postal_code = NULL, last_update = NULL;
ALTER TABLE staff DROP password, DROP picture;
UPDATE saved_view
SET definition = format('SELECT store, text ''***'' AS manager, total_sales FROM (%s) AS v', definition)
WHERE name = 'sales_by_store';
