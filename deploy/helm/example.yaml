# helm install govern deploy/helm --namespace govern --values example.yaml
image:
  repository: registry.example.com/govern

config:
  sources:
    shop: {type: postgres, url: "${SHOP_URL}"}
  root_key:
    type: transit
    url: https://vault.vault.svc:8200
    key: govern
    role_id: ${VAULT_ROLE_ID}
    secret_id: ${VAULT_SECRET_ID}
    ca_file: /etc/govern/secrets/vault-ca/ca.crt
secretEnv:
  SHOP_URL: {secret: govern-sources, key: shop}
  VAULT_ROLE_ID: {secret: govern-vault, key: role-id}
  VAULT_SECRET_ID: {secret: govern-vault, key: secret-id}
secretFiles: [vault-ca]
state: {secret: govern-state}
tls: {secret: govern-tls}

policies:
  git:
    repo: git@git.example.com:data/policies.git
    sshSecret: govern-git

networkPolicy:
  sqlClients:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: analytics}}
  httpClients:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
  warehouses:
    shop:
      namespace: warehouse
      podLabels: {app: shop}
      ports: [5432]
      alsoAdmit:
        - from: [{podSelector: {matchLabels: {app: backup}}}]
          ports: [5432]
  egress:
    state:
      to: [{podSelector: {matchLabels: {app: govern-state}}}]
      ports: [5432]
    vault:
      to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: vault}}}]
      ports: [8200]
    git:
      to: [{ipBlock: {cidr: 192.0.2.10/32}}]
      ports: [22]
