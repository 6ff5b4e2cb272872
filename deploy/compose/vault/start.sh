#!/bin/sh
# Starts Vault, unseals it, and on first use gives Govern a Transit key and a login.
# The unseal key and the root token lie beside the data. That is for a trial only.
set -eu
umask 077

vault server -config=/etc/vault/server.hcl &
server=$!
trap 'kill "$server"; wait "$server"' EXIT
trap 'exit 0' INT TERM

# `vault status` exits 1 while there is no server, and 2 while it is sealed.
until vault status > /dev/null 2>&1 || [ $? = 2 ]; do
    kill -0 "$server"
    sleep 0.2
done

if [ ! -s /vault/file/credentials ]; then
    vault operator init -key-shares=1 -key-threshold=1 > /vault/file/credentials
fi
sed -n 's/^Unseal Key 1: //p' /vault/file/credentials | tr -d '\n' | vault write sys/unseal key=- > /dev/null

if [ ! -e /vault/file/set-up ]; then
    VAULT_TOKEN=$(sed -n 's/^Initial Root Token: //p' /vault/file/credentials)
    export VAULT_TOKEN
    vault read sys/mounts/transit > /dev/null 2>&1 || vault secrets enable transit
    vault read sys/auth/approle > /dev/null 2>&1 || vault auth enable approle
    vault write -f transit/keys/govern > /dev/null
    vault policy write govern /etc/vault/govern.hcl
    vault write auth/approle/role/govern role_id=govern token_policies=govern token_ttl=1h
    printf %s "$VAULT_SECRET_ID" | vault write auth/approle/role/govern/custom-secret-id secret_id=- > /dev/null
    touch /vault/file/set-up
fi
wait "$server"
