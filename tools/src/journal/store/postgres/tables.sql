CREATE TABLE {schema}.journal_format (version integer NOT NULL);

CREATE TABLE {schema}.runs (
    serial       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    scope        text NOT NULL,
    id           text NOT NULL,
    status       text NOT NULL DEFAULT 'settled',
    calls        bigint NOT NULL DEFAULT 0,
    -- The number of entries.
    length       bigint NOT NULL DEFAULT 0,
    epoch        bigint NOT NULL DEFAULT 1,
    -- Chosen at random by whoever took this epoch.
    ticket       bigint NOT NULL,
    lease_ends_at timestamptz,
    created_at   timestamptz NOT NULL DEFAULT now(),
    updated_at   timestamptz NOT NULL DEFAULT now(),
    -- In seconds.
    lease_length double precision,
    -- The loop that makes the run go on, and when it should. `Store` tells how these four change.
    resumer      text,
    due_at       timestamptz,
    marks        bigint NOT NULL DEFAULT 0,
    tries        integer NOT NULL DEFAULT 0,
    -- The conversation that it is a message of, and its place there.
    conversation text,
    place        bigint,
    UNIQUE (scope, id)
);
CREATE INDEX runs_by_scope ON {schema}.runs (scope, serial);
CREATE INDEX runs_by_status ON {schema}.runs (status, serial);
CREATE INDEX runs_with_a_lease ON {schema}.runs (serial) WHERE lease_ends_at IS NOT NULL;
CREATE UNIQUE INDEX runs_by_conversation ON {schema}.runs (scope, conversation, place) WHERE conversation IS NOT NULL;
CREATE INDEX due_runs ON {schema}.runs (resumer, due_at) WHERE due_at IS NOT NULL;

-- Entries are text: jsonb would reorder keys, rewrite numbers and refuse \u0000.
CREATE TABLE {schema}.entries (
    run      bigint NOT NULL REFERENCES {schema}.runs,
    position bigint NOT NULL,
    entry    text NOT NULL,
    PRIMARY KEY (run, position)
);

-- Each wait, so that it is found and answered without reading its run.
CREATE TABLE {schema}.waits (
    serial     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run        bigint NOT NULL REFERENCES {schema}.runs,
    id         text NOT NULL,
    is_open    boolean NOT NULL DEFAULT true,
    -- Milliseconds since 1970.
    expires_at bigint,
    wait       text NOT NULL,
    UNIQUE (run, id)
);
CREATE INDEX open_waits ON {schema}.waits (serial) WHERE is_open;

CREATE TABLE {schema}.answers (
    run      bigint NOT NULL REFERENCES {schema}.runs,
    approval text NOT NULL,
    answer   text NOT NULL,
    PRIMARY KEY (run, approval)
);
