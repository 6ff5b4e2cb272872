-- An analyst for seven countries.
DELETE FROM address USING city, country
WHERE address.city_id = city.city_id AND city.country_id = country.country_id
    AND country NOT IN ('India', 'China', 'United States', 'Japan', 'Mexico', 'Brazil', 'New Zealand');

UPDATE address SET phone = pg_temp.last4(phone);
UPDATE customer SET first_name = format('%s. #%s', substr(first_name, 1, 1), store_id),
    last_name = pg_temp.hash(last_name), email = pg_temp.hash(email),
    create_date = make_date(extract(year FROM create_date)::int, 1, 1);
UPDATE staff SET last_name = pg_temp.hash(last_name), email = pg_temp.hash(email);
UPDATE rental SET return_date = date_trunc('year', return_date, 'UTC');
-- Masked values may collide, so a key that holds one is a key no more.
ALTER TABLE payment DROP CONSTRAINT payment_key;
UPDATE payment SET amount = amount - amount % 2, payment_date = date_trunc('year', payment_date, 'UTC');
UPDATE film SET replacement_cost = replacement_cost - replacement_cost % 2, release_year = release_year / 5 * 5,
    rating = least(rating, 'R'),
    special_features = ARRAY(SELECT extra FROM unnest(special_features) AS extra WHERE extra <> 'Deleted Scenes');

-- A masked column of a domain has the base type.
ALTER TABLE film ALTER release_year TYPE integer;
