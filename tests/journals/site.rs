//! A place where runs are stored, and the ways in which a test mistreats it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use toolwright::Journal;
use toolwright::journal::Ownership;
use toolwright::testing::intercept;

/// A timer that a test first sees waiting, also on a busy machine, and then waits out.
pub const SOON: Duration = Duration::from_secs(4);

/// An empty database. Each connection to it stands for one process.
#[derive(Clone)]
pub struct Site(Arc<dyn Fn() -> BoxFuture<'static, Journal> + Send + Sync>);

impl Site {
    /// `connect` may be called on any thread, in any tokio runtime.
    pub fn new<F: Future<Output = Journal> + Send + 'static>(connect: impl Fn() -> F + Send + Sync + 'static) -> Self {
        Self(Arc::new(move || connect().boxed()))
    }

    pub fn memory() -> Self {
        let journal = Journal::memory();
        Self::new(move || std::future::ready(journal.clone()))
    }

    #[cfg(feature = "sqlite")]
    pub fn sqlite() -> Self {
        let folder = Arc::new(tempfile::tempdir().unwrap());
        Self::new(move || Journal::sqlite(folder.path().join("runs.journal")).map(Result::unwrap))
    }

    #[cfg(feature = "services")]
    pub fn postgres() -> Self {
        let (_, url) = fresh_schema();
        Self::new(move || {
            let url = url.clone();
            async move { Journal::postgres(&url).await.unwrap() }
        })
    }

    pub async fn connect(&self) -> Journal {
        self.0().await
    }

    /// A connection whose write of `what`, such as `ended 1.0`, never arrives. An owner writes
    /// nothing after a failure, so the run is left as a crash just before that write leaves it.
    pub async fn losing(&self, what: &'static str) -> Journal {
        self.failing("before", what).await
    }

    /// A connection whose write of `what` arrives, and whose reply does not.
    pub async fn unanswered(&self, what: &'static str) -> Journal {
        self.failing("after", what).await
    }

    async fn failing(&self, side: &'static str, what: &'static str) -> Journal {
        intercept(&self.connect().await, move |boundary| {
            let place = boundary.to_string();
            let is_hit = place.starts_with(side) && place.ends_with(&format!("({what})"));
            if is_hit { Err("the connection was cut".into()) } else { Ok(()) }
        })
    }
}

#[cfg(feature = "services")]
pub fn postgres_server() -> String {
    std::env::var("TOOLWRIGHT_POSTGRES_URL").expect("TOOLWRIGHT_POSTGRES_URL names a database")
}

/// The name and the URL of a schema that no other test uses.
#[cfg(feature = "services")]
pub fn fresh_schema() -> (String, String) {
    use std::hash::{BuildHasher, RandomState};

    let (server, schema) = (postgres_server(), format!("test_{:x}", RandomState::new().hash_one(())));
    let url = format!("{server}{}schema={schema}", if server.contains('?') { '&' } else { '?' });
    (schema, url)
}

/// A database keeps its own time, which a test cannot pause.
pub async fn until(mut holds: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), waiting).await.expect("the condition comes to hold");
}

pub async fn ownership(journal: &Journal, run: &str) -> Ownership {
    journal.report(run).await.unwrap().summary().ownership()
}
