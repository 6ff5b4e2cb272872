-- What a clerk sees of contact details, unless they are handling a complaint.
UPDATE customer SET email = pg_temp.email(email);
UPDATE staff SET email = pg_temp.email(email);
UPDATE address SET phone = pg_temp.last4(phone);
