# tpch_twin.sql does to a copy what this policy does for ana. Nothing is hidden from eve.
tags:
  trade: Orders and those who take part in them
  name: Name of a business
  address: Street address
  phone: Telephone number
  phone.customer: A customer's number, which starts with a country code
  remark: Free text
  internal: Of no use to analysts
  money: An amount
  money.line: Price of one line of an order
  delivery: Day of delivery
  nation: Where a customer is
  priority: Urgency of an order
  shipping: Means of transport
  size: Size of a part
  stock: Quantity in stock

tables:
  "*.*.*": {tags: [trade], columns: {"*": []}}
  "*.*.customer":
    columns:
      c_name: [name]
      c_address: [address]
      c_phone: [phone.customer]
      c_acctbal: [money]
      c_comment: [remark]
      c_nationkey: [nation]
  "*.*.supplier":
    columns: {s_name: [name], s_address: [address], s_phone: [phone], s_acctbal: [money]}
  "*.*.orders":
    columns: {o_totalprice: [money], o_orderpriority: [priority], o_clerk: [internal]}
  "*.*.lineitem":
    columns: {l_extendedprice: [money.line], l_receiptdate: [delivery], l_shipmode: [shipping], l_comment: [internal]}
  "*.*.part":
    columns: {p_size: [size]}
  "*.*.partsupp":
    columns: {ps_supplycost: [money.line], ps_availqty: [stock]}

users:
  ana: {groups: [analyst], embargoed: [IRAN, JAPAN, KENYA], modes: [AIR, MAIL, RAIL, REG AIR, SHIP, TRUCK], largest: 45}
  eve: {groups: [auditor]}

grants:
  trade: [{allow: [select], for: {groups: [analyst, auditor]}}]

masks:
  name: {mask: hash, except: &clear [{for: {groups: auditor}, mask: clear}]}
  address: {mask: nullify, except: *clear}
  phone: {mask: last4, except: *clear}
  phone.customer: {mask: {sql: "substring(:column, 1, 3) || CAST(c_nationkey AS varchar)"}, except: *clear}
  remark: {mask: redact, except: *clear}
  internal: {mask: deny, except: *clear}
  money: {mask: {bucket: 250}, except: *clear}
  money.line: {mask: {bucket: 2.5}, except: *clear}
  delivery: {mask: year, except: *clear}
  stock: {mask: {bucket: 100}, except: *clear}

filters:
  nation:
    where: ":column IN (SELECT n_nationkey FROM nation WHERE n_name NOT IN (:embargoed))"
    except: &exempt [{for: {groups: auditor}}]
  priority: {where: ":column <> '5-LOW'", except: *exempt}
  shipping: {where: ":column IN (:modes)", except: *exempt}
  size: {where: ":column <= :largest", except: *exempt}
