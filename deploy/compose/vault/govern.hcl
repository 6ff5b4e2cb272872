path "transit/keys/govern"    { capabilities = ["read"] }
path "transit/encrypt/govern" { capabilities = ["update"] }
path "transit/decrypt/govern" { capabilities = ["update"] }
