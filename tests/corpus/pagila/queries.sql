-- best customers
SELECT c.first_name, c.last_name, c.email, sum(p.amount) AS spent
FROM customer c JOIN payment p USING (customer_id)
GROUP BY c.customer_id ORDER BY spent DESC, c.customer_id LIMIT 20;

-- every column grouped by the key
SELECT c.*, count(r.rental_id) FROM customer c LEFT JOIN rental r ON r.customer_id = c.customer_id
GROUP BY c.customer_id ORDER BY c.customer_id;

-- grouped by the key of a partitioned table
SELECT p.payment_id, p.amount, count(*) FROM payment p JOIN rental r USING (customer_id)
WHERE p.customer_id < 5 GROUP BY p.payment_date, p.payment_id ORDER BY 1;

-- takings by month
SELECT date_trunc('month', payment_date)::date AS month, count(*), sum(amount), round(avg(amount), 3),
    sum(sum(amount)) OVER (ORDER BY date_trunc('month', payment_date)::date)
FROM payment GROUP BY 1 ORDER BY 1;

-- a range of the partition key
SELECT count(*), sum(amount) FROM payment WHERE payment_date >= '2022-03-01' AND payment_date < '2022-04-01';

-- a range of the partition key that only masked dates are in
SELECT count(*), max(payment_id) FROM payment WHERE payment_date < '2022-01-25';

-- the parent alone
SELECT (SELECT count(*) FROM ONLY payment) AS own, (SELECT count(*) FROM payment *) AS with_partitions;

-- partitions put together by hand
SELECT customer_id, sum(amount), min(payment_date)
FROM (TABLE payment_p2022_01 UNION ALL SELECT * FROM public.payment_p2022_02 UNION ALL TABLE ONLY payment_p2022_03) q
GROUP BY 1 ORDER BY 1;

-- overdue copies
SELECT concat(customer.last_name, ', ', customer.first_name) AS customer, address.phone, film.title
FROM rental
    JOIN customer ON rental.customer_id = customer.customer_id
    JOIN address ON customer.address_id = address.address_id
    JOIN inventory ON rental.inventory_id = inventory.inventory_id
    JOIN film ON inventory.film_id = film.film_id
WHERE rental.return_date IS NULL AND rental_date + film.rental_duration * INTERVAL '1 day' < DATE '2023-01-01'
ORDER BY title, rental_id;

-- length of rentals
SELECT rating, percentile_disc(ARRAY[0.5, 0.9]) WITHIN GROUP (ORDER BY return_date - rental_date), avg(length),
    count(*) FILTER (WHERE return_date IS NULL) AS still_out, mode() WITHIN GROUP (ORDER BY rental_rate)
FROM rental JOIN inventory USING (inventory_id) JOIN film USING (film_id) GROUP BY rating ORDER BY rating;

-- most rented in each category
WITH counted AS (
    SELECT c.name, f.title, count(*) AS times, rank() OVER (PARTITION BY c.name ORDER BY count(*) DESC) AS place
    FROM category c JOIN film_category fc USING (category_id) JOIN film f USING (film_id)
        JOIN inventory i USING (film_id) JOIN rental r USING (inventory_id)
    GROUP BY c.name, f.title
)
SELECT * FROM counted WHERE place <= 2 ORDER BY name, place, title;

-- latest rental of each customer
SELECT DISTINCT ON (customer_id) customer_id, rental_date, return_date FROM rental
ORDER BY customer_id, rental_date DESC, rental_id;

-- latest rentals by a lateral join
SELECT c.email, latest.* FROM customer c CROSS JOIN LATERAL (
    SELECT rental_id, return_date FROM rental r WHERE r.customer_id = c.customer_id ORDER BY rental_id DESC LIMIT 2
) latest WHERE c.customer_id <= 12 ORDER BY rental_id;

-- films that are not on the shelves
SELECT title FROM film f WHERE NOT EXISTS (SELECT 1 FROM inventory i WHERE i.film_id = f.film_id) ORDER BY title;

-- addresses of no customer
SELECT address_id, address, address2, postal_code FROM address
WHERE address_id NOT IN (SELECT address_id FROM customer) ORDER BY 1;

-- a full join of two filtered tables
SELECT count(*), count(c.customer_id) AS customers, count(a.address_id) AS addresses, count(a.address) AS streets
FROM customer c FULL JOIN address a ON a.address_id = c.address_id;

-- a constant mask on the outer side of a join
SELECT city, address, address IS NULL AS nobody FROM city LEFT JOIN address USING (city_id)
ORDER BY city_id, address_id;

-- customers by country with subtotals
SELECT country, store_id, grouping(country, store_id), count(*)
FROM customer JOIN address USING (address_id) JOIN city USING (city_id) JOIN country USING (country_id)
GROUP BY ROLLUP (country, store_id) ORDER BY 1, 2;

-- a natural join
SELECT * FROM (SELECT customer_id, email FROM customer) c NATURAL JOIN payment_p2022_01 ORDER BY payment_id;

-- namesakes among staff and customers
SELECT last_name FROM staff UNION SELECT last_name FROM customer EXCEPT SELECT last_name FROM actor ORDER BY 1;

-- a join on a hashed column
SELECT a.staff_id, b.staff_id, a.last_name FROM staff a JOIN staff b ON a.last_name = b.last_name
WHERE a.staff_id < b.staff_id AND a.staff_id < 40 ORDER BY 1, 2;

-- a search for a raw value
SELECT customer_id FROM customer WHERE email = 'MARY.SMITH@sakilacustomer.org' OR last_name = 'JONES' ORDER BY 1;

-- mail domains
SELECT split_part(email, '@', 2) AS domain, min(email), count(DISTINCT email) FROM customer GROUP BY 1 ORDER BY 1;

-- an enum compared and sorted
SELECT rating, count(*), min(title) FROM film WHERE rating >= 'PG-13' GROUP BY rating ORDER BY rating DESC;

-- an enum in an array and a cast
SELECT array_agg(DISTINCT rating), max(rating), min(rating::text), enum_range(NULL::mpaa_rating)
FROM film WHERE rating <> 'G'::public.mpaa_rating;

-- a domain in arithmetic
SELECT release_year, release_year + 1 AS next, count(*) FROM film
WHERE release_year IS DISTINCT FROM 2010::year GROUP BY 1 ORDER BY 1;

-- a domain in an array
SELECT array_agg(DISTINCT release_year) FROM film;

-- a domain whose name is not ASCII
SELECT count(*)::"bıgınt" FROM customer;

-- array containment
SELECT film_id, special_features, special_features[1], special_features[2:3], cardinality(special_features)
FROM film WHERE special_features @> ARRAY['Trailers'] AND 'Commentaries' = ANY (special_features) ORDER BY 1;

-- an array unnested
SELECT extra, place, count(*) FROM film, unnest(special_features) WITH ORDINALITY AS u (extra, place)
GROUP BY 1, 2 ORDER BY 1, 2;

-- full-text search
SELECT title, ts_rank(fulltext, query), ts_headline('english', description, query)
FROM film, to_tsquery('english', 'mad & scientist') AS query WHERE fulltext @@ query ORDER BY title;

-- text of fixed width
SELECT l.name, length(l.name), octet_length(l.name), l.name || '|', count(f.film_id)
FROM language l LEFT JOIN film f USING (language_id) GROUP BY l.language_id ORDER BY l.language_id;

-- rows as JSON
SELECT to_jsonb(c), row_to_json(a) FROM customer c JOIN address a USING (address_id) ORDER BY customer_id LIMIT 25;

-- staff as JSON
SELECT jsonb_agg(s ORDER BY staff_id) FROM staff s WHERE staff_id < 5;

-- a nested document
SELECT json_build_object('film', title, 'year', release_year, 'rating', rating, 'cast', (
    SELECT json_agg(a.last_name ORDER BY actor_id) FROM film_actor fa JOIN actor a USING (actor_id)
    WHERE fa.film_id = f.film_id
)) FROM film f ORDER BY film_id OFFSET 5 FETCH FIRST 20 ROWS ONLY;

-- a calendar
SELECT day::date, count(r.rental_id)
FROM generate_series(timestamptz '2022-05-24', '2022-06-05', '1 day') AS day
    LEFT JOIN rental r ON r.return_date::date = day::date
GROUP BY 1 ORDER BY 1;

-- gaps between visits
SELECT rental_id, rental_date - lag(return_date) OVER visits AS gap, ntile(4) OVER visits,
    count(*) OVER (visits RANGE BETWEEN INTERVAL '7 days' PRECEDING AND CURRENT ROW)
FROM (SELECT DISTINCT ON (customer_id, rental_date) * FROM rental ORDER BY customer_id, rental_date, rental_id) r
WHERE customer_id BETWEEN 1 AND 8 WINDOW visits AS (PARTITION BY customer_id ORDER BY rental_date) ORDER BY 1;

-- a recursive walk
WITH RECURSIVE chain AS (
    SELECT min(customer_id) AS id, 1 AS step FROM customer
    UNION ALL
    SELECT (SELECT min(customer_id) FROM customer WHERE customer_id > id), step + 1 FROM chain WHERE step < 10
)
SELECT step, email FROM chain JOIN customer ON customer_id = id ORDER BY step;

-- a CTE named as the table that a filter reads
WITH customer AS (SELECT generate_series(1, 599) AS customer_id, 1 AS store_id UNION SELECT generate_series(1, 599), 2)
SELECT count(*) FROM rental WHERE customer_id IN (SELECT customer_id FROM customer);

-- a view joined to a table
SELECT l.name, l."zip code", l.country, count(*) FROM customer_list l JOIN rental r ON r.customer_id = l.id
WHERE l.country LIKE 'J%' GROUP BY 1, 2, 3, l.id ORDER BY l.id;

-- a view beside its materialized double
SELECT category, v.total_sales, m.total_sales FROM sales_by_film_category v JOIN rental_by_category m USING (category)
ORDER BY 1;

-- a predicate on a view with an aggregate
SELECT fid, title, description, rating, length(actors) FROM film_list
WHERE category = 'Horror' AND price < 3 ORDER BY 1;

-- a division that only hidden rows would break
SELECT count(*) FROM customer WHERE 1 / (store_id - 2) <> 0 OR customer_id < 0;

-- a division in a join that only hidden rows would break
SELECT count(*) FROM rental r JOIN inventory i ON i.inventory_id = r.inventory_id AND 10 / (i.store_id - 1) > 0;

-- a division behind a view that only hidden rows would break
SELECT count(*) FROM customer_list WHERE 1 / (sid - 2) <> 0;

-- a cast that only masked cells would break
SELECT max(nullif(phone, '')::numeric) FROM address;

-- a denied column
SELECT username, password FROM staff ORDER BY staff_id LIMIT 3;

-- an admitted function
SELECT last_day(payment_date), public.last_day(min(payment_date)), count(*) FROM payment GROUP BY 1 ORDER BY 1;

-- an admitted aggregate
SELECT store_id, group_concat(email ORDER BY customer_id) FROM customer WHERE customer_id < 30 GROUP BY 1 ORDER BY 1;

-- the columns that the catalog lists
SELECT table_name::text, column_name::text, data_type::text, udt_name::text FROM information_schema.columns
WHERE table_schema = 'public' ORDER BY 1, ordinal_position;
