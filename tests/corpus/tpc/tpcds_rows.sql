-- At this scale a quarter of the queries would find nothing, and an empty answer proves little. So rows are moved
-- towards what the queries ask for, before the twin is made. The numbers are those of the queries that gain.

-- 88, 96, 44, 90
UPDATE store SET s_store_name = 'ese' WHERE s_store_sk = 1;
UPDATE store SET s_store_sk = 4 WHERE s_store_sk = 2;
UPDATE store_sales SET ss_store_sk = 4 WHERE ss_store_sk = 2;
UPDATE store_returns SET sr_store_sk = 4 WHERE sr_store_sk = 2;
UPDATE web_page SET wp_char_count = 5100 WHERE wp_web_page_sk = 1;

-- 16, 94, 95: orders that ship from two warehouses, to Illinois
INSERT INTO warehouse SELECT * REPLACE (2 AS w_warehouse_sk, 'Second' AS w_warehouse_name) FROM warehouse;
UPDATE catalog_sales SET cs_warehouse_sk = 2 WHERE cs_item_sk % 3 = 0;
UPDATE web_sales SET ws_warehouse_sk = 2 WHERE ws_item_sk % 3 = 0;
UPDATE web_site SET web_company_name = 'pri';
UPDATE web_sales SET ws_ship_date_sk = 2451230, ws_ship_addr_sk = 9 WHERE ws_order_number % 25 = 0;

-- 6, 8, 10, 24, 31, 54, 84, 91, 94, 95: crowded places
UPDATE customer_address SET ca_state = 'TN', ca_county = 'Williamson County', ca_zip = '31904'
WHERE ca_address_sk % 8 = 0;
UPDATE customer_address SET ca_state = 'IL', ca_county = 'Rush County', ca_zip = '31387' WHERE ca_address_sk % 8 = 1;
UPDATE customer_address SET ca_city = 'Edgewood', ca_gmt_offset = -7, ca_county = 'Toole County'
WHERE ca_address_sk % 8 = 2;
UPDATE household_demographics SET hd_buy_potential = 'Unknown' WHERE hd_demo_sk % 3 = 0;
UPDATE customer SET c_current_cdemo_sk = (
    SELECT min(cd_demo_sk) FROM customer_demographics WHERE cd_marital_status = 'M' AND cd_education_status = 'Unknown'
) WHERE c_customer_sk % 6 = 0;
UPDATE store_returns SET sr_cdemo_sk = c_current_cdemo_sk FROM customer
WHERE c_customer_sk = sr_customer_sk AND sr_item_sk % 50 = 0;

-- 24, 32, 37, 41, 54, 64, 82, 92: popular goods
UPDATE item SET i_manufact_id = 977 WHERE i_item_sk % 40 = 0;
UPDATE item SET i_manufact_id = 350, i_color = 'peach' WHERE i_item_sk % 40 IN (1, 2, 3, 4);
UPDATE item SET i_manufact_id = 677, i_current_price = 70, i_color = 'purple' WHERE i_item_sk % 40 = 5;
UPDATE item SET i_manufact_id = 129, i_current_price = 70, i_color = 'spring' WHERE i_item_sk % 40 = 6;
UPDATE item SET i_category = 'Women', i_class = 'maternity', i_color = 'khaki', i_units = 'Oz', i_size = 'medium'
WHERE i_item_sk % 40 = 7;

-- 23, 25, 38, 54, 58, 64, 83: some goods sell in every channel on a few days, to the same people, and come back
CREATE TEMP MACRO busy_day(n) AS 2451547 + [0, 35, 179, 470, -200, -390, -330][n % 7 + 1];
CREATE TEMP MACRO busy(item) AS item % 200 IN (5, 6, 7);
UPDATE store_sales SET ss_sold_date_sk = busy_day(ss_ticket_number), ss_customer_sk = ss_ticket_number % 23 + 1
WHERE busy(ss_item_sk);
UPDATE catalog_sales SET cs_sold_date_sk = busy_day(cs_order_number), cs_bill_customer_sk = cs_order_number % 23 + 1
WHERE busy(cs_item_sk);
UPDATE web_sales SET ws_sold_date_sk = busy_day(ws_order_number), ws_bill_customer_sk = ws_order_number % 23 + 1
WHERE busy(ws_item_sk);
UPDATE store_returns SET sr_returned_date_sk = busy_day(sr_ticket_number), sr_customer_sk = sr_ticket_number % 23 + 1
WHERE busy(sr_item_sk);
UPDATE catalog_returns SET cr_returned_date_sk = busy_day(2) WHERE busy(cr_item_sk);
UPDATE web_returns SET wr_returned_date_sk = busy_day(2) WHERE busy(wr_item_sk);

-- 58: equal takings in each channel
UPDATE store_sales SET ss_ext_sales_price = 5000.25 / count FROM (
    SELECT ss_item_sk AS item, count(*) FROM store_sales WHERE ss_sold_date_sk = busy_day(0) GROUP BY ALL
) AS sold (item, count) WHERE ss_item_sk = item AND ss_sold_date_sk = busy_day(0);
UPDATE catalog_sales SET cs_ext_sales_price = 5100.25 / count FROM (
    SELECT cs_item_sk AS item, count(*) FROM catalog_sales WHERE cs_sold_date_sk = busy_day(0) GROUP BY ALL
) AS sold (item, count) WHERE cs_item_sk = item AND cs_sold_date_sk = busy_day(0);
UPDATE web_sales SET ws_ext_sales_price = 4900.25 / count FROM (
    SELECT ws_item_sk AS item, count(*) FROM web_sales WHERE ws_sold_date_sk = busy_day(0) GROUP BY ALL
) AS sold (item, count) WHERE ws_item_sk = item AND ws_sold_date_sk = busy_day(0);

-- 92
UPDATE web_sales SET ws_sold_date_sk = 2451600 WHERE ws_item_sk % 200 = 1;

-- 31: a county whose web sales soar
UPDATE web_sales SET ws_ext_sales_price = 9.9 ** d_qoy FROM date_dim
WHERE ws_sold_date_sk = d_date_sk AND d_year = 2000 AND ws_bill_addr_sk % 8 = 2;

-- 49
UPDATE store_returns SET sr_return_amt = sr_return_amt + 10000 WHERE sr_ticket_number % 2 = 0;

-- 85
UPDATE web_returns SET wr_refunded_cdemo_sk = student, wr_returning_cdemo_sk = student, wr_refunded_addr_sk = home
FROM (
    SELECT min(cd_demo_sk) FROM customer_demographics WHERE cd_marital_status = 'S' AND cd_education_status = 'College'
) AS students (student), (SELECT min(ca_address_sk) FROM customer_address WHERE ca_state = 'AR') AS homes (home)
WHERE wr_order_number % 2 = 0;

-- Every other week of stock is enough, and loads faster.
DELETE FROM inventory WHERE inv_date_sk % 2 = 0;

-- These dimensions do not shrink with the scale factor. Rows that nothing refers to only take time.
DELETE FROM date_dim WHERE d_year NOT BETWEEN 1997 AND 2004;
DELETE FROM customer_demographics WHERE cd_demo_sk NOT IN (
    SELECT key FROM (
        SELECT c_current_cdemo_sk FROM customer
        UNION SELECT ss_cdemo_sk FROM store_sales
        UNION SELECT cs_bill_cdemo_sk FROM catalog_sales
        UNION SELECT unnest([wr_refunded_cdemo_sk, wr_returning_cdemo_sk]) FROM web_returns
    ) AS used (key) WHERE key IS NOT NULL
);
