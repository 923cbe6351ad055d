# One service per worker. Settings such as MEMLANE_MODEL go in a file named .env beside this one.
# See docs/operations.md.
name: memlane

x-memlane: &memlane
  build: .
  env_file: [{ path: .env, required: false }]
  volumes: [home:/data, models:/cache]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging { driver: local }

x-worker: &worker
  <<: *memlane
  init: true
  restart: unless-stopped
  depends_on: { nats: { condition: service_healthy } }

x-health: &health
  interval: 60s
  timeout: 20s
  # The first start downloads the embedding model.
  start_period: 10m

services:
  setup:
    <<: *memlane
    command: [prepare, --server, "nats:4222"]

  nats:
    image: nats:2.15.1-alpine
    user: "1000:1000"
    # `setup` writes this file, with the users and `sync_interval: always`.
    command: [nats-server, --config, /data/run/nats-server.conf, --addr, 0.0.0.0, --port, "4222"]
    volumes: [home:/data]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging: *logging
    restart: unless-stopped
    depends_on: { setup: { condition: service_completed_successfully } }
    healthcheck: { test: [CMD, nc, -z, 127.0.0.1, "4222"], interval: 5s }

  ingest:
    <<: *worker
    command: [worker, ingest]
    healthcheck: { <<: *health, test: [CMD, memlane, ping, ingest] }

  recall:
    <<: *worker
    command: [worker, recall]
    healthcheck: { <<: *health, test: [CMD, memlane, ping, recall] }

  consolidate:
    <<: *worker
    command: [worker, consolidate]
    healthcheck: { <<: *health, test: [CMD, memlane, ping, consolidate] }

  scheduler:
    <<: *worker
    command: [worker, scheduler]
    healthcheck: { <<: *health, test: [CMD, memlane, ping, scheduler] }

  assistant:
    <<: *worker
    command: [worker, assistant]
    # It needs a model: put MEMLANE_MODEL and COMPOSE_PROFILES=assistant in .env.
    profiles: [assistant]
    healthcheck: { <<: *health, test: [CMD, memlane, ping, assistant] }

  gateway:
    <<: *worker
    command: [worker, gateway]
    environment: { MEMLANE_HTTP_HOST: 0.0.0.0, MEMLANE_HTTP_PORT: "8750" }
    # Each replica needs a port of its own: give a range, such as 8750-8751.
    ports: ["127.0.0.1:${GATEWAY_PORTS:-8750}:8750"]
    healthcheck: { <<: *health, test: [CMD, memlane, ping, gateway] }

volumes:
  home:
  models:
