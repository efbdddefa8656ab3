-- Every write of format 1 names `leased_until`, so this also stops processes that are still running.
ALTER TABLE {schema}.runs RENAME COLUMN leased_until TO lease_ends_at;
ALTER TABLE {schema}.runs ADD COLUMN lease_length double precision, ADD COLUMN resumer text,
    ADD COLUMN due_at timestamptz, ADD COLUMN marks bigint NOT NULL DEFAULT 0, ADD COLUMN tries integer NOT NULL DEFAULT 0,
    ADD COLUMN conversation text, ADD COLUMN place bigint;
CREATE UNIQUE INDEX runs_by_conversation ON {schema}.runs (scope, conversation, place) WHERE conversation IS NOT NULL;
CREATE INDEX due_runs ON {schema}.runs (resumer, due_at) WHERE due_at IS NOT NULL;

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

-- Whoever may use the answers may use the new tables, though another role creates it.
DO $$
DECLARE
    granted record;
BEGIN
    FOR granted IN
        SELECT DISTINCT acl.privilege_type, CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END AS grantee
        FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner))) AS acl
        WHERE pg_class.oid = '{schema}.answers'::regclass
    LOOP
        EXECUTE format('GRANT %s ON {schema}.waits, {schema}.calls TO %s', granted.privilege_type, granted.grantee);
    END LOOP;
END $$;
