-- +goose Up
CREATE TABLE machines (
    id          TEXT PRIMARY KEY,
    mounted     TEXT NOT NULL, -- a user's folder; empty for a workspace in the data folder
    created_at  BIGINT NOT NULL,
    released_at BIGINT
);

-- What a person has granted a run: its workspace, approvals and hosts.
ALTER TABLE runs ADD COLUMN grants TEXT NOT NULL DEFAULT '{}';

ALTER TABLE ledger ADD COLUMN machine_ms BIGINT NOT NULL DEFAULT 0;

CREATE INDEX sessions_awaiting_a_person ON sessions (id) WHERE stop_reason IN ('awaiting_approval', 'awaiting_answer');
