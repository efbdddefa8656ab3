-- Format 1. Times are milliseconds since 1970.

CREATE TABLE runs (
    serial       INTEGER PRIMARY KEY,
    scope        TEXT NOT NULL,
    id           TEXT NOT NULL,
    status       TEXT NOT NULL,
    -- 'leased' while the run has a lease, otherwise its status. Listing goes by this, so that a
    -- write to an open run changes no index.
    shelf        TEXT NOT NULL,
    calls        INTEGER NOT NULL,
    entries      INTEGER NOT NULL,
    newest_entry INTEGER,
    epoch        INTEGER NOT NULL,
    leased_until INTEGER,
    created_at   INTEGER NOT NULL,
    updated_at   INTEGER NOT NULL,
    UNIQUE (scope, id)
) STRICT;
CREATE INDEX runs_by_shelf ON runs (shelf);
CREATE INDEX runs_by_scope ON runs (scope, shelf);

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

CREATE TABLE answers (
    run      INTEGER NOT NULL,
    approval TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    json     TEXT NOT NULL,
    PRIMARY KEY (run, approval)
) STRICT;
