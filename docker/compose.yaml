# The whole fleet on one machine. Copy .env.example to .env, fill it in, and: docker compose up -d --build
name: steamstore

x-daemon: &daemon
  restart: unless-stopped
  logging:
    driver: local

x-steamstore: &steamstore
  build:
    context: ..
    dockerfile: docker/Dockerfile
    args:
      ACCEPT_EULA: ${ACCEPT_EULA:?set it in docker/.env}
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-settings: &settings
  STEAMSTORE_DATA_DIR: /data
  # The container's certificate is self-signed, and the connection stays on Compose's own network.
  STEAMSTORE_DATABASE_URL: mssql+pyodbc://steamstore:${SQL_PASSWORD:?set it in docker/.env}@sqlserver/steamstore?driver=ODBC+Driver+18+for+SQL+Server&TrustServerCertificate=yes
  STEAMSTORE_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in docker/.env}@redis:6379/0
  STEAMSTORE_RAVENDB_URL: http://ravendb:8080
  # Empty means the default.
  STEAMSTORE_RAVENDB_DATABASE: ${STEAMSTORE_RAVENDB_DATABASE:-}
  STEAMSTORE_RAVENDB_CERTIFICATE: ${STEAMSTORE_RAVENDB_CERTIFICATE:-}
  STEAMSTORE_RAVENDB_CA: ${STEAMSTORE_RAVENDB_CA:-}
  STEAMSTORE_ARCHIVE: ${STEAMSTORE_ARCHIVE:-}
  STEAMSTORE_DEMO: ${STEAMSTORE_DEMO:-}
  STEAMSTORE_STORE_URL: ${STEAMSTORE_STORE_URL:-}
  STEAMSTORE_API_URL: ${STEAMSTORE_API_URL:-}
  STEAMSTORE_RATES_URL: ${STEAMSTORE_RATES_URL:-}
  STEAMSTORE_API_OBEY_ROBOTS: ${STEAMSTORE_API_OBEY_ROBOTS:-}
  STEAMSTORE_USER_AGENT: ${STEAMSTORE_USER_AGENT:-}
  STEAMSTORE_COUNTRIES: ${STEAMSTORE_COUNTRIES:-}
  STEAMSTORE_LANGUAGE: ${STEAMSTORE_LANGUAGE:-}
  STEAMSTORE_ALLOWLIST: ${STEAMSTORE_ALLOWLIST:-}
  STEAMSTORE_JOB_HOSTS: ${STEAMSTORE_JOB_HOSTS:-}
  STEAMSTORE_CLASSES_FILE: ${STEAMSTORE_CLASSES_FILE:-}
  STEAMSTORE_TODAY: ${STEAMSTORE_TODAY:-}
  STEAMSTORE_RATE: ${STEAMSTORE_RATE:-}
  STEAMSTORE_EGRESS: ${STEAMSTORE_EGRESS:-}
  STEAMSTORE_PAUSE_SECONDS: ${STEAMSTORE_PAUSE_SECONDS:-}
  STEAMSTORE_LEASE_SECONDS: ${STEAMSTORE_LEASE_SECONDS:-}
  STEAMSTORE_MAX_ATTEMPTS: ${STEAMSTORE_MAX_ATTEMPTS:-}
  STEAMSTORE_RETRY_SECONDS: ${STEAMSTORE_RETRY_SECONDS:-}
  STEAMSTORE_OUTAGE_SECONDS: ${STEAMSTORE_OUTAGE_SECONDS:-}
  STEAMSTORE_GUARD_SHARE: ${STEAMSTORE_GUARD_SHARE:-}
  STEAMSTORE_NOTIFY_URLS: ${STEAMSTORE_NOTIFY_URLS:-}
  STEAMSTORE_DIGEST: ${STEAMSTORE_DIGEST:-}
  STEAMSTORE_TOKEN: ${STEAMSTORE_TOKEN:-}
  STEAMSTORE_BACKUP_DIR: ${STEAMSTORE_BACKUP_DIR:-}
  STEAMSTORE_KEEP_BACKUPS: ${STEAMSTORE_KEEP_BACKUPS:-}
  STEAMSTORE_KEEP_WEEKLY_BACKUPS: ${STEAMSTORE_KEEP_WEEKLY_BACKUPS:-}
  STEAMSTORE_KEEP_MONTHLY_BACKUPS: ${STEAMSTORE_KEEP_MONTHLY_BACKUPS:-}
  STEAMSTORE_KEEP_LOG_DAYS: ${STEAMSTORE_KEEP_LOG_DAYS:-}
  STEAMSTORE_KEEP_ARCHIVE_DAYS: ${STEAMSTORE_KEEP_ARCHIVE_DAYS:-}
  STEAMSTORE_COPIES_PER_REVIEW: ${STEAMSTORE_COPIES_PER_REVIEW:-}

x-healthcheck: &healthcheck
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 90s

services:
  sqlserver:
    <<: *daemon
    image: &sqlserver-image mcr.microsoft.com/mssql/server:2022-latest
    environment:
      ACCEPT_EULA: ${ACCEPT_EULA}
      MSSQL_PID: ${SQL_EDITION:-Express}
      MSSQL_SA_PASSWORD: ${SQL_ADMIN_PASSWORD:?set it in docker/.env}
      SQLCMDUSER: sa
      SQLCMDPASSWORD: ${SQL_ADMIN_PASSWORD}
    ports: ["127.0.0.1:1433:1433"]
    volumes: ["sqlserver:/var/opt/mssql"]
    stop_grace_period: 1m
    healthcheck:
      <<: *healthcheck
      test: [CMD, /opt/mssql-tools18/bin/sqlcmd, -C, -b, -Q, SELECT 1]

  create-database:
    image: *sqlserver-image
    entrypoint: [/opt/mssql-tools18/bin/sqlcmd, -C, -b, -S, sqlserver, -i, /create-database.sql]
    environment:
      SQLCMDUSER: sa
      SQLCMDPASSWORD: ${SQL_ADMIN_PASSWORD}
      SQL_PASSWORD: ${SQL_PASSWORD}
    volumes: ["./create-database.sql:/create-database.sql:ro"]
    # A restarted server takes logins before it has recovered its databases.
    restart: on-failure:5
    depends_on:
      sqlserver: {condition: service_healthy}

  redis:
    <<: *daemon
    image: redis:7.4-alpine
    command: [redis-server, /etc/redis.conf]
    configs:
      - {source: redis, target: /etc/redis.conf}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *healthcheck
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  ravendb:
    <<: *daemon
    image: ravendb/ravendb:6.2-latest
    environment:
      RAVEN_Setup_Mode: None
      RAVEN_License_Eula_Accepted: "true"
      RAVEN_Security_UnsecuredAccessAllowed: PrivateNetwork
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["ravendb:/var/lib/ravendb/data"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/$$HOSTNAME/8080"]

  # The workers share one folder of eggs, so an egg that is put here, or deployed to any of them, reaches all.
  deploy-egg:
    <<: *steamstore
    command: [cp, -R, /opt/steamstore/eggs/steamstore, /var/lib/scrapyd/eggs/]
    volumes: ["eggs:/var/lib/scrapyd/eggs"]

  worker:
    <<: [*daemon, *steamstore]
    deploy:
      replicas: ${WORKERS:-1}
    environment:
      <<: *settings
      SCRAPYD_BIND_ADDRESS: 0.0.0.0
      SCRAPYD_USERNAME: steamstore
      SCRAPYD_PASSWORD: ${SCRAPYD_PASSWORD:?set it in docker/.env}
    ports: ["127.0.0.1:6800-6815:6800"]
    volumes: ["eggs:/var/lib/scrapyd/eggs", "data:/data"]
    stop_grace_period: 1m
    depends_on:
      create-database: {condition: service_completed_successfully}
      deploy-egg: {condition: service_completed_successfully}
      redis: {condition: service_healthy}
      ravendb: {condition: service_started}
    healthcheck:
      <<: *healthcheck
      test:
        - CMD
        - python
        - -c
        - >-
          import os, requests; requests.get('http://127.0.0.1:6800/daemonstatus.json',
          auth=('steamstore', os.environ['SCRAPYD_PASSWORD'])).raise_for_status()

  dashboard:
    <<: [*daemon, *steamstore]
    command: [steamstore, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *settings
      STEAMSTORE_TOKEN: ${STEAMSTORE_TOKEN:?set it in docker/.env}
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]
    depends_on:
      create-database: {condition: service_completed_successfully}
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]

configs:
  redis:
    content: |
      requirepass ${REDIS_PASSWORD}
      appendonly yes
      maxmemory-policy noeviction

volumes:
  sqlserver:
  redis:
  ravendb:
  eggs:
  data:
