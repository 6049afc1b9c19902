# Cadre on PostgreSQL. docs/install.md says how to make the three secrets in .env.
name: cadre

services:
  cadre:
    build: .
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}
    ports: ["127.0.0.1:7420:7420"]
    environment:
      CADRE_DATABASE_URL: postgres://cadre:${POSTGRES_PASSWORD:?set it in .env}@postgres/cadre?sslmode=disable
      CADRE_API_KEY: ${CADRE_API_KEY:?set it in .env}
      CADRE_VAULT_KEY: ${CADRE_VAULT_KEY:?set it in .env}
      CADRE_LOG_FORMAT: json
      # These pass through if they are set.
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
      GEMINI_API_KEY:
      OPENROUTER_API_KEY:
      OTEL_EXPORTER_OTLP_ENDPOINT:
      OTEL_EXPORTER_OTLP_HEADERS:
    volumes: ["data:/var/lib/cadre"]
    cap_drop: [ALL]
    stop_grace_period: 20s
    security_opt:
      - no-new-privileges:true
      # Docker's defaults refuse what bubblewrap needs. Agents that run commands need these three:
      # - seccomp=unconfined
      # - apparmor=unconfined
      # - systempaths=unconfined

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: cadre
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that sets a new volume up listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, cadre]
      interval: 2s
      retries: 30

volumes:
  data:
  postgres:
