-- Every write of format 1 names `leased_until`, so this also stops processes that are still running.
ALTER TABLE runs RENAME COLUMN leased_until TO lease_ends_at;
ALTER TABLE runs RENAME COLUMN shelf TO listed_as;
ALTER TABLE runs ADD COLUMN lease_length INTEGER;
DROP INDEX runs_by_shelf;
CREATE INDEX runs_by_listing ON runs (listed_as);

CREATE TABLE questions (
    run        INTEGER NOT NULL,
    approval   TEXT NOT NULL,
    expires_at INTEGER,
    PRIMARY KEY (run, approval)
) STRICT, WITHOUT ROWID;
