use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;

/// Passes connections on to a port, until it is told to let them go silent.
pub struct Relay {
    pub port: u16,
    failover: Arc<Notify>,
    accepted: Arc<AtomicUsize>,
}

impl Relay {
    pub async fn to(target: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let relay =
            Self { port: listener.local_addr().unwrap().port(), failover: Arc::default(), accepted: Arc::default() };
        let (failover, accepted) = (Arc::clone(&relay.failover), Arc::clone(&relay.accepted));
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                accepted.fetch_add(1, SeqCst);
                let silenced = Arc::clone(&failover).notified_owned();
                tokio::spawn(async move {
                    let mut server = TcpStream::connect(("127.0.0.1", target)).await.unwrap();
                    tokio::select! {
                        biased;
                        () = silenced => std::future::pending().await,
                        _ = copy_bidirectional(&mut client, &mut server) => {}
                    }
                });
            }
        });
        relay
    }

    /// The connections so far stay open and carry nothing more. New ones work.
    pub fn go_silent(&self) {
        self.failover.notify_waiters();
    }

    pub fn connections(&self) -> usize {
        self.accepted.load(SeqCst)
    }
}
