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
