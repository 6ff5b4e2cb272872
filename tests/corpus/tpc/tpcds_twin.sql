-- Turns a DuckDB copy of TPC-DS into ana's twin under tpcds.yaml.
DELETE FROM customer WHERE c_birth_month = 7 OR c_birth_month IS NULL;
DELETE FROM customer_address WHERE ca_state IN ('NE', 'MN', 'AL') OR ca_state IS NULL;
DELETE FROM customer_demographics WHERE cd_credit_rating = 'High Risk';
DELETE FROM item WHERE i_units = 'Carton';
DELETE FROM store_sales WHERE ss_quantity > 92;
DELETE FROM catalog_sales WHERE cs_quantity > 92;
DELETE FROM web_sales WHERE ws_quantity > 92;
DELETE FROM store_returns WHERE sr_reason_sk % 10 = 3 OR sr_reason_sk IS NULL;
DELETE FROM catalog_returns WHERE cr_reason_sk % 10 = 3 OR cr_reason_sk IS NULL;
DELETE FROM web_returns WHERE wr_reason_sk % 10 = 3 OR wr_reason_sk IS NULL;

UPDATE customer SET c_customer_id = keyed_hash(c_customer_id), c_last_name = keyed_hash(c_last_name),
    c_first_name = c_first_name[:1] || ifnull(c_salutation, '?'),
    c_email_address = regexp_replace(c_email_address, '^(.).*@', '\1***@'),
    c_birth_year = round_down(c_birth_year, 10), c_birth_day = NULL;
UPDATE customer_address SET ca_street_number = '***' WHERE ca_street_number IS NOT NULL;
UPDATE item SET i_item_id = keyed_hash(i_item_id), i_rec_start_date = make_date(year(i_rec_start_date), 1, 1);
UPDATE item SET i_item_desc = '***' || regexp_extract(i_item_desc, '.(.{4})$', 1);
UPDATE item SET i_product_name = '***' || regexp_extract(i_product_name, '.(.{4})$', 1);
UPDATE store SET s_store_id = keyed_hash(s_store_id);
UPDATE store_sales SET ss_sales_price = round_down(ss_sales_price, 0.5),
    ss_ext_sales_price = round_down(ss_ext_sales_price, 0.5), ss_list_price = round_down(ss_list_price, 0.5),
    ss_net_profit = round_down(ss_net_profit, 0.5), ss_net_paid = round_down(ss_net_paid, 0.5);
UPDATE catalog_sales SET cs_sales_price = round_down(cs_sales_price, 0.5),
    cs_ext_sales_price = round_down(cs_ext_sales_price, 0.5),
    cs_net_profit = round_down(cs_net_profit, 0.5), cs_net_paid = round_down(cs_net_paid, 0.5);
UPDATE web_sales SET ws_sales_price = round_down(ws_sales_price, 0.5),
    ws_ext_sales_price = round_down(ws_ext_sales_price, 0.5),
    ws_ext_discount_amt = round_down(ws_ext_discount_amt, 0.5),
    ws_net_profit = round_down(ws_net_profit, 0.5), ws_net_paid = round_down(ws_net_paid, 0.5);
UPDATE store_returns SET sr_net_loss = round_down(sr_net_loss, 0.5);
UPDATE catalog_returns SET cr_net_loss = round_down(cr_net_loss, 0.5);
UPDATE web_returns SET wr_net_loss = round_down(wr_net_loss, 0.5), wr_fee = round_down(wr_fee, 0.5);
UPDATE inventory SET inv_quantity_on_hand = round_down(inv_quantity_on_hand, 10);

ALTER TABLE customer_address DROP COLUMN ca_address_id;
ALTER TABLE store DROP COLUMN s_manager;
