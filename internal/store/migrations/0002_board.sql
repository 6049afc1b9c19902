-- +goose Up
CREATE TABLE boards (
    id         TEXT PRIMARY KEY,
    agent_id   TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL,
    state      TEXT NOT NULL
);

CREATE TABLE cards (
    id          TEXT PRIMARY KEY,
    board_id    TEXT NOT NULL,
    create_key  TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    title       TEXT NOT NULL,
    status      TEXT NOT NULL,
    assignee_id TEXT NOT NULL,
    run_id      TEXT NOT NULL,
    holder_id   TEXT NOT NULL,
    unreported  BOOLEAN NOT NULL,
    recipient_id TEXT NOT NULL,
    updated_at  BIGINT NOT NULL,
    state       TEXT NOT NULL,
    note        TEXT NOT NULL,
    body        TEXT NOT NULL
);
CREATE INDEX cards_by_board ON cards (board_id, id);
CREATE INDEX cards_by_status ON cards (board_id, status, id);
CREATE INDEX cards_by_run ON cards (run_id, id);
CREATE UNIQUE INDEX cards_by_key ON cards (board_id, create_key) WHERE create_key <> '';
-- A sweep reads only these and the open columns, so done cards cost it nothing.
CREATE INDEX cards_held ON cards (board_id) WHERE holder_id <> '';
CREATE INDEX cards_unreported ON cards (board_id) WHERE unreported;

CREATE TABLE blockers (
    card_id    TEXT NOT NULL,
    blocker_id TEXT NOT NULL,
    PRIMARY KEY (card_id, blocker_id)
);
CREATE INDEX blockers_by_blocker ON blockers (blocker_id);

CREATE TABLE comments (
    id         TEXT PRIMARY KEY,
    card_id    TEXT NOT NULL,
    author     TEXT NOT NULL,
    body       TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX comments_by_card ON comments (card_id, id);

CREATE TABLE card_changes (
    board_id   TEXT NOT NULL,
    seq        BIGINT NOT NULL,
    card_id    TEXT NOT NULL,
    author     TEXT NOT NULL,
    op         TEXT NOT NULL,
    status     TEXT NOT NULL,
    assignee   TEXT,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (board_id, seq)
);
CREATE INDEX card_changes_by_card ON card_changes (card_id, seq);

-- The board at which a session is seated.
ALTER TABLE sessions ADD COLUMN board_id TEXT NOT NULL DEFAULT '';
CREATE INDEX sessions_at_work_by_board ON sessions (board_id) WHERE stop_reason = '' AND board_id <> '';

-- The start of the message that began a run, which its digests quote.
ALTER TABLE runs ADD COLUMN request TEXT NOT NULL DEFAULT '';
