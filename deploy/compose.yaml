# Put RUNHOLD_SECRET_KEY, RUNHOLD_BASE_URL and POSTGRES_PASSWORD in deploy/.env, with any other
# settings, then:
#   docker compose -f deploy/compose.yaml up -d
name: runhold

x-runhold: &runhold
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  init: true
  stop_grace_period: 15s
  env_file: .env
  # These outrank the file. To use a database or a Redis of your own, change them here.
  environment:
    DATABASE_URL: postgres://runhold:${POSTGRES_PASSWORD:?use openssl rand -hex 16}@postgres/runhold
    REDIS_URL: redis://redis:6379/0
    RUNHOLD_SECRET_KEY: ${RUNHOLD_SECRET_KEY:?use openssl rand -hex 32}
    RUNHOLD_BASE_URL: ${RUNHOLD_BASE_URL:?the address that approvers open}
    RUNHOLD_ALLOWED_HOSTS: web,${RUNHOLD_ALLOWED_HOSTS:-}
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  web:
    <<: *runhold
    command: [serve, --only, web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
  worker:
    <<: *runhold
    command: [serve, --only, worker]
  beat:
    <<: *runhold
    command: [serve, --only, beat]
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: runhold
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, runhold], interval: 2s, retries: 30}
  redis:
    image: redis:7
    restart: unless-stopped
    # Nothing in Redis needs to survive.
    command: [redis-server, --save, ""]

volumes:
  postgres:
