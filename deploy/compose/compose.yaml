# A small governed estate on one machine, to try Govern out. Run ./make-secrets.sh once, and then `docker compose up --wait`.
name: govern

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]

services:
  govern:
    <<: *confined
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    entrypoint: [sh, /project/start.sh]
    command: [serve, --host, 0.0.0.0]
    environment:
      STATE_URL: postgresql://govern_state:${STATE_PASSWORD:?run ./make-secrets.sh}@postgres:5432/govern_state
      SHOP_URL: postgresql://govern:${SHOP_PASSWORD:?run ./make-secrets.sh}@postgres:5432/shop
      TRINO_URL: http://govern@trino:8080
      VAULT_URL: http://vault:8200
      VAULT_SECRET_ID: ${VAULT_SECRET_ID:?run ./make-secrets.sh}
    volumes:
      - ./project/govern.yaml:/project/govern.yaml:ro
      - ./project/start.sh:/project/start.sh:ro
      - ./project/policies:/project/policies:ro
      - govern:/project/.govern
    ports: ["127.0.0.1:6543:6543", "127.0.0.1:8543:8543"]
    networks: [clients, estate]
    depends_on:
      postgres: {condition: service_healthy}
      vault: {condition: service_healthy}
      trino: {condition: service_healthy}
    stop_grace_period: 60s
    restart: unless-stopped

  postgres:
    image: postgres:18
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run ./make-secrets.sh}
      STATE_PASSWORD: ${STATE_PASSWORD:?run ./make-secrets.sh}
      SHOP_PASSWORD: ${SHOP_PASSWORD:?run ./make-secrets.sh}
    volumes:
      - ./postgres.sql:/docker-entrypoint-initdb.d/postgres.sql:ro
      - postgres:/var/lib/postgresql
    # Over TCP, since the server that runs postgres.sql listens only on a socket.
    healthcheck: {test: [CMD, pg_isready, --host, 127.0.0.1], interval: 3s, start_period: 60s}
    networks: [estate]
    restart: unless-stopped

  vault:
    <<: *confined
    image: hashicorp/vault:2.0.1
    user: vault
    cap_add: [IPC_LOCK] # the image's binary asks for it, and cannot be executed without it
    entrypoint: [sh, /etc/vault/start.sh]
    environment:
      HOME: /tmp
      VAULT_ADDR: http://127.0.0.1:8200
      VAULT_SECRET_ID: ${VAULT_SECRET_ID:?run ./make-secrets.sh}
    volumes:
      - ./vault:/etc/vault:ro
      - vault:/vault/file
    healthcheck: {test: [CMD-SHELL, test -e /vault/file/set-up && vault status], interval: 3s, start_period: 60s}
    networks: [estate]
    restart: unless-stopped

  trino: # its image has a health check
    image: trinodb/trino:434
    volumes:
      - ./trino:/etc/trino/catalog:ro
    healthcheck: {start_period: 180s}
    mem_limit: 3g
    networks: [estate]
    restart: unless-stopped

networks:
  clients: {}
  estate: {internal: true} # no published port, and no way to the internet

volumes:
  govern: {}
  postgres: {}
  vault: {}
