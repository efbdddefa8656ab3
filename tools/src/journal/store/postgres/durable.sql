
-- A commit must wait for the disk, whatever the server's default. A pooler may give each transaction another
-- session, so this is set in each one that writes. Stricter settings, such as `remote_apply`, are left alone.
CREATE FUNCTION {schema}.wait_for_the_disk() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    RETURN NULL;
END $$;

-- Every statement that writes touches one of these two tables.
CREATE TRIGGER durable BEFORE INSERT OR UPDATE ON {schema}.runs EXECUTE FUNCTION {schema}.wait_for_the_disk();
CREATE TRIGGER durable BEFORE INSERT OR UPDATE ON {schema}.answers EXECUTE FUNCTION {schema}.wait_for_the_disk();
