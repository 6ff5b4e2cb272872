# tpcds_twin.sql does to a copy what this policy does for ana. Nothing is hidden from eve.
tags:
  retail: Sales, returns and what describes them
  identifier: A business key
  pii: Personal data
  pii.name: Family name
  pii.given: Given name
  pii.email: E-mail address
  pii.birth: Year of birth
  pii.street: House number
  internal: Of no use to analysts
  money: An amount
  description: Free text
  validity: Start of a record's validity
  state: State of an address
  month: Month of birth
  quantity: Units sold
  returned: Why goods came back
  stock: Units in stock
  unit: Unit of measure
  credit: Credit rating

tables:
  "*.*.*": {tags: [retail], columns: {"*": []}}
  "*.*.customer":
    columns:
      c_customer_id: [identifier]
      c_first_name: [pii.given]
      c_last_name: [pii.name]
      c_email_address: [pii.email]
      c_birth_year: [pii.birth]
      c_birth_day: [pii]
      c_birth_month: [month]
  "*.*.customer_address":
    columns: {ca_street_number: [pii.street], ca_state: [state], ca_address_id: [internal]}
  "*.*.customer_demographics":
    columns: {cd_credit_rating: [credit]}
  "*.*.item":
    columns:
      i_item_id: [identifier]
      i_item_desc: [description]
      i_product_name: [description]
      i_rec_start_date: [validity]
      i_units: [unit]
  "*.*.store":
    columns: {s_store_id: [identifier], s_manager: [internal]}
  "*.*.*_sales":
    columns: {"*_sales_price": [money], "*_net_profit": [money], "*_net_paid": [money], "*_quantity": [quantity]}
  "*.*.*_returns":
    columns: {"*_net_loss": [money], "*_reason_sk": [returned]}
  "*.*.store_sales":
    columns: {ss_list_price: [money]}
  "*.*.web_*":
    columns: {ws_ext_discount_amt: [money], wr_fee: [money]}
  "*.*.inventory":
    columns: {inv_quantity_on_hand: [stock]}

users:
  ana: {groups: [analyst], closed: [NE, MN, AL], most: 92}
  eve: {groups: [auditor]}

grants:
  retail: [{allow: [select], for: {groups: [analyst, auditor]}}]

masks:
  identifier: {mask: hash, except: &clear [{for: {groups: auditor}, mask: clear}]}
  pii: {mask: nullify, except: *clear}
  pii.name: {mask: hash, except: *clear}
  pii.given: {mask: {sql: "left(:column, 1) || coalesce(c_salutation, '?')"}, except: *clear}
  pii.email: {mask: email, except: *clear}
  pii.birth: {mask: {bucket: 10}, except: *clear}
  pii.street: {mask: redact, except: *clear}
  internal: {mask: deny, except: *clear}
  money: {mask: {bucket: 0.5}, except: *clear}
  description: {mask: last4, except: *clear}
  validity: {mask: year, except: *clear}
  stock: {mask: {bucket: 10}, except: *clear}

filters:
  state: {where: ":column NOT IN (:closed)", except: &exempt [{for: {groups: auditor}}]}
  month: {where: ":column <> 7", except: *exempt}
  quantity: {where: ":column <= :most OR :column IS NULL", except: *exempt}
  returned: {where: ":column IN (SELECT r_reason_sk FROM reason WHERE r_reason_sk % 10 <> 3)", except: *exempt}
  unit: {where: "coalesce(:column, '') <> 'Carton'", except: *exempt}
  credit: {where: ":column <> 'High Risk'", except: *exempt}
