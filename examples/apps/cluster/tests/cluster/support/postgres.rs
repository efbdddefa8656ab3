use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

use deadpool_postgres::tokio_postgres::{self, Client, NoTls, Row};
use tempfile::TempDir;
use tokio::net::TcpSocket;
use toolwright::Journal;

use super::{eventually, reserve_port};

/// A server of the test's own.
pub struct Postgres {
    folder: TempDir,
    pub port: u16,
    _reservation: TcpSocket,
    /// PostgreSQL will not run as root.
    is_root: bool,
}

impl Postgres {
    pub async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        if is_root {
            assert!(Command::new("chown").arg("postgres").arg(folder.path()).status().unwrap().success());
        }
        let (port, _reservation) = reserve_port();
        let server = Self { folder, port, _reservation, is_root };
        server.shell("initdb --auth trust --username postgres --encoding UTF8 --no-sync data").await;
        let settings = format!("listen_addresses = '127.0.0.1'\nport = {}\nunix_socket_directories = ''", server.port);
        server.shell(&format!("echo \"{settings}\" >> data/postgresql.conf && pg_ctl start -D data -l log")).await;
        server
    }

    /// Stops without a checkpoint, so that the server has to recover from its log.
    pub async fn crash_and_restart(&self) {
        self.shell("pg_ctl restart -D data -l log -m immediate").await;
    }

    /// Runs a script in the server's folder, as the server's user.
    pub async fn shell(&self, script: &str) {
        let output = tokio::process::Command::from(self.command(script)).output().await.unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    }

    fn command(&self, script: &str) -> Command {
        let mut command = Command::new("setpriv");
        if self.is_root {
            command.args(["--reuid", "postgres", "--regid", "postgres", "--clear-groups"]);
        }
        command.args(["sh", "-c", script]).current_dir(self.folder.path());
        command
    }

    /// Starts pgbouncer in transaction mode, and gives its URL. It ends when the child is dropped.
    pub async fn behind_pgbouncer(&self) -> (String, tokio::process::Child) {
        let (port, _reservation) = reserve_port();
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={} user=postgres\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\nserver_login_retry = 1",
            self.port
        );
        let pooler = self.command(&format!("echo '{settings}' > pooler.ini && exec pgbouncer -q pooler.ini"));
        let pooler = tokio::process::Command::from(pooler).kill_on_drop(true).spawn().unwrap();
        eventually("pgbouncer", async || tokio::net::TcpStream::connect(("127.0.0.1", port)).await.ok()).await;
        (format!("postgres://postgres@127.0.0.1:{port}/postgres"), pooler)
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn url(&self) -> String {
        format!("postgres://postgres@127.0.0.1:{}/postgres", self.port)
    }

    pub async fn journal(&self) -> Journal {
        Journal::postgres(&self.url()).await.unwrap()
    }

    pub async fn client(&self) -> Client {
        let (client, connection) = tokio_postgres::connect(&self.url(), NoTls).await.unwrap();
        tokio::spawn(connection);
        client
    }

    pub async fn execute(&self, statements: &str) {
        self.client().await.batch_execute(statements).await.unwrap();
    }

    pub async fn query(&self, statement: &str) -> Vec<Row> {
        self.client().await.query(statement, &[]).await.unwrap()
    }

    /// What the shop has done, in order, as "kind by process".
    pub async fn effects(&self) -> Vec<String> {
        let rows = self.query("SELECT kind || ' by ' || made_by FROM effects ORDER BY number").await;
        rows.iter().map(|row| row.get(0)).collect()
    }

    /// How often the shop has done each thing, by order and kind.
    pub async fn count_effects(&self) -> HashMap<(String, String), i64> {
        let rows = self.query("SELECT order_id, kind, count(*) FROM effects GROUP BY 1, 2").await;
        rows.iter().map(|row| ((row.get(0), row.get(1)), row.get(2))).collect()
    }

    /// Makes the shop take its time, so that most faults strike in mid-call.
    pub async fn slow_down_the_shop(&self) {
        let statements = "
            CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(random() / 5); RETURN NEW; END';
            CREATE TRIGGER slow BEFORE INSERT ON effects FOR EACH ROW EXECUTE FUNCTION dawdle()";
        self.execute(statements).await;
    }

    /// The processes whose requests the slow shop is working on.
    pub async fn customers(&self) -> Vec<String> {
        let rows = self.query("SELECT application_name FROM pg_stat_activity WHERE wait_event = 'PgSleep'").await;
        rows.iter().map(|row| row.get(0)).collect()
    }

    /// Makes the shop hold every request of this kind in mid-call.
    pub async fn gate(&self, kind: &str) -> Gate {
        let client = self.client().await;
        let statements = format!(
            "CREATE SEQUENCE arrivals;
             CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS
                 'BEGIN PERFORM nextval(''arrivals''), pg_advisory_xact_lock_shared(2); RETURN NEW; END';
             CREATE TRIGGER gate BEFORE INSERT ON effects FOR EACH ROW WHEN (NEW.kind = '{kind}') EXECUTE FUNCTION hold();
             SELECT pg_advisory_lock(2)"
        );
        client.batch_execute(&statements).await.unwrap();
        Gate(client)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        drop(self.command("pg_ctl stop -D data -m immediate").output());
    }
}

pub struct Gate(Client);

const HELD: &str = "FROM pg_stat_activity WHERE wait_event = 'advisory' AND query LIKE 'INSERT INTO effects%'";

impl Gate {
    /// The name of the process whose request is being held.
    pub async fn visitor(&self) -> String {
        let statement = format!("SELECT application_name {HELD}");
        eventually("a request at the gate", async || Some(self.0.query(&statement, &[]).await.unwrap().first()?.get(0)))
            .await
    }

    /// Loses the requests that are being held.
    pub async fn turn_away(&self) {
        self.0.batch_execute(&format!("SELECT pg_terminate_backend(pid, 30000) {HELD}")).await.unwrap();
    }

    /// A held request takes effect now, even if its sender has died.
    pub async fn open(&self) {
        self.0.batch_execute("SELECT pg_advisory_unlock(2)").await.unwrap();
    }

    /// How many requests have come, whatever became of them.
    pub async fn arrivals(&self) -> i64 {
        self.0.query_one("SELECT last_value * is_called::int FROM arrivals", &[]).await.unwrap().get(0)
    }
}
