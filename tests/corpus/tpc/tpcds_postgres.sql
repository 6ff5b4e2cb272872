-- The specification's keys, which the schema file leaves out, and indexes for the correlated subqueries.
ALTER TABLE customer ADD PRIMARY KEY (c_customer_sk);
ALTER TABLE customer_address ADD PRIMARY KEY (ca_address_sk);
ALTER TABLE customer_demographics ADD PRIMARY KEY (cd_demo_sk);
ALTER TABLE household_demographics ADD PRIMARY KEY (hd_demo_sk);
ALTER TABLE date_dim ADD PRIMARY KEY (d_date_sk);
ALTER TABLE time_dim ADD PRIMARY KEY (t_time_sk);
ALTER TABLE item ADD PRIMARY KEY (i_item_sk);
ALTER TABLE inventory ADD PRIMARY KEY (inv_item_sk, inv_date_sk, inv_warehouse_sk);
ALTER TABLE store_sales ADD PRIMARY KEY (ss_item_sk, ss_ticket_number);
ALTER TABLE store_returns ADD PRIMARY KEY (sr_item_sk, sr_ticket_number);
ALTER TABLE catalog_sales ADD PRIMARY KEY (cs_item_sk, cs_order_number);
ALTER TABLE catalog_returns ADD PRIMARY KEY (cr_item_sk, cr_order_number);
ALTER TABLE web_sales ADD PRIMARY KEY (ws_item_sk, ws_order_number);
ALTER TABLE web_returns ADD PRIMARY KEY (wr_item_sk, wr_order_number);
CREATE INDEX ON store_sales (ss_customer_sk);
CREATE INDEX ON catalog_sales (cs_ship_customer_sk);
CREATE INDEX ON web_sales (ws_bill_customer_sk);

-- With poor estimates, which vary with ANALYZE's sample, a nested loop can take a hundred times as long as a hash join.
DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET enable_nestloop = off', current_database()); END $$;
SET enable_nestloop = off;
