-- Times are Unix microseconds and money is micro-USD. The types and statements
-- are those that SQLite and PostgreSQL share.

-- +goose Up
CREATE TABLE agents (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    version    BIGINT NOT NULL,
    cap        BIGINT NOT NULL, -- cap and period repeat the current version's, for the gate
    period     TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    deleted_at BIGINT
);
CREATE UNIQUE INDEX agents_by_name ON agents (name) WHERE deleted_at IS NULL;

CREATE TABLE agent_versions (
    agent_id   TEXT NOT NULL,
    version    BIGINT NOT NULL,
    spec       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (agent_id, version)
);

-- The current rosters, indexed by member.
CREATE TABLE seats (
    member_id      TEXT NOT NULL,
    coordinator_id TEXT NOT NULL,
    PRIMARY KEY (member_id, coordinator_id)
);

CREATE TABLE runs (
    id         TEXT PRIMARY KEY,
    session_id TEXT NOT NULL,
    status     TEXT NOT NULL,
    budget     BIGINT,
    sessions   BIGINT NOT NULL,
    created_at BIGINT NOT NULL
);

-- A row per ownership tree: its lock, and the counter behind tree_seq.
CREATE TABLE trees (
    root_id  TEXT PRIMARY KEY,
    last_seq BIGINT NOT NULL
);

CREATE TABLE sessions (
    id            TEXT PRIMARY KEY,
    agent_id      TEXT NOT NULL,
    agent_version BIGINT NOT NULL,
    agent_name    TEXT NOT NULL,
    parent_id     TEXT NOT NULL,
    root_id       TEXT NOT NULL,
    run_id        TEXT NOT NULL,
    payer_id      TEXT NOT NULL,
    role          TEXT NOT NULL,
    title         TEXT NOT NULL,
    model         TEXT NOT NULL,
    service_window TEXT NOT NULL,
    handoff_from  TEXT NOT NULL,
    handoff_key   TEXT NOT NULL,
    handoff_depth BIGINT NOT NULL,
    options       TEXT NOT NULL,
    created_at    BIGINT NOT NULL,
    status        TEXT NOT NULL,
    stop_reason   TEXT NOT NULL,
    epoch         BIGINT NOT NULL,
    budget        BIGINT NOT NULL,
    token_budget  BIGINT NOT NULL,
    consumed      BIGINT NOT NULL,
    last_seq      BIGINT NOT NULL,
    state         TEXT NOT NULL,
    started_at    BIGINT,
    ended_at      BIGINT
);
CREATE INDEX sessions_by_agent ON sessions (agent_id, id);
CREATE INDEX sessions_by_run ON sessions (run_id, id);
CREATE INDEX sessions_by_parent ON sessions (parent_id, id) WHERE parent_id <> '';
CREATE INDEX sessions_by_sender ON sessions (handoff_from, id) WHERE handoff_from <> '';
CREATE INDEX sessions_by_handoff_key ON sessions (agent_id, handoff_key) WHERE handoff_key <> '';
CREATE INDEX sessions_at_work ON sessions (run_id) WHERE stop_reason = '';
CREATE INDEX sessions_short_of_budget ON sessions (payer_id) WHERE stop_reason = 'budget_paused';

-- A session's frozen system prompt and tools, shared by content hash.
CREATE TABLE setups (
    id   TEXT PRIMARY KEY,
    body TEXT NOT NULL
);

CREATE TABLE messages (
    session_id TEXT NOT NULL,
    ordinal    BIGINT NOT NULL,
    body       TEXT NOT NULL,
    PRIMARY KEY (session_id, ordinal)
);

CREATE TABLE inbox (
    session_id TEXT NOT NULL,
    ordinal    BIGINT NOT NULL,
    body       TEXT NOT NULL,
    PRIMARY KEY (session_id, ordinal)
);

CREATE TABLE events (
    root_id    TEXT NOT NULL,
    tree_seq   BIGINT NOT NULL,
    session_id TEXT NOT NULL,
    seq        BIGINT NOT NULL,
    id         TEXT NOT NULL,
    type       TEXT NOT NULL,
    data       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (root_id, tree_seq)
);
CREATE UNIQUE INDEX events_by_session ON events (session_id, seq);

CREATE TABLE assignments (
    owner_id     TEXT NOT NULL,
    ordinal      BIGINT NOT NULL,
    child_id     TEXT NOT NULL,
    root_id      TEXT NOT NULL,
    member       TEXT NOT NULL,
    tool_call_id TEXT NOT NULL,
    state        TEXT NOT NULL,
    result       TEXT,
    PRIMARY KEY (owner_id, ordinal)
);
CREATE UNIQUE INDEX assignments_open ON assignments (root_id, child_id) WHERE state = 'open';

CREATE TABLE wakes (
    subject_id TEXT NOT NULL,
    kind       TEXT NOT NULL,
    run_id     TEXT NOT NULL,
    wake_at    BIGINT NOT NULL,
    PRIMARY KEY (subject_id, kind, run_id)
);
CREATE INDEX wakes_by_time ON wakes (wake_at);
CREATE INDEX wakes_by_run ON wakes (run_id, wake_at);

CREATE TABLE cooldowns (
    model   TEXT PRIMARY KEY,
    ends_at BIGINT NOT NULL
);

-- Running totals of the ledger. The owner is the organisation, an agent, a run
-- or a session. An agent has a row per UTC day, so its period can change.
CREATE TABLE accounts (
    owner        TEXT NOT NULL,
    day          BIGINT NOT NULL,
    spent        BIGINT NOT NULL,
    held         BIGINT NOT NULL,
    spent_tokens BIGINT NOT NULL,
    held_tokens  BIGINT NOT NULL,
    PRIMARY KEY (owner, day)
);

-- At most one row: the total that the organisation may ever have spent.
CREATE TABLE credit (
    owner   TEXT PRIMARY KEY,
    ceiling BIGINT NOT NULL
);

CREATE TABLE ledger (
    id          TEXT PRIMARY KEY,
    payer_id    TEXT NOT NULL,
    agent_id    TEXT NOT NULL,
    session_id  TEXT NOT NULL,
    run_id      TEXT NOT NULL,
    component   TEXT NOT NULL,
    item        TEXT NOT NULL,
    held        BIGINT NOT NULL,
    held_tokens BIGINT NOT NULL,
    created_at  BIGINT NOT NULL,
    state       TEXT NOT NULL,
    amount      BIGINT NOT NULL,
    tokens      TEXT NOT NULL,
    estimated   BOOLEAN NOT NULL
);
CREATE INDEX ledger_by_payer ON ledger (payer_id, created_at);
CREATE INDEX ledger_by_run ON ledger (run_id, id);
CREATE INDEX ledger_open ON ledger (session_id) WHERE state = 'held';

CREATE TABLE files (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    size       BIGINT NOT NULL,
    content    TEXT, -- as text, where it is small enough to embed
    created_at BIGINT NOT NULL
);

CREATE TABLE file_chunks (
    file_id TEXT NOT NULL,
    ordinal BIGINT NOT NULL,
    data    BYTEA NOT NULL,
    PRIMARY KEY (file_id, ordinal)
);

CREATE TABLE run_files (
    run_id  TEXT NOT NULL,
    name    TEXT NOT NULL,
    file_id TEXT NOT NULL,
    PRIMARY KEY (run_id, name)
);

CREATE TABLE api_keys (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    scopes     TEXT NOT NULL,
    hash       TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL
);

CREATE TABLE replays (
    id         TEXT PRIMARY KEY,
    request    TEXT NOT NULL,
    answer     BYTEA NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX replays_by_age ON replays (created_at);
