mod fleet;
mod frontend;
mod postgres;
mod process;
mod relay;
mod temporal;

use std::time::Duration;

use tokio::net::TcpSocket;
use tokio::time::{Instant, sleep};

pub use self::fleet::Fleet;
pub use self::frontend::Frontend;
pub use self::postgres::{Gate, Postgres};
pub use self::process::{Process, Replica};
pub use self::relay::Relay;
pub use self::temporal::Temporal;

/// How many runs a long test makes.
pub fn soak_runs() -> usize {
    std::env::var("SOAK_RUNS").map_or(100, |text| text.parse().unwrap())
}

/// Looks until there is something to see. The limit is only there to end a test that has failed.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let limit = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(Instant::now() < limit, "gave up waiting for {what}");
        sleep(Duration::from_millis(100)).await;
    }
}

/// While the socket lives, a server can listen on the port, but the system hands it to nobody else.
fn reserve_port() -> (u16, TcpSocket) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    (socket.local_addr().unwrap().port(), socket)
}
