-- +goose Up

-- The findings that writers have dismissed, which later reviews are shown.
CREATE TABLE dismissals (
    repo_id    BIGINT NOT NULL,
    number     BIGINT NOT NULL,
    finding_id TEXT NOT NULL,
    content    BYTEA, -- NULL once removed on the dashboard, so that its thread cannot bring it back
    created_at BIGINT NOT NULL,
    PRIMARY KEY (repo_id, number, finding_id)
);
