//! Opening a PostgreSQL journal: URLs, passwords, TLS and the tables.

use tokio::task::JoinSet;
use toolwright::journal::{JournalError, RunQuery};
use toolwright::{Journal, RunId, Runtime};

use crate::support::Postgres;

async fn refusal(url: &str) -> String {
    let error = Journal::postgres(url).await.unwrap_err();
    format!("{error} {error:?}")
}

async fn store_a_run(journal: &Journal) {
    let runtime = Runtime::builder().journal(journal.clone()).build().unwrap();
    runtime.run("it's'); --").open().await.unwrap().close().await.unwrap();
}

#[tokio::test]
async fn replicas_that_start_together_create_the_tables_once() {
    let postgres = Postgres::start().await;
    postgres.execute("ALTER DATABASE postgres SET default_transaction_isolation = serializable").await;
    let url = postgres.url();
    let open = |url: String| async move { Journal::postgres(&url).await.unwrap() };
    let journals = (0..16).map(|_| open(url.clone())).collect::<JoinSet<_>>().join_all().await;

    store_a_run(&journals[0]).await;
    assert_eq!(journals[15].runs(RunQuery::new()).await.unwrap()[0].id().id(), "it's'); --");
    assert_eq!(postgres.query("SELECT FROM toolwright.journal_format").await.len(), 1);
    assert!(postgres.query("SELECT FROM pg_tables WHERE schemaname = 'public'").await.is_empty());

    let other = Journal::postgres(&format!("{url}?schema=Other")).await.unwrap();
    assert!(other.runs(RunQuery::new()).await.unwrap().is_empty());
    assert!(matches!(other.report(RunId::new("a\0").in_scope("\0")).await, Err(JournalError::NotFound(_))));
}

#[tokio::test]
async fn tables_that_are_newer_foreign_or_damaged_are_refused() {
    let postgres = Postgres::start().await;
    let journal = postgres.journal().await;
    store_a_run(&journal).await;

    postgres.execute("DELETE FROM toolwright.entries").await;
    assert!(matches!(journal.report("it's'); --").await, Err(JournalError::Unreadable(_))));

    postgres.execute("UPDATE toolwright.journal_format SET version = 3; CREATE TABLE runs (miles int)").await;
    assert!(refusal(&postgres.url()).await.contains("is in format 3"));
    assert!(refusal(&format!("{}?schema=public", postgres.url())).await.contains("not a journal's"));
    assert_eq!(postgres.query("SELECT FROM pg_tables WHERE schemaname = 'public'").await.len(), 1);
}

#[tokio::test]
async fn a_role_that_may_create_nothing_logs_in_with_a_password_that_is_never_shown() {
    let postgres = Postgres::start().await;
    postgres.journal().await;
    let role = "CREATE ROLE app LOGIN PASSWORD 'hunter2@x'; GRANT USAGE ON SCHEMA toolwright TO app;
                GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA toolwright TO app";
    postgres.execute(role).await;
    postgres.shell("sed -i '1i host all app 127.0.0.1/32 scram-sha-256' data/pg_hba.conf").await;
    postgres.crash_and_restart().await;
    let place = format!("127.0.0.1:{}/postgres", postgres.port);

    let journal = Journal::postgres(&format!("postgres://app:hunter2%40x@{place}")).await.unwrap();
    store_a_run(&journal).await;
    assert!(!format!("{journal:?}").contains("hunter2"));

    for (url, cause) in [
        (format!("postgres://app:hunter2@{place}"), "password authentication failed"),
        (format!("postgres://app:x@hunter2@{place}"), "%40"),
        (format!("postgres://{place}?user=app&password=x@hunter2"), "%40"),
        (format!("postgres://app@{place}?password=x&hunter2=y"), "parameter is not valid"),
        (format!("postgres://app:hunter2@{place}?colour=red"), "unknown option `colour`"),
        (format!("postgres://app:hunter2@{place}?schema=a%22b"), "`schema` must be"),
        (format!("postgres://app:hunter2@{place}?pool_size=0"), "`pool_size` must be"),
        (format!("postgres://app:hunter2@{place}?gssencmode=require"), "GSSAPI"),
        (format!("postgres://app:hunter2@{place}?port=1"), "hosts, addresses and ports"),
        (format!("mysql://app:hunter2@{place}"), "must begin with postgres://"),
        ("postgres://app:hunter2".to_owned(), "invalid value for option `port`"),
    ] {
        let message = refusal(&url).await;
        assert!(message.contains(cause) && !message.contains("hunter2"), "{url}: {message}");
    }
}

#[tokio::test]
async fn tls_checks_the_authority_and_the_host_name() {
    let postgres = Postgres::start().await;
    assert!(refusal(&format!("{}?sslmode=require", postgres.url())).await.contains("does not support TLS"));

    let new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    let certificates = format!(
        "{new} -subj /CN=authority -keyout ca.key -out ca.pem &&
         {new} -subj /CN=server -keyout data/server.key -out data/server.crt -CA ca.pem -CAkey ca.key \
             -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1 &&
         echo 'ssl = on' >> data/postgresql.conf"
    );
    postgres.shell(&certificates).await;
    postgres.crash_and_restart().await;

    let trusting = format!("{}?sslrootcert={}", postgres.url(), postgres.file("ca.pem").display());
    let journal = Journal::postgres(&trusting).await.unwrap();
    store_a_run(&journal).await;
    assert!(!postgres.query("SELECT FROM pg_stat_ssl WHERE ssl").await.is_empty());

    assert!(refusal(&format!("{}?sslmode=require", postgres.url())).await.contains("UnknownIssuer"));
    assert!(refusal(&trusting.replace("127.0.0.1", "localhost")).await.contains("not valid for name"));
    assert!(refusal(&trusting.replace("ca.pem", "log")).await.contains("cannot use `sslrootcert`"));
}

#[tokio::test]
async fn a_self_signed_certificate_vouches_for_itself_under_its_own_name() {
    let postgres = Postgres::start().await;
    let new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    postgres
        .shell(&format!(
            "{new} -subj /CN=127.0.0.1 -keyout other.key -out other.pem; echo 'ssl = on' >> data/postgresql.conf"
        ))
        .await;
    let trusting =
        |file| format!("{}?sslmode=verify-full&sslrootcert={}", postgres.url(), postgres.file(file).display());
    let own = trusting("data/server.crt");

    for names in ["/O=shop/CN=127.0.0.1", "/CN=localhost -addext subjectAltName=IP:127.0.0.1"] {
        postgres.shell(&format!("{new} -subj {names} -keyout data/server.key -out data/server.crt")).await;
        postgres.crash_and_restart().await;
        store_a_run(&Journal::postgres(&own).await.unwrap()).await;
        assert!(refusal(&own.replace("127.0.0.1", "localhost")).await.contains("not valid for name"));
        assert!(refusal(&trusting("other.pem")).await.contains("invalid peer certificate"));
    }

    postgres.shell("openssl x509 -in data/server.crt -key data/server.key -days -1 -out data/server.crt").await;
    postgres.crash_and_restart().await;
    assert!(refusal(&own).await.contains("Expired"));
}

#[tokio::test]
async fn the_parameters_in_hosted_providers_urls_are_accepted() {
    let postgres = Postgres::start().await;
    for parameters in
        ["pgbouncer=true&connection_limit=1", "supa=base-pooler.x", "gssencmode=disable&client_encoding=utf8"]
    {
        store_a_run(&Journal::postgres(&format!("{}?{parameters}", postgres.url())).await.unwrap()).await;
    }
}
