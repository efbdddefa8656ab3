-- A line about each call that has ended, so that calls are listed without reading their runs.
CREATE TABLE {schema}.calls (
    serial   bigint GENERATED ALWAYS AS IDENTITY,
    run      bigint NOT NULL,
    slot     text NOT NULL,
    -- Its tool, status and effects.
    kind     text COLLATE "C" NOT NULL,
    -- Milliseconds since 1970.
    ended_at bigint NOT NULL,
    line     text NOT NULL,
    PRIMARY KEY (run, slot)
);
-- The condition always holds. It keeps the planner from searching all calls for a rare kind.
CREATE INDEX calls_by_time ON {schema}.calls (ended_at, serial) WHERE serial > 0;
CREATE INDEX calls_by_kind ON {schema}.calls (kind, ended_at, serial);
