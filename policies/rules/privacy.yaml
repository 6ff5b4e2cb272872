# Who the data is about, and what becomes of it when they ask to be forgotten, or its time runs out.
subjects:
  customer:
    table: shop.main.customer
    key: id.customer
    identifiers: [pii.email, pii.phone] # a request may name a customer by any of these, or by the key
    personal: [pii, payment.card] # what `anonymize` blanks

# By table tag. Without a rule, the subject's rows are deleted.
erasure:
  sales.orders: {action: anonymize, reason: Tax law keeps the books for ten years}

# By the tag of a date column. `govern retain` deletes the rows that are older.
retention:
  time.booked: {keep: 10y}

# Files that are never rewritten get tokens and ciphertext. An erasure destroys the one key that opens them.
protection:
  zone.cold: {pii.email: token, pii: encrypt}

# Who may do what with requests, over HTTP and in the console.
roles:
  view: &privacy [{for: {groups: privacy}}]
  submit: [{for: {groups: [privacy, helpdesk]}}]
  approve: *privacy
  purge: *privacy
  hold: *privacy
  export: *privacy
  browse: [{for: {groups: [privacy, analytics]}}] # the catalog
  explain: *privacy # who sees what
  audit: *privacy
