-- Run once, by the image: a database for Govern's state, and a shop. Neither role is a superuser.
\getenv state_password STATE_PASSWORD
\getenv shop_password SHOP_PASSWORD

CREATE ROLE govern_state LOGIN PASSWORD :'state_password';
CREATE DATABASE govern_state OWNER govern_state;
REVOKE ALL ON DATABASE govern_state FROM PUBLIC;

-- A purge needs the owner of the database and of its tables.
CREATE ROLE govern LOGIN PASSWORD :'shop_password';
CREATE DATABASE shop OWNER govern;
REVOKE ALL ON DATABASE shop FROM PUBLIC;

\connect shop
SET ROLE govern;

CREATE TABLE customer (id integer PRIMARY KEY, name text, email text, country text);
INSERT INTO customer
SELECT id, 'Customer ' || id, 'customer' || id || '@example.com', (ARRAY['DE', 'FR', 'GB', 'NL'])[id % 4 + 1]
FROM generate_series(1, 100) AS id;

CREATE TABLE orders (id integer PRIMARY KEY, customer_id integer REFERENCES customer, total numeric(10, 2));
INSERT INTO orders SELECT id, id % 100 + 1, id * 37 % 20000 / 100.0 FROM generate_series(1, 1000) AS id;
