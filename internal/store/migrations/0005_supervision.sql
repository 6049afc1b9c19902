-- +goose Up
ALTER TABLE agents ADD COLUMN project TEXT NOT NULL DEFAULT '';
DROP INDEX agents_by_name;
CREATE UNIQUE INDEX agents_by_name ON agents (name, project) WHERE deleted_at IS NULL;

-- task is a hash of the brief. question and stale say how far the owner has been told of each.
ALTER TABLE assignments ADD COLUMN task TEXT NOT NULL DEFAULT '';
ALTER TABLE assignments ADD COLUMN question TEXT NOT NULL DEFAULT '';
ALTER TABLE assignments ADD COLUMN stale TEXT NOT NULL DEFAULT '';
