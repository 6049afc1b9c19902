-- +goose Up
CREATE TABLE credentials (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL UNIQUE,
    url        TEXT NOT NULL,
    header     TEXT NOT NULL,
    sealed     TEXT NOT NULL, -- the value, encrypted under a key that is not in this database
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL
);

-- A deleted skill keeps its row, so that slug and version never name two texts.
CREATE TABLE skills (
    id         TEXT PRIMARY KEY,
    slug       TEXT NOT NULL UNIQUE,
    version    BIGINT NOT NULL,
    deleted_at BIGINT
);

CREATE TABLE skill_versions (
    skill_id    TEXT NOT NULL,
    version     BIGINT NOT NULL,
    description TEXT NOT NULL,
    content     TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    PRIMARY KEY (skill_id, version)
);
