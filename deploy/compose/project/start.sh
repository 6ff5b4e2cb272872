#!/bin/sh
# Makes a self-signed certificate for localhost on first use, and runs Govern.
set -eu

if [ ! -s .govern/tls.crt ]; then
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 825 -subj /CN=localhost \
        -addext subjectAltName=DNS:localhost,IP:127.0.0.1 -keyout .govern/tls.key -out .govern/tls.crt
fi
exec govern "$@"
