
-- A line about each call that has ended, so that calls are listed without reading their runs.
CREATE TABLE calls (
    serial   INTEGER PRIMARY KEY,
    run      INTEGER NOT NULL,
    slot     TEXT NOT NULL,
    -- Its tool, status and effects.
    kind     TEXT NOT NULL,
    ended_at INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    json     TEXT NOT NULL,
    UNIQUE (run, slot)
) STRICT;
CREATE INDEX calls_by_time ON calls (ended_at);
CREATE INDEX calls_by_kind ON calls (kind, ended_at);
