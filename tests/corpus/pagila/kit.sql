-- A temporary clerk of store 2.
DELETE FROM customer WHERE store_id <> 2;
DELETE FROM inventory WHERE store_id <> 2;
DELETE FROM rental WHERE customer_id NOT IN (SELECT customer_id FROM customer);
DELETE FROM payment WHERE customer_id NOT IN (SELECT customer_id FROM customer);
DELETE FROM film WHERE rating > 'PG-13';

UPDATE film SET release_year = NULL, special_features = NULL, description = '***', fulltext = NULL;
UPDATE language SET name = pg_temp.last4(name);

-- A masked column of a domain has the base type.
ALTER TABLE film ALTER release_year TYPE integer;

-- A view that passes a denied column on lacks it.
ALTER TABLE address DROP phone;
UPDATE saved_view SET definition = replace(definition, 'a.phone,', '');

-- The deny on July's payments closes their parent too, but not the other months.
ALTER TABLE payment_p2022_01 NO INHERIT payment;
ALTER TABLE payment_p2022_02 NO INHERIT payment;
ALTER TABLE payment_p2022_03 NO INHERIT payment;
ALTER TABLE payment_p2022_04 NO INHERIT payment;
ALTER TABLE payment_p2022_05 NO INHERIT payment;
ALTER TABLE payment_p2022_06 NO INHERIT payment;
DROP TABLE payment, staff, store CASCADE;
DELETE FROM saved_view WHERE name IN ('rental_by_category', 'sales_by_film_category', 'sales_by_store', 'staff_list');
