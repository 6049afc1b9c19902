-- The items of a batch share a run, and each waits only for its own cards.

-- +goose Up
ALTER TABLE cards ADD COLUMN item TEXT NOT NULL DEFAULT '';
CREATE INDEX cards_by_item ON cards (item, id) WHERE item <> '';
