-- +goose Up
-- The schedules of each agent's current version. The next time of each is a wake.
CREATE TABLE schedules (
    id           TEXT PRIMARY KEY,
    agent_id     TEXT NOT NULL,
    spec         TEXT NOT NULL,
    next_at      BIGINT,
    last_due_at  BIGINT,
    last_outcome TEXT NOT NULL,
    last_error   TEXT NOT NULL,
    last_run_id  TEXT NOT NULL
);
CREATE INDEX schedules_by_agent ON schedules (agent_id, id);

-- The machines whose workspace is a run's checkout of a repository.
CREATE TABLE checkouts (
    machine_id TEXT PRIMARY KEY,
    run_id     TEXT NOT NULL,
    url        TEXT NOT NULL,
    ref        TEXT NOT NULL,
    credential TEXT NOT NULL,
    commit_id  TEXT NOT NULL -- empty until the files are there
);
CREATE UNIQUE INDEX checkouts_by_run ON checkouts (run_id, url, ref, credential);

CREATE TABLE webhooks (
    id          TEXT PRIMARY KEY,
    origin      TEXT NOT NULL,
    description TEXT NOT NULL,
    format      TEXT NOT NULL,
    events      TEXT NOT NULL,
    enabled     BOOLEAN NOT NULL,
    sealed      TEXT NOT NULL, -- the URL and the secrets, encrypted under the vault's key
    created_at  BIGINT NOT NULL
);

-- The outbox. occurrence names what is reported, so that it is reported once.
CREATE TABLE deliveries (
    id         TEXT PRIMARY KEY,
    webhook_id TEXT NOT NULL,
    occurrence TEXT NOT NULL,
    type       TEXT NOT NULL,
    body       TEXT NOT NULL,
    status     TEXT NOT NULL,
    attempts   BIGINT NOT NULL,
    error      TEXT NOT NULL,
    next_at    BIGINT,
    created_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX deliveries_once ON deliveries (webhook_id, occurrence);
CREATE INDEX deliveries_by_webhook ON deliveries (webhook_id, id);
CREATE INDEX deliveries_pending ON deliveries (webhook_id, next_at, id) WHERE status = 'pending';
CREATE INDEX deliveries_over ON deliveries (created_at) WHERE status <> 'pending';
