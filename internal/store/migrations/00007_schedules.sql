-- +goose Up

-- The repositories whose config has been read for schedules.
CREATE TABLE schedule_repos (
    repo_id      BIGINT NOT NULL PRIMARY KEY,
    installation BIGINT NOT NULL,
    repo         TEXT NOT NULL,
    stamp        TEXT NOT NULL, -- changes when the config may have
    extends      BOOLEAN NOT NULL,
    mistake      TEXT NOT NULL, -- what is wrong with a config that has schedules
    read_at      BIGINT NOT NULL
);

CREATE TABLE schedules (
    root       BIGINT NOT NULL PRIMARY KEY, -- below zero: its runs have it in place of an issue's number
    repo_id    BIGINT NOT NULL,
    entry      BYTEA NOT NULL,
    private    BOOLEAN NOT NULL, -- the entry comes from an owner's repository that is not public
    next_at    BIGINT NOT NULL, -- 0 once removed
    removed_at BIGINT, -- it is kept for a while, in case it comes back
    last_run   TEXT NOT NULL DEFAULT '',
    issue      BIGINT NOT NULL DEFAULT 0,
    news       TEXT NOT NULL DEFAULT '' -- a digest of what the issue last asked to be read
);
CREATE INDEX schedules_repo ON schedules (repo_id, issue);
CREATE INDEX schedules_due ON schedules (next_at);

-- When a worker last began to look through the installations for schedules.
ALTER TABLE server ADD COLUMN scanned_at BIGINT NOT NULL DEFAULT 0;

-- A schedule's runs never stop, so its latest are found without sorting them all.
DROP INDEX runs_root;
CREATE INDEX runs_root ON runs (repo_id, root, serial);
