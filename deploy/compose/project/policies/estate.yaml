# An edit applies at the next statement.
tags:
  sales: Customers and their orders
  balance: What a supplier is owed
  pii: Personal data
  pii.name: A person's name
  pii.email: E-mail address
  geo.country: Country of the customer
  id.customer: Customer number

tables:
  shop.public.customer:
    owner: shop-team
    tags: [sales]
    columns: {id: [id.customer], name: [pii.name], email: [pii.email], country: [geo.country]}
  shop.public.orders:
    tags: [sales]
    columns: {id: [], customer_id: [id.customer], total: []}
  warehouse.tiny.*: # made-up TPC-H data, of which only two tables are granted
    columns: {"*": []}
  warehouse.tiny.supplier:
    tags: [sales]
    columns: {s_acctbal: [balance]}
  warehouse.tiny.nation:
    tags: [sales]

groups: {support: [], privacy: []}
users:
  mia: {groups: [support], countries: [DE, FR]}
  dpo: {groups: [privacy]}

grants:
  sales: [{allow: [select], for: {groups: support}}]

masks:
  unclassified: {mask: nullify}
  pii: {mask: redact}
  pii.email: {mask: email}
  balance: {mask: {bucket: 1000}}

filters:
  geo.country: {where: ":column IN (:countries)"}

subjects:
  customer: {table: shop.public.customer, key: id.customer, identifiers: [pii.email]}

roles:
  view: &privacy [{for: {groups: privacy}}]
  submit: *privacy
  approve: *privacy
  purge: *privacy
  hold: *privacy
  export: *privacy
  browse: *privacy
  explain: *privacy
  audit: *privacy
