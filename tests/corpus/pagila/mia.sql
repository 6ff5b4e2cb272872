-- A clerk of store 1.
DELETE FROM customer WHERE store_id <> 1;
DELETE FROM inventory WHERE store_id <> 1;
DELETE FROM rental WHERE customer_id NOT IN (SELECT customer_id FROM customer);
DELETE FROM payment WHERE customer_id NOT IN (SELECT customer_id FROM customer);
