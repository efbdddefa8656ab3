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
    UNIQUE (scope, id)
) STRICT;
CREATE INDEX runs_by_listing ON runs (listed_as);
CREATE INDEX runs_by_scope ON runs (scope, listed_as);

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

-- The approvals that are open, as the entries have it.
CREATE TABLE questions (
    run        INTEGER NOT NULL,
    approval   TEXT NOT NULL,
    expires_at INTEGER,
    PRIMARY KEY (run, approval)
) STRICT, WITHOUT ROWID;

CREATE TABLE answers (
    run      INTEGER NOT NULL,
    approval TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    json     TEXT NOT NULL,
    PRIMARY KEY (run, approval)
) STRICT;
