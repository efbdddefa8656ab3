//! From format 1 to today's: what is listed anew, what a failure leaves, and what becomes of older processes.

use std::path::PathBuf;

use rusqlite::Connection;
use tempfile::TempDir;
use toolwright::journal::{RunQuery, RunStatus};
use toolwright::{Decision, Journal};

use crate::files::{holding, vacant};
use crate::format::read_and_carry_on;

/// How format 1 finds the run that it is about to write to.
const OLDER_CLAIM: &str = "SELECT serial FROM runs WHERE leased_until > 0";

/// Format 1 listed any finished rollback so, whatever stood.
const MISLIST: &str = "UPDATE runs SET status = 'rolled_back' WHERE id = 'undone'";

fn older_file() -> (TempDir, PathBuf) {
    holding(include_bytes!("format-1.journal"))
}

/// Without opening a run, since that would list it anew by itself.
async fn assert_listed_anew(journal: &Journal) {
    assert_eq!(journal.runs(RunQuery::new().status(RunStatus::UndoFailed)).await.unwrap().len(), 1);
    let open = journal.report("waiting").await.unwrap().approvals();
    journal.decide("waiting", open[0].id(), Decision::Approve).await.unwrap();
}

#[tokio::test]
async fn open_approvals_and_statuses_are_listed_anew_and_an_older_connection_can_write_no_more() {
    let (_folder, file) = older_file();
    let older = Connection::open(&file).unwrap();
    older.execute(MISLIST, []).unwrap();
    let mut claim = older.prepare(OLDER_CLAIM).unwrap();
    claim.exists([]).unwrap();
    assert_listed_anew(&Journal::sqlite_existing(&file).await.unwrap()).await;
    assert!(claim.exists([]).unwrap_err().to_string().contains("leased_until"));
}

#[tokio::test]
async fn a_migration_that_stops_halfway_leaves_format_1_whole() {
    let (_folder, file) = older_file();
    let db = Connection::open(&file).unwrap();
    db.execute_batch("CREATE TRIGGER halt AFTER UPDATE ON runs BEGIN SELECT raise(FAIL, 'halfway'); END").unwrap();
    assert!(Journal::sqlite_existing(&file).await.unwrap_err().to_string().contains("halfway"));
    db.execute_batch(&format!("DROP TRIGGER halt; {OLDER_CLAIM}")).unwrap();
    read_and_carry_on(Journal::sqlite_existing(&file).await.unwrap()).await;
}

#[tokio::test]
async fn a_damaged_run_does_not_keep_the_others_from_being_migrated() {
    let (_folder, file) = older_file();
    let damage = "UPDATE entries SET json = '{}' WHERE run = (SELECT serial FROM runs WHERE id = 'waiting')";
    Connection::open(&file).unwrap().execute(damage, []).unwrap();
    let journal = Journal::sqlite_existing(&file).await.unwrap();
    assert_eq!([journal.report("waiting").await.is_ok(), journal.report("undone").await.is_ok()], [false, true]);
}

#[tokio::test]
async fn processes_that_start_together_migrate_once_and_end_with_the_tables_of_a_new_journal() {
    let ((_folder, file), (_other, new)) = (older_file(), vacant());
    futures_util::future::try_join_all([&file, &file, &file, &new].map(Journal::sqlite)).await.unwrap();
    let layout = |file: &PathBuf| -> Vec<String> {
        let db = Connection::open(file).unwrap();
        let sql = "SELECT concat_ws(' ', s.name, c.name, c.type, c.pk, i.name) FROM sqlite_schema s
                   LEFT JOIN pragma_table_info(s.name) c LEFT JOIN pragma_index_info(s.name) i ORDER BY 1";
        db.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    assert_eq!(layout(&file), layout(&new));
}

#[cfg(feature = "services")]
mod in_postgres {
    use toolwright::journal::JournalError;

    use super::*;
    use crate::site::{fresh_schema, postgres_server};

    /// A connection of an older process, the schema's name, and the journal's URL.
    async fn older_tables() -> (tokio_postgres::Client, String, String) {
        let (schema, url) = fresh_schema();
        let (client, connection) = tokio_postgres::connect(&postgres_server(), tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        client.batch_execute(&include_str!("format-1.sql").replace("{schema}", &schema)).await.unwrap();
        client.batch_execute(&format!("SET search_path TO {schema}")).await.unwrap();
        (client, schema, url)
    }

    #[tokio::test]
    async fn open_approvals_and_statuses_are_listed_anew_and_an_older_connection_can_write_no_more() {
        let (older, _, url) = older_tables().await;
        let renew = "UPDATE runs SET leased_until = leased_until";
        older.batch_execute(&format!("{MISLIST}; {renew}")).await.unwrap();
        let journals = futures_util::future::try_join_all([&url; 3].map(|url| Journal::postgres(url))).await.unwrap();
        assert_listed_anew(&journals[0]).await;
        older.batch_execute(renew).await.unwrap_err();
    }

    #[tokio::test]
    async fn a_migration_whose_connection_dies_leaves_format_1_whole() {
        let (older, _, url) = older_tables().await;
        let halt = "CREATE FUNCTION halt() RETURNS trigger LANGUAGE plpgsql
                    AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); PERFORM pg_sleep(60); END';
                    CREATE TRIGGER halt AFTER UPDATE ON journal_format EXECUTE FUNCTION halt()";
        older.batch_execute(halt).await.unwrap();
        Journal::postgres(&url).await.unwrap_err();
        older.batch_execute("DROP FUNCTION halt CASCADE; SELECT leased_until FROM runs").await.unwrap();
        read_and_carry_on(Journal::postgres(&url).await.unwrap()).await;
    }

    #[tokio::test]
    async fn a_role_that_may_not_alter_tables_is_told_the_command_and_can_work_afterwards() {
        let (owner, schema, url) = older_tables().await;
        let grant = format!(
            "CREATE ROLE {schema} LOGIN; GRANT USAGE ON SCHEMA {schema} TO {schema};
             GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {schema} TO {schema}"
        );
        owner.batch_execute(&grant).await.unwrap();
        let as_role = format!("{url}&options=-c%20role%3D{schema}");
        let refused = Journal::postgres(&as_role).await.unwrap_err();
        assert!(
            matches!(refused, JournalError::Outdated(_)) && refused.to_string().contains("journal migrate"),
            "{refused}"
        );
        Journal::postgres(&url).await.unwrap();
        read_and_carry_on(Journal::postgres(&as_role).await.unwrap()).await;
    }
}
