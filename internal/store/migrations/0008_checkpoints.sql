-- +goose Up
-- An agent CLI's own files. They cover the session's messages before through, less the ordinals in untold.
CREATE TABLE checkpoints (
    session_id   TEXT PRIMARY KEY,
    conversation TEXT NOT NULL,
    files        BYTEA NOT NULL,
    through      BIGINT NOT NULL,
    untold       TEXT NOT NULL
);
