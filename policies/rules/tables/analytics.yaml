tables:
  shop.sandbox.*: # a pattern, which also covers the tables that are yet to be made
    owner: analytics-team
    tags: [sandbox]

  # No column is listed: each inherits the tags of those that it is computed from.
  shop.sandbox.call_list:
    derived: SELECT id AS customer_id, phone AS number, country FROM shop.main.customer WHERE country = 'DE'

  lake.web.visit:
    owner: analytics-team
    tags: [sales]
    columns: {email: [pii.email], page: [], referrer: [unclassified], device: [unclassified]}
