-- Turns a DuckDB copy of TPC-H into ana's twin under tpch.yaml.
DELETE FROM customer USING nation WHERE c_nationkey = n_nationkey AND n_name IN ('IRAN', 'JAPAN', 'KENYA');
DELETE FROM orders WHERE o_orderpriority = '5-LOW';
DELETE FROM lineitem WHERE l_shipmode = 'FOB';
DELETE FROM part WHERE p_size > 45;

UPDATE customer SET c_name = keyed_hash(c_name), c_address = NULL, c_phone = c_phone[:3] || c_nationkey,
    c_acctbal = round_down(c_acctbal, 250), c_comment = '***';
UPDATE supplier SET s_name = keyed_hash(s_name), s_address = NULL, s_phone = '***' || s_phone[-4:],
    s_acctbal = round_down(s_acctbal, 250);
UPDATE orders SET o_totalprice = round_down(o_totalprice, 250);
UPDATE lineitem SET l_extendedprice = round_down(l_extendedprice, 2.5),
    l_receiptdate = make_date(year(l_receiptdate), 1, 1);
UPDATE partsupp SET ps_supplycost = round_down(ps_supplycost, 2.5), ps_availqty = round_down(ps_availqty, 100);

ALTER TABLE orders DROP COLUMN o_clerk;
ALTER TABLE lineitem DROP COLUMN l_comment;
