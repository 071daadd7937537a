# One daemon and its shared cache. Run deploy/make-secrets first: see docs/deploy.md.
name: tierup

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  tierupd:
    <<: *confined
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command:
      - --workers=2
      - --worker-memory=512
      - --cache-url=redis://valkey:6379
      - --cache-secret=/run/secrets/cache-secret
      - --cache-password=/run/secrets/cache-password
    secrets: [tls.crt, tls.key, ca.crt, cache-secret, cache-password]
    ports:
      - ${TIERUP_PUBLISH:-127.0.0.1:7070}:7070
      # Metrics have no authentication.
      - 127.0.0.1:9090:9090
    networks: [default, cache]
    volumes: ["cache:/var/cache/tierup"]
    tmpfs: [/tmp]
    mem_limit: 2g
    # Longer than --drain-timeout.
    stop_grace_period: 20s
    depends_on:
      valkey:
        condition: service_healthy

  valkey:
    <<: *confined
    image: valkey/valkey:9.1
    user: "10002:10002"
    entrypoint:
      - sh
      - -ec
      - >-
        password=$$(cat /run/secrets/cache-password);
        exec valkey-server --bind 0.0.0.0 --port 6379 --requirepass "$$password"
        --save "" --maxmemory 256mb --maxmemory-policy allkeys-lru
    healthcheck:
      test:
        - CMD-SHELL
        - REDISCLI_AUTH=$$(cat /run/secrets/cache-password) valkey-cli -p 6379 ping | grep -q PONG
      interval: 5s
    secrets: [cache-password]
    networks: [cache]
    mem_limit: 384m

networks:
  cache:
    internal: true

volumes:
  cache:

secrets:
  tls.crt:
    file: secrets/daemon/tls.crt
  tls.key:
    file: secrets/daemon/tls.key
  ca.crt:
    file: secrets/daemon/ca.crt
  cache-secret:
    file: secrets/cache/secret
  cache-password:
    file: secrets/cache/password
