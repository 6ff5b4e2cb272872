#!/bin/sh
# Writes random passwords to .env, which compose reads and git ignores.
set -eu
cd "$(dirname "$0")"

if [ -e .env ]; then
    echo ".env exists, and is left as it is: the volumes depend on it."
    exit 0
fi
umask 077
for name in POSTGRES_PASSWORD STATE_PASSWORD SHOP_PASSWORD VAULT_SECRET_ID; do
    secret=$(od -An -N24 -tx1 /dev/urandom)
    echo "$name=$(echo "$secret" | tr -d ' \n')"
done > .env
