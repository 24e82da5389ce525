name: sojourn

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-sojourn: &sojourn
  <<: *service
  build: .
  init: true
  cap_drop: [ALL]
  # Any other SOJOURN_ setting can go in this file too.
  env_file: [{ path: .env, required: false }]
  stop_grace_period: 15s
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }

x-addresses: &addresses
  SOJOURN_KAFKA: kafka:19092
  SOJOURN_REDIS: redis://:${REDIS_PASSWORD:?set it in .env, see docs/deployment.md}@redis:6379

x-healthcheck: &healthcheck
  interval: 10s
  timeout: 10s
  retries: 3
  start_period: 90s

services:
  kafka:
    <<: *service
    image: apache/kafka:4.1.1
    ports: ["127.0.0.1:9092:9092"]
    volumes: [kafka:/var/lib/kafka/data]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # With one copy of each record, only the disk keeps it through a power cut.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      <<: *healthcheck
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]

  redis:
    <<: *service
    image: redis:7.4
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction, --requirepass, "${REDIS_PASSWORD:?}"]
    ports: ["127.0.0.1:6379:6379"]
    volumes: [redis:/data]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    healthcheck:
      <<: *healthcheck
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  worker:
    <<: *sojourn
    command: [worker]
    environment:
      <<: *addresses
      SOJOURN_METRICS_HOST: 0.0.0.0
      SOJOURN_METRICS_PORT: 9464
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:9464/healthz')"]

  serve:
    <<: *sojourn
    command: [serve]
    ports: ["127.0.0.1:8080:8080"]
    environment:
      <<: *addresses
      SOJOURN_HOST: 0.0.0.0
      SOJOURN_PORT: 8080
      SOJOURN_TOKEN: ${SOJOURN_TOKEN:?set it in .env, see docs/deployment.md}
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8080/healthz')"]

volumes:
  kafka:
  redis:
