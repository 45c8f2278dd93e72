-- +goose Up

-- What people have told a run while it was at work.
CREATE TABLE messages (
    run_id    TEXT NOT NULL REFERENCES runs (id),
    number    BIGINT NOT NULL,
    intent    TEXT NOT NULL UNIQUE, -- of the event or the form that sent it
    sent_by   TEXT NOT NULL,
    body      BYTEA NOT NULL,
    origin    BYTEA NOT NULL, -- of its follow-up, should it need one
    heard     BOOLEAN NOT NULL DEFAULT FALSE, -- a turn of the planner has it
    follow_up TEXT NOT NULL DEFAULT '', -- or else the run that it has become
    PRIMARY KEY (run_id, number)
);

-- The images and files of a request. They are stored before their run is.
CREATE TABLE attachments (
    run_id     TEXT NOT NULL,
    url        TEXT NOT NULL,
    position   BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    name       TEXT NOT NULL,
    media_type TEXT NOT NULL,
    problem    TEXT NOT NULL,
    late       BOOLEAN NOT NULL,
    data       BYTEA,
    PRIMARY KEY (run_id, url)
);
