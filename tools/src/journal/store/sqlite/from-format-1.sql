-- Every write of format 1 names `leased_until`, so this also stops processes that are still running.
ALTER TABLE runs RENAME COLUMN leased_until TO lease_ends_at;
ALTER TABLE runs RENAME COLUMN shelf TO listed_as;
ALTER TABLE runs ADD COLUMN lease_length INTEGER;
ALTER TABLE runs ADD COLUMN resumer TEXT;
ALTER TABLE runs ADD COLUMN due_at INTEGER;
ALTER TABLE runs ADD COLUMN marks INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN tries INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN conversation TEXT;
ALTER TABLE runs ADD COLUMN place INTEGER;
CREATE UNIQUE INDEX runs_by_conversation ON runs (scope, conversation, place) WHERE conversation IS NOT NULL;
CREATE INDEX due_runs ON runs (resumer, due_at) WHERE due_at IS NOT NULL;
DROP INDEX runs_by_shelf;
CREATE INDEX runs_by_listing ON runs (listed_as);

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
