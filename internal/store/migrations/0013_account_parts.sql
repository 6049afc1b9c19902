-- An account's total for a day is the sum of its parts, so that commits on PostgreSQL need not wait for one row.

-- +goose Up
ALTER TABLE accounts RENAME TO old_accounts;
CREATE TABLE accounts (
    owner        TEXT NOT NULL,
    day          BIGINT NOT NULL,
    part         BIGINT NOT NULL DEFAULT 0,
    spent        BIGINT NOT NULL,
    held         BIGINT NOT NULL,
    spent_tokens BIGINT NOT NULL,
    held_tokens  BIGINT NOT NULL,
    PRIMARY KEY (owner, day, part)
) WITHOUT ROWID;
INSERT INTO accounts SELECT owner, day, 0, spent, held, spent_tokens, held_tokens FROM old_accounts;
DROP TABLE old_accounts;
