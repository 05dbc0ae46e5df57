# echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env
# docker compose up --detach && docker compose logs api    # the first start prints an admin key
name: softassay

x-softassay: &softassay
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    SOFTASSAY_DATABASE_URL: postgresql://softassay@postgres/softassay
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?Put a POSTGRES_PASSWORD of your own in .env}
    SOFTASSAY_TIMEZONE: ${SOFTASSAY_TIMEZONE:-UTC}
  depends_on:
    postgres:
      condition: service_healthy

services:
  api:
    <<: *softassay
    command: [serve, --no-fit-worker]
    ports:
      - ${SOFTASSAY_PUBLISH:-127.0.0.1:8000}:8000

  worker:
    <<: *softassay
    command: [worker]
    healthcheck:
      disable: true

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: softassay
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, softassay]
      interval: 5s
      retries: 20

volumes:
  postgres:
