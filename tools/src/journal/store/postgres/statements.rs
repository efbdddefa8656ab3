//! The journal's statements. Each is one transaction, and is safe to send again after a lost answer.
//!
//! `$1` and `$2` are the run's scope and id. Under a claim, `$3` is the epoch and `$4` the lease in seconds.

macro_rules! summary {
    () => {
        "serial, scope, id, status, calls, length, created_at, updated_at,
         leased_until > clock_timestamp() AS held, clock_timestamp() AS now"
    };
}

macro_rules! claimed {
    () => {
        "scope = $1 AND id = $2 AND epoch = $3 AND leased_until > clock_timestamp()"
    };
}

macro_rules! extend_lease {
    () => {
        "leased_until = clock_timestamp() + make_interval(secs => $4)"
    };
}

/// `$3` is an epoch that this process has let go of, `$5` the opener's ticket, and `$6` whether a
/// missing run is created. An opener that finds its own ticket keeps the epoch it already took.
pub(super) const ACQUIRE: &str = concat!(
    "INSERT INTO {schema}.runs AS run (scope, id, ticket, leased_until)
     SELECT $1, $2, $5, clock_timestamp() + make_interval(secs => $4)
     WHERE $6 OR EXISTS (SELECT FROM {schema}.runs WHERE scope = $1 AND id = $2)
     ON CONFLICT (scope, id) DO UPDATE SET epoch = run.epoch + (run.ticket <> $5)::int, ticket = $5, ",
    extend_lease!(),
    " WHERE run.status <> 'pruned'
        AND (run.leased_until IS NULL OR run.leased_until <= clock_timestamp() OR run.ticket = $5 OR run.epoch = $3)
     RETURNING epoch, ",
    summary!()
);

/// `$5` is the number of entries before those in `$6`. The run's length, read under its row lock,
/// tells whether an earlier try was committed: only this claim can have added to it.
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
     )
     SELECT serial FROM run"
);

pub(super) const RENEW: &str =
    concat!("UPDATE {schema}.runs SET ", extend_lease!(), " WHERE ", claimed!(), " RETURNING serial");

pub(super) const RELEASE: &str = "
    UPDATE {schema}.runs SET leased_until = NULL
    WHERE scope = $1 AND id = $2 AND epoch = $3 AND leased_until IS NOT NULL";

pub(super) const PRUNE: &str = "
    WITH pruned AS (
        UPDATE {schema}.runs SET status = 'pruned', length = 0, leased_until = NULL
        WHERE scope = $1 AND id = $2 AND epoch = $3 AND (leased_until > clock_timestamp() OR status = 'pruned')
        RETURNING serial
    ),
    no_entries AS (DELETE FROM {schema}.entries USING pruned WHERE run = serial),
    no_answers AS (DELETE FROM {schema}.answers USING pruned WHERE run = serial)
    SELECT serial FROM pruned";

pub(super) const FIND: &str = concat!("SELECT ", summary!(), " FROM {schema}.runs WHERE scope = $1 AND id = $2");

/// `$1` is the run's serial here and in the next two.
pub(super) const ENTRIES: &str =
    "SELECT entry FROM {schema}.entries WHERE run = $1 AND position < $2 ORDER BY position";

pub(super) const ANSWERS: &str = "SELECT approval, answer FROM {schema}.answers WHERE run = $1 ORDER BY approval";

/// The update changes nothing; it is there to return the answer that stands.
pub(super) const ANSWER: &str = "
    INSERT INTO {schema}.answers AS standing (run, approval, answer) VALUES ($1, $2, $3)
    ON CONFLICT (run, approval) DO UPDATE SET answer = standing.answer
    RETURNING answer";

/// An unnamed statement is planned with its values, so the filters that are not set fold away.
pub(super) const LIST: &str = concat!(
    "SELECT ",
    summary!(),
    " FROM {schema}.runs
     WHERE ($1 IS NULL OR scope = $1)
       AND (status = $2 OR $2 IS NULL AND status <> 'pruned')
       AND ($3 IS NULL OR serial < $3)
       AND (NOT $4 OR leased_until <= now())
     ORDER BY serial DESC LIMIT $5"
);
