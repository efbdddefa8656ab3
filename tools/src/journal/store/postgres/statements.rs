//! The journal's statements. Each is one transaction, and is safe to send again after a lost answer.
//!
//! `$1` and `$2` are the run's scope and id. Under a claim, `$3` is the epoch and `$4` the lease in seconds.

macro_rules! summary {
    () => {
        "serial, scope, id, status, calls, length, created_at, updated_at, lease_ends_at, lease_length, marks, tries,
         conversation, place, clock_timestamp() AS now"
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

/// As `store::backoff` has it, from now.
macro_rules! after_backoff {
    ($tries:literal) => {
        concat!("clock_timestamp() + make_interval(secs => (1 << least(", $tries, ", 13)) / 2)")
    };
}

macro_rules! is_free {
    () => {
        concat!("(run.lease_ends_at IS NULL OR coalesce(", is_orphaned!(), ", false))")
    };
}

macro_rules! has_not_expired {
    () => {
        "(expires_at IS NULL OR extract(epoch FROM clock_timestamp()) * 1000 < expires_at)"
    };
}

/// `$5` is the opener's ticket, and `$6` whether a missing run is created.
/// An opener that finds its own ticket keeps the epoch it already took.
pub(super) const ACQUIRE: &str = concat!(
    "INSERT INTO {schema}.runs AS run (scope, id, ticket, lease_length, lease_ends_at)
     SELECT $1, $2, $5, $4, clock_timestamp() + make_interval(secs => $4)
     WHERE $6 OR EXISTS (SELECT FROM {schema}.runs WHERE scope = $1 AND id = $2)
     ON CONFLICT (scope, id) DO UPDATE SET epoch = run.epoch + (run.ticket <> $5)::int, ticket = $5, lease_length = $4,
         marks = run.marks + (run.lease_ends_at IS NOT NULL AND run.ticket <> $5)::int,
         due_at = CASE WHEN run.resumer IS NOT NULL THEN clock_timestamp() + make_interval(secs => $4) END, ",
    extend_lease!(),
    " WHERE run.status <> 'pruned'
        AND (run.lease_ends_at IS NULL OR run.ticket = $5 OR ",
    is_orphaned!(),
    ") RETURNING epoch, ",
    summary!()
);

/// `$5` is the number of entries before those in `$6`. The run's length, read under its row lock,
/// tells whether an earlier try was committed: only this claim can have added to it.
/// `$9` to `$11` are the new waits, `$12` the ids of those that are closed, `$13` the resumer,
/// and `$14` to `$17` the calls that have ended.
pub(super) const APPEND: &str = concat!(
    "WITH run AS (
         UPDATE {schema}.runs
         SET length = $5 + cardinality($6), status = $7, calls = $8, updated_at = clock_timestamp(), resumer = $13,
             due_at = CASE WHEN $13 IS NOT NULL THEN coalesce(due_at, lease_ends_at) END, ",
    extend_lease!(),
    " WHERE length IN ($5, $5 + cardinality($6)) AND ",
    claimed!(),
    " RETURNING serial
     ), added AS (
         INSERT INTO {schema}.entries (run, position, entry)
         SELECT serial, $5 + number - 1, entry FROM run, unnest($6) WITH ORDINALITY AS batch (entry, number)
         ON CONFLICT DO NOTHING
     ), closed AS (
         UPDATE {schema}.waits AS listed SET is_open = false FROM run WHERE listed.run = run.serial AND id = ANY ($12)
     ), asked AS (
         INSERT INTO {schema}.waits (run, id, expires_at, wait)
         SELECT serial, new.* FROM run, unnest($9, $10, $11) AS new
         ON CONFLICT DO NOTHING
     ), ended AS (
         INSERT INTO {schema}.calls (run, slot, kind, ended_at, line)
         SELECT serial, new.* FROM run, unnest($14, $15, $16, $17) AS new
         ON CONFLICT (run, slot) DO UPDATE SET kind = excluded.kind, ended_at = excluded.ended_at, line = excluded.line
     )
     SELECT serial FROM run"
);

pub(super) const RENEW: &str =
    concat!("UPDATE {schema}.runs SET ", extend_lease!(), " WHERE ", claimed!(), " RETURNING serial");

/// `$5` to `$7` are what the owner says on parting: the marks read, whether the run rests, and its timer.
pub(super) const RELEASE: &str = concat!(
    "UPDATE {schema}.runs
     SET lease_ends_at = NULL, marks = greatest(marks - $5, 0), tries = CASE WHEN $6 THEN 0 ELSE tries END,
         due_at = CASE WHEN resumer IS NULL THEN NULL WHEN NOT $6 THEN ",
    after_backoff!("tries"),
    " WHEN marks > $5 THEN clock_timestamp() ELSE $7 END WHERE ",
    claimed!()
);

pub(super) const PRUNE: &str = "
    WITH pruned AS (
        UPDATE {schema}.runs SET status = 'pruned', length = 0, lease_ends_at = NULL, due_at = NULL,
            conversation = NULL, place = NULL
        WHERE scope = $1 AND id = $2 AND epoch = $3 AND (lease_ends_at IS NOT NULL OR status = 'pruned')
        RETURNING serial
    ),
    no_entries AS (DELETE FROM {schema}.entries USING pruned WHERE run = serial),
    no_waits AS (DELETE FROM {schema}.waits USING pruned WHERE run = pruned.serial),
    no_calls AS (DELETE FROM {schema}.calls USING pruned WHERE run = pruned.serial),
    no_answers AS (DELETE FROM {schema}.answers USING pruned WHERE run = serial)
    SELECT serial FROM pruned";

/// `$5` is the conversation and `$6` the place. The index refuses the second of two that find it free at once.
pub(super) const JOIN: &str = concat!(
    "UPDATE {schema}.runs SET conversation = $5, place = $6, ",
    extend_lease!(),
    " WHERE conversation IS NULL
        AND NOT EXISTS (SELECT FROM {schema}.runs WHERE scope = $1 AND conversation = $5 AND place = $6) AND ",
    claimed!()
);

/// `$2` is the conversation.
pub(super) const CONVERSATION: &str =
    concat!("SELECT ", summary!(), " FROM {schema}.runs WHERE scope = $1 AND conversation = $2 ORDER BY place");

pub(super) const FIND: &str = concat!("SELECT ", summary!(), " FROM {schema}.runs WHERE scope = $1 AND id = $2");

/// `$1` is the run's serial here and in the next two.
pub(super) const ENTRIES: &str =
    "SELECT entry FROM {schema}.entries WHERE run = $1 AND position < $2 ORDER BY position";

pub(super) const ANSWERS: &str = "SELECT approval, answer FROM {schema}.answers WHERE run = $1 ORDER BY approval";

/// `$4` says that the wait need not be open, and `$5` that this answer voids the others. The run's row is
/// locked first, as by every other write. The update of an answer is there to return the one that stands.
pub(super) const ANSWER: &str = concat!(
    "WITH locked AS (SELECT serial FROM {schema}.runs WHERE serial = $1 FOR NO KEY UPDATE),
     open AS (
         SELECT FROM {schema}.waits WHERE NOT $4 AND run = (SELECT serial FROM locked) AND id = $2 AND is_open AND ",
    has_not_expired!(),
    " FOR NO KEY UPDATE
     ), answered AS (
         INSERT INTO {schema}.answers AS standing (run, approval, answer)
         SELECT serial, $2, $3 FROM locked WHERE $4 OR EXISTS (SELECT FROM open)
         ON CONFLICT (run, approval) DO UPDATE SET answer = standing.answer
         RETURNING answer
     ), closed AS (
         UPDATE {schema}.waits SET is_open = false FROM answered WHERE NOT $4 AND run = $1 AND (id = $2 OR $5 AND answer = $3)
     ), marked AS (
         UPDATE {schema}.runs SET marks = marks + 1, due_at = CASE WHEN resumer IS NOT NULL THEN clock_timestamp() END
         FROM answered WHERE NOT $4 AND serial = $1
     )
     SELECT answer FROM answered"
);

/// A statement of its own, since one that has waited for the run's row does not see what was added meanwhile.
pub(super) const STANDING: &str = "SELECT answer FROM {schema}.answers WHERE run = $1 AND approval = $2";

pub(super) const WAIT: &str =
    "SELECT wait, is_open, clock_timestamp() AS now FROM {schema}.waits WHERE run = $1 AND id = $2";

/// `$1` is the scope, and `$2` to `$4` name the last wait of the page before.
pub(super) const WAITS: &str = concat!(
    "SELECT scope, runs.id, wait FROM {schema}.waits JOIN {schema}.runs ON runs.serial = run
     WHERE is_open AND ($1 IS NULL OR scope = $1) AND waits.serial > coalesce((
         SELECT last.serial FROM {schema}.runs AS its JOIN {schema}.waits AS last ON last.run = its.serial
         WHERE its.scope = $2 AND its.id = $3 AND last.id = $4), 0) AND ",
    has_not_expired!(),
    " ORDER BY waits.serial LIMIT $5"
);

/// `$1` is the resumer. Replicas that ask together get different runs. If it is sent again, the first
/// try's runs are only put off.
pub(super) const TAKE_DUE: &str = concat!(
    "WITH due AS (
         SELECT serial, ",
    is_free!(),
    " AS is_free FROM {schema}.runs AS run WHERE resumer = $1 AND due_at <= statement_timestamp()
         ORDER BY due_at LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED
     ), taken AS (
         UPDATE {schema}.runs SET tries = tries + is_free::int, marks = marks + is_free::int,
             due_at = CASE WHEN is_free THEN ",
    after_backoff!("tries + 1"),
    " ELSE lease_ends_at END
         FROM due WHERE runs.serial = due.serial RETURNING scope, id, tries, is_free
     )
     SELECT scope, id, tries FROM taken WHERE is_free"
);

/// `$3` is the number of tries.
pub(super) const POSTPONE: &str = concat!(
    "UPDATE {schema}.runs AS run SET tries = $3, marks = marks + 1, due_at = ",
    after_backoff!("$3"),
    " WHERE scope = $1 AND id = $2 AND status <> 'pruned' AND ",
    is_free!()
);

/// For a migration. `$2` is the status, `$3` to `$5` are the waits, and `$6` to `$9` the calls.
pub(super) const RESTATE: &str = "
    WITH asked AS (
        INSERT INTO {schema}.waits (run, id, expires_at, wait, is_open)
        SELECT $1, new.*, NOT EXISTS (SELECT FROM {schema}.answers WHERE run = $1 AND approval = new.id)
        FROM unnest($3, $4, $5) AS new (id, expires_at, wait)
    ), ended AS (
        INSERT INTO {schema}.calls (run, slot, kind, ended_at, line) SELECT $1, new.* FROM unnest($6, $7, $8, $9) AS new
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

/// Leaps from each kind to the next in the index.
pub(super) const CALL_KINDS: &str = "
    WITH RECURSIVE kinds (kind) AS (
        SELECT min(kind) FROM {schema}.calls
        UNION ALL SELECT (SELECT min(kind) FROM {schema}.calls WHERE kind > kinds.kind) FROM kinds WHERE kind IS NOT NULL
    ) SELECT kind FROM kinds WHERE kind IS NOT NULL";

/// The last `$4` calls that meet the condition, from the time `$1` to before the place `$2`, `$3`.
macro_rules! last_calls {
    ($condition:literal) => {
        concat!(
            "(SELECT serial, run, ended_at, line FROM {schema}.calls
              WHERE ended_at >= $1 AND (ended_at, serial) < ($2, $3) AND ",
            $condition,
            " ORDER BY ended_at DESC, serial DESC LIMIT $4) AS last"
        )
    };
}

macro_rules! with_their_runs {
    ($($calls:expr),*) => {
        concat!(
            "SELECT scope, id, page.serial, line FROM (SELECT last.* FROM ",
            $($calls,)*
            " ORDER BY ended_at DESC, serial DESC LIMIT $4) AS page JOIN {schema}.runs ON runs.serial = run
             ORDER BY ended_at DESC, page.serial DESC"
        )
    };
}

pub(super) const CALLS: &str = with_their_runs!(last_calls!("serial > 0"));

/// `$5` has the kinds.
pub(super) const CALLS_OF_KINDS: &str =
    with_their_runs!("unnest($5) AS wanted, LATERAL ", last_calls!("kind = wanted"));
