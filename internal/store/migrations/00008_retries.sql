-- +goose Up

-- When a comment asked for this attempt as a retry, by GitHub's clock. 0 for any other attempt.
ALTER TABLE attempts ADD COLUMN retried_at BIGINT NOT NULL DEFAULT 0;
