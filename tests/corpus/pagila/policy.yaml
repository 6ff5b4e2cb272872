# The SQL files beside this one do to a copy what this policy does for each caller. Nothing is hidden from eve.
tags:
  films: The films, their cast, and the copies on the shelves
  places: Cities and countries
  people: Customers and addresses
  personnel: Staff and stores
  rentals: Who took which copy
  books: Payments
  books.open: Payments of the month that is not yet closed
  pii: Personal data
  pii.given: Given name
  pii.family: Family name
  pii.email: E-mail address
  pii.phone: Telephone number
  pii.street: Street address
  secret: Credentials and portraits
  store: The store that a row belongs to
  customer: The customer that a row is about
  city: The city of an address
  money: An amount
  moment: When something happened
  rating: Age rating, an enum
  vintage: Year of release, a domain
  extras: Bonus material, an array
  plot: What a film is about
  language: Name of a language, of fixed width
  manager: A manager's name in a report

tables:
  "*.public.actor": &films {tags: [films], columns: {"*": []}}
  "*.public.category": *films
  "*.public.film_actor": *films
  "*.public.film_category": *films
  "*.public.language": {tags: [films], columns: {"*": [], name: [language]}}
  "*.public.inventory": {tags: [films], columns: {"*": [], store_id: [store]}}
  "*.public.film":
    tags: [films]
    columns:
      "*": []
      rating: [rating]
      release_year: [vintage]
      special_features: [extras]
      description: [plot]
      fulltext: [plot]
      replacement_cost: [money]
  "*.public.city": &places {tags: [places], columns: {"*": []}}
  "*.public.country": *places
  "*.public.address":
    tags: [people]
    # address2 and last_update are left unclassified.
    columns:
      address_id: []
      address: [pii.street]
      district: []
      city_id: [city]
      postal_code: [pii]
      phone: [pii.phone]
  "*.public.customer":
    tags: [people]
    columns:
      "*": []
      store_id: [store]
      first_name: [pii.given]
      last_name: [pii.family]
      email: [pii.email]
      create_date: [moment]
  "*.public.staff":
    tags: [personnel]
    columns: {"*": [], last_name: [pii.family], email: [pii.email], password: [secret], picture: [secret]}
  "*.public.store": {tags: [personnel], columns: {"*": []}}
  "*.public.rental": {tags: [rentals], columns: {"*": [], customer_id: [customer], return_date: [moment]}}
  "*.public.payment":
    tags: [books]
    columns: {"*": [], customer_id: [customer], amount: [money], payment_date: [moment]}
  "*.public.payment_p2022_07": {tags: [books.open]}
  "*.public.sales_by_store": {columns: {manager: [manager]}}

groups:
  clerk: [employee]
  analyst: [employee]
  auditor: [employee]
users:
  mia: {groups: [clerk], store: 1, purposes: [complaint]}
  noa: {groups: [analyst], countries: [India, China, United States, Japan, Mexico, Brazil, New Zealand]}
  kit: {groups: [clerk], employment: temporary, store: 2, ratings: [G, PG, PG-13]}
  eve: {groups: [auditor]}

grants:
  films: &employees [{allow: [select], for: {groups: employee}}]
  places: *employees
  people: *employees
  rentals: *employees
  books: *employees
  books.open: [{deny: [select], for: {employment: temporary}}]
  personnel: [{allow: [select], for: {user: [mia, noa, eve]}}]

masks:
  unclassified: {mask: nullify, except: [&audit {for: {groups: auditor}, mask: clear}]}
  pii: {mask: nullify, except: [*audit]}
  pii.given: {mask: clear, except: [{for: {groups: analyst}, mask: {sql: "left(:column, 1) || '. #' || store_id"}}]}
  pii.family: {mask: clear, except: [{for: {groups: analyst}, mask: hash}]}
  pii.email:
    mask: email
    except: [*audit, &complaint {for: {purpose: complaint}, mask: clear}, {for: {groups: analyst}, mask: hash}]
  pii.phone: {mask: last4, except: [*audit, *complaint, {for: {employment: temporary}, mask: deny}]}
  pii.street: {mask: redact, except: [*audit]}
  secret: {mask: deny, except: [*audit]}
  money: {mask: clear, except: [{for: {groups: analyst}, mask: {bucket: 2}}]}
  moment: {mask: clear, except: [{for: {groups: analyst}, mask: year}]}
  rating:
    mask: clear
    except: [{for: {groups: analyst}, mask: {sql: "CASE WHEN :column = 'NC-17' THEN 'R' ELSE :column END"}}]
  vintage:
    mask: clear
    except: [{for: {groups: analyst}, mask: {bucket: 5}}, {for: {employment: temporary}, mask: nullify}]
  extras:
    mask: clear
    except:
      - {for: {groups: analyst}, mask: {sql: "array_remove(:column, 'Deleted Scenes')"}}
      - {for: {employment: temporary}, mask: nullify}
  # redact does not fit a tsvector, and so nullifies it.
  plot: {mask: clear, except: [{for: {employment: temporary}, mask: redact}]}
  language: {mask: clear, except: [{for: {employment: temporary}, mask: last4}]}
  manager: {mask: redact, except: [*audit]}

filters:
  store: {where: ":column = :store", except: &others [{for: {groups: [analyst, auditor]}}]}
  customer: {where: ":column IN (SELECT customer_id FROM customer WHERE store_id = :store)", except: *others}
  city:
    where: >-
      EXISTS (SELECT FROM city AS c JOIN country AS k USING (country_id)
              WHERE c.city_id = :column AND k.country IN (:countries))
    except: [{for: {groups: [clerk, auditor]}}]
  rating:
    where: "true"
    except: [{for: {employment: temporary}, where: ":column IN (:ratings)"}]
