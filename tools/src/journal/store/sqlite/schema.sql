-- Format 2. Times are milliseconds since 1970.

CREATE TABLE runs (
    serial       INTEGER PRIMARY KEY,
    scope        TEXT NOT NULL,
    id           TEXT NOT NULL,
    status       TEXT NOT NULL,
    -- 'leased' while the run has a lease, otherwise its status. Listing goes by this, so that a
    -- write to an open run changes no index.
    listed_as    TEXT NOT NULL,
    calls        INTEGER NOT NULL,
    entries      INTEGER NOT NULL,
    newest_entry INTEGER,
    epoch        INTEGER NOT NULL,
    lease_ends_at INTEGER,
    created_at   INTEGER NOT NULL,
    updated_at   INTEGER NOT NULL,
    lease_length INTEGER,
    -- The loop that makes the run go on, and when it should. `Store` tells how these four change.
    resumer      TEXT,
    due_at       INTEGER,
    marks        INTEGER NOT NULL DEFAULT 0,
    tries        INTEGER NOT NULL DEFAULT 0,
    -- The conversation that it is a message of, and its place there.
    conversation TEXT,
    place        INTEGER,
    UNIQUE (scope, id)
) STRICT;
CREATE INDEX runs_by_listing ON runs (listed_as);
CREATE INDEX runs_by_scope ON runs (scope, listed_as);
CREATE UNIQUE INDEX runs_by_conversation ON runs (scope, conversation, place) WHERE conversation IS NOT NULL;
CREATE INDEX due_runs ON runs (resumer, due_at) WHERE due_at IS NOT NULL;

-- A run's entries are a chain, from its `newest_entry` through each `previous`. With an index in
-- its place, a commit would rewrite a page for every run that shares in it.
CREATE TABLE entries (
    serial   INTEGER PRIMARY KEY,
    previous INTEGER,
    run      INTEGER NOT NULL,
    number   INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    json     TEXT NOT NULL
) STRICT;

-- Each wait, so that it is found and answered without reading its run.
CREATE TABLE waits (
    serial     INTEGER PRIMARY KEY,
    run        INTEGER NOT NULL,
    id         TEXT NOT NULL,
    is_open    INTEGER NOT NULL,
    expires_at INTEGER,
    checksum   INTEGER NOT NULL,
    json       TEXT NOT NULL,
    UNIQUE (run, id)
) STRICT;
CREATE INDEX open_waits ON waits (serial) WHERE is_open;

CREATE TABLE answers (
    run      INTEGER NOT NULL,
    approval TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    json     TEXT NOT NULL,
    PRIMARY KEY (run, approval)
) STRICT;
