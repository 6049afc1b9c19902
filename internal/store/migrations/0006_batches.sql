-- +goose Up
ALTER TABLE files ADD COLUMN sha256 TEXT NOT NULL DEFAULT '';
ALTER TABLE files ADD COLUMN format TEXT NOT NULL DEFAULT '';
ALTER TABLE files ADD COLUMN text_size BIGINT NOT NULL DEFAULT 0;
ALTER TABLE files ADD COLUMN parts BIGINT NOT NULL DEFAULT 0;
ALTER TABLE files ADD COLUMN problem TEXT NOT NULL DEFAULT '';
ALTER TABLE files ADD COLUMN note TEXT NOT NULL DEFAULT '';
CREATE INDEX files_by_content ON files (sha256, name);

-- The text of a file that is too long to embed.
CREATE TABLE file_parts (
    file_id TEXT NOT NULL,
    ordinal BIGINT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (file_id, ordinal)
);

CREATE TABLE batches (
    id          TEXT PRIMARY KEY,
    run_id      TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    state       TEXT NOT NULL,
    created_at  BIGINT NOT NULL
);
CREATE INDEX batches_by_run ON batches (run_id);
CREATE INDEX batches_by_fingerprint ON batches (fingerprint, id);

CREATE TABLE batch_items (
    batch_id     TEXT NOT NULL,
    digest       TEXT NOT NULL,
    copy         BIGINT NOT NULL,
    ordinal      BIGINT NOT NULL,
    file_id      TEXT NOT NULL,
    name         TEXT NOT NULL,
    text_bytes   BIGINT NOT NULL,
    parts        BIGINT NOT NULL,
    note         TEXT NOT NULL,
    status       TEXT NOT NULL,
    session_id   TEXT NOT NULL,
    attempts     BIGINT NOT NULL,
    earlier_cost BIGINT NOT NULL,
    error        TEXT NOT NULL,
    input        TEXT NOT NULL,
    output       TEXT NOT NULL,
    PRIMARY KEY (batch_id, digest, copy)
);
CREATE INDEX batch_items_in_order ON batch_items (batch_id, ordinal);
CREATE INDEX batch_items_by_status ON batch_items (batch_id, status, ordinal);

-- A batch's run has a session for each item, of which few are unfinished.
CREATE INDEX sessions_unfinished ON sessions (run_id, id) WHERE ended_at IS NULL;
