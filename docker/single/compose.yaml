# Everything in one container, on SQLite. Copy .env.example to .env, set the token, and: docker compose up -d --build
name: steamstore-single

services:
  steamstore:
    build:
      context: ../..
      dockerfile: docker/Dockerfile
      args: {KIND: single}
    env_file:
      - {path: .env, required: false}
    environment:
      STEAMSTORE_DATA_DIR: /data
      STEAMSTORE_TOKEN: ${STEAMSTORE_TOKEN:?set it in docker/single/.env}
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]
    restart: unless-stopped
    stop_grace_period: 2m
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: local
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      start_period: 90s

volumes:
  data:
