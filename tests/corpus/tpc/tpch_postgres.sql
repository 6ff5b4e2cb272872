-- Indexes without which PostgreSQL scans a table once for each row of a correlated subquery.
CREATE INDEX ON lineitem (l_partkey, l_suppkey);
CREATE INDEX ON orders (o_custkey);
