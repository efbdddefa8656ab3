-- Every write of format 1 names `leased_until`, so this also stops processes that are still running.
ALTER TABLE {schema}.runs RENAME COLUMN leased_until TO lease_ends_at;
ALTER TABLE {schema}.runs ADD COLUMN lease_length double precision;

CREATE TABLE {schema}.questions (
    run        bigint NOT NULL REFERENCES {schema}.runs,
    approval   text NOT NULL,
    -- Milliseconds since 1970.
    expires_at bigint,
    PRIMARY KEY (run, approval)
);

-- Whoever may use the answers may use the new table, though another role creates it.
DO $$
DECLARE
    granted record;
BEGIN
    FOR granted IN
        SELECT DISTINCT acl.privilege_type, CASE acl.grantee WHEN 0 THEN 'PUBLIC' ELSE acl.grantee::regrole::text END AS grantee
        FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner))) AS acl
        WHERE pg_class.oid = '{schema}.answers'::regclass
    LOOP
        EXECUTE format('GRANT %s ON {schema}.questions TO %s', granted.privilege_type, granted.grantee);
    END LOOP;
END $$;
