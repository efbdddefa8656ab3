//! The journal's statements. Each is one transaction, and is safe to send again after a lost answer.
//!
//! `$1` and `$2` are the run's scope and id. Under a claim, `$3` is the epoch and `$4` the lease in seconds.

macro_rules! summary {
    () => {
        "serial, scope, id, status, calls, length, created_at, updated_at, lease_ends_at, lease_length,
         clock_timestamp() AS now"
    };
}

macro_rules! claimed {
    () => {
        "scope = $1 AND id = $2 AND epoch = $3 AND lease_ends_at IS NOT NULL"
    };
}

/// As `row::ownership` has it.
macro_rules! is_orphaned {
    () => {
        "(run.lease_ends_at <= clock_timestamp()
          OR run.lease_ends_at > clock_timestamp() + make_interval(secs => 2 * run.lease_length))"
    };
}

macro_rules! extend_lease {
    () => {
        "lease_ends_at = clock_timestamp() + make_interval(secs => $4)"
    };
}

/// `$5` is the opener's ticket, and `$6` whether a missing run is created.
/// An opener that finds its own ticket keeps the epoch it already took.
pub(super) const ACQUIRE: &str = concat!(
    "INSERT INTO {schema}.runs AS run (scope, id, ticket, lease_length, lease_ends_at)
     SELECT $1, $2, $5, $4, clock_timestamp() + make_interval(secs => $4)
     WHERE $6 OR EXISTS (SELECT FROM {schema}.runs WHERE scope = $1 AND id = $2)
     ON CONFLICT (scope, id) DO UPDATE SET epoch = run.epoch + (run.ticket <> $5)::int, ticket = $5, lease_length = $4, ",
    extend_lease!(),
    " WHERE run.status <> 'pruned'
        AND (run.lease_ends_at IS NULL OR run.ticket = $5 OR ",
    is_orphaned!(),
    ") RETURNING epoch, ",
    summary!()
);

/// `$5` is the number of entries before those in `$6`. The run's length, read under its row lock,
/// tells whether an earlier try was committed: only this claim can have added to it.
/// `$9` and `$10` are the ids and expiries of the open questions, or null if these have not changed.
pub(super) const APPEND: &str = concat!(
    "WITH run AS (
         UPDATE {schema}.runs
         SET length = $5 + cardinality($6), status = $7, calls = $8, updated_at = clock_timestamp(), ",
    extend_lease!(),
    " WHERE length IN ($5, $5 + cardinality($6)) AND ",
    claimed!(),
    " RETURNING serial
     ), added AS (
         INSERT INTO {schema}.entries (run, position, entry)
         SELECT serial, $5 + number - 1, entry FROM run, unnest($6) WITH ORDINALITY AS batch (entry, number)
         ON CONFLICT DO NOTHING
     ), closed AS (
         DELETE FROM {schema}.questions AS listed USING run
         WHERE $9 IS NOT NULL AND listed.run = serial AND approval <> ALL ($9)
     ), asked AS (
         INSERT INTO {schema}.questions (run, approval, expires_at)
         SELECT serial, approval, expiry FROM run, unnest($9, $10) AS question (approval, expiry)
         ON CONFLICT DO NOTHING
     )
     SELECT serial FROM run"
);

pub(super) const RENEW: &str =
    concat!("UPDATE {schema}.runs SET ", extend_lease!(), " WHERE ", claimed!(), " RETURNING serial");

pub(super) const RELEASE: &str = "
    UPDATE {schema}.runs SET lease_ends_at = NULL
    WHERE scope = $1 AND id = $2 AND epoch = $3 AND lease_ends_at IS NOT NULL";

pub(super) const PRUNE: &str = "
    WITH pruned AS (
        UPDATE {schema}.runs SET status = 'pruned', length = 0, lease_ends_at = NULL
        WHERE scope = $1 AND id = $2 AND epoch = $3 AND (lease_ends_at IS NOT NULL OR status = 'pruned')
        RETURNING serial
    ),
    no_entries AS (DELETE FROM {schema}.entries USING pruned WHERE run = serial),
    no_questions AS (DELETE FROM {schema}.questions USING pruned WHERE run = serial),
    no_answers AS (DELETE FROM {schema}.answers USING pruned WHERE run = serial)
    SELECT serial FROM pruned";

pub(super) const FIND: &str = concat!("SELECT ", summary!(), " FROM {schema}.runs WHERE scope = $1 AND id = $2");

/// `$1` is the run's serial here and in the next two.
pub(super) const ENTRIES: &str =
    "SELECT entry FROM {schema}.entries WHERE run = $1 AND position < $2 ORDER BY position";

pub(super) const ANSWERS: &str = "SELECT approval, answer FROM {schema}.answers WHERE run = $1 ORDER BY approval";

/// `$4` says that the question need not be open, and `$5` that this answer voids the others. The
/// update changes nothing; it is there to return the answer that stands.
pub(super) const ANSWER: &str = "
    WITH answered AS (
        INSERT INTO {schema}.answers AS standing (run, approval, answer)
        SELECT $1, $2, $3
        WHERE $4 OR EXISTS (SELECT FROM {schema}.answers WHERE run = $1 AND approval = $2) OR EXISTS (
            SELECT FROM {schema}.questions WHERE run = $1 AND approval = $2
            AND (expires_at IS NULL OR extract(epoch FROM clock_timestamp()) * 1000 < expires_at)
        )
        ON CONFLICT (run, approval) DO UPDATE SET answer = standing.answer
        RETURNING answer
    ), voided AS (DELETE FROM {schema}.questions USING answered WHERE $5 AND answer = $3 AND run = $1)
    SELECT answer FROM answered";

/// For a migration. `$2` is the status, and `$3` and `$4` are the ids and expiries of the open questions.
pub(super) const RESTATE: &str = "
    WITH asked AS (
        INSERT INTO {schema}.questions (run, approval, expires_at) SELECT $1, * FROM unnest($3, $4)
    )
    UPDATE {schema}.runs SET status = $2 WHERE serial = $1";

pub(super) const ALL_RUNS: &str = concat!("SELECT ", summary!(), " FROM {schema}.runs");

/// An unnamed statement is planned with its values, so the filters that are not set fold away.
pub(super) const LIST: &str = concat!(
    "SELECT ",
    summary!(),
    " FROM {schema}.runs AS run
     WHERE ($1 IS NULL OR scope = $1)
       AND (status = $2 OR $2 IS NULL AND status <> 'pruned')
       AND ($3 IS NULL OR serial < $3)
       AND (NOT $4 OR lease_ends_at IS NOT NULL AND ",
    is_orphaned!(),
    ") ORDER BY serial DESC LIMIT $5"
);
