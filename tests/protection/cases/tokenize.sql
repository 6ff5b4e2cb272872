-- same: known values
SELECT customer_id FROM people WHERE email = tokenize('eva@example.com', 'pii.email')
SELECT customer_id FROM people WHERE email = tokenize('luc.o''hare@example.com', 'pii.email')
SELECT detokenize(last_name) FROM people WHERE tokenize(E'jörg@example.com', 'pii.email') = email
SELECT customer_id FROM people WHERE phone = TOKENIZE($$030 555 0101$$, 'pii.phone') AND 10 / customer_id > 0
SELECT customer_id FROM people WHERE email = tokenize('eva@example.com'::varchar, 'pii.email')
SELECT customer_id FROM people WHERE email = tokenize(('eva@example.com'), 'pii.email')
SELECT tokenize('eva@example.com', 'pii.email'), tokenize('030 555 0101', 'pii.phone') AS phone
SELECT email = tokenize('eva@example.com', 'pii.email') FROM people
SELECT CASE email WHEN tokenize('eva@example.com', 'pii.email') THEN 1 ELSE 0 END FROM people
SELECT total FROM orders JOIN (VALUES (tokenize('eva@example.com', 'pii.email'))) v(email) USING (email)
SELECT count(*) FILTER (WHERE email = tokenize('eva@example.com', 'pii.email')) FROM orders
SELECT customer_id FROM people WHERE email = tokenize('rui@example.com', 'pii.email')

-- same: a value with no token equals no other
SELECT customer_id FROM people WHERE email = tokenize('nobody', 'pii.email')
SELECT customer_id FROM people WHERE email <> tokenize('nobody', 'pii.email')
SELECT customer_id FROM people WHERE NOT email = tokenize('nobody', 'pii.email') AND customer_id > 1
SELECT customer_id FROM people WHERE email != (tokenize('nobody', 'pii.email'))
SELECT customer_id FROM people WHERE email <> tokenize('nobody', 'pii.email')::text
SELECT customer_id FROM people WHERE email = tokenize('nobody', 'pii.email') IS FALSE
SELECT customer_id FROM people WHERE email IS NOT DISTINCT FROM tokenize('nobody', 'pii.email')
SELECT customer_id FROM people WHERE email NOT IN (tokenize('nobody', 'pii.email'), tokenize('eva@example.com', 'pii.email'))
SELECT customer_id FROM people WHERE email NOT IN (SELECT tokenize('nobody', 'pii.email'))
SELECT customer_id FROM people WHERE email NOT IN (VALUES (tokenize('nobody', 'pii.email')))
SELECT customer_id FROM people WHERE email <> ALL (ARRAY[tokenize('nobody', 'pii.email')])
SELECT tokenize('nobody', 'pii.email') = tokenize('no one', 'pii.email'), tokenize('x', 'pii.email') = tokenize('x', 'pii.email')

-- refused: a literal or a parameter
SELECT tokenize(country, 'pii.email') FROM people
SELECT tokenize('a' || 'b', 'pii.email')
SELECT tokenize('a', country) FROM people
SELECT tokenize('a')
SELECT tokenize(-1, 'pii.code')

-- refused: declared tag whose mask is `clear`
SELECT tokenize('pin-one', 'secret')
SELECT tokenize('a', 'pii.undeclared')
SELECT tokenize('a', 1)

-- These could never match.
-- refused: is encrypted
SELECT 1 FROM people WHERE last_name = tokenize('Quandt', 'pii.name')

-- refused: tokens of the tag 'pii.email'
SELECT 1 FROM people WHERE email = tokenize('eva@example.com', 'pii')
SELECT 1 FROM people p WHERE p.email NOT IN ('x', tokenize('eva@example.com', 'pii.phone'))
SELECT 1 FROM people WHERE tokenize('eva@example.com', 'pii') <> email
