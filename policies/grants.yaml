# Who may read which tables. Nothing is allowed until it is granted.
grants:
  sales: # covers sales.customers and sales.orders
    - {allow: [select], for: {groups: staff}}

  sales.customers:
    - {allow: [select], for: {groups: carriers}}

  sales.orders:
    # A deny wins: `contractor` is staff, and still cannot read orders.
    - {deny: [select], for: {employment: external}}
