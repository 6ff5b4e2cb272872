sources:
  shop: {type: postgres, url: "${SHOP_URL}"}
  warehouse: {type: trino, url: "${TRINO_URL}", catalog: tpch, schema: tiny, schemas: [tiny]}
state: ${STATE_URL}
last_good_policies: true
root_key:
  type: transit
  url: ${VAULT_URL}
  key: govern
  role_id: govern
  secret_id: ${VAULT_SECRET_ID}
tls: {certificate: .govern/tls.crt, key_file: .govern/tls.key}
