//! The conversation store on the Redis at `TOOLWRIGHT_REDIS_URL`.

use std::time::Duration;

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use toolwright::agent::{Agent, AgentErrorKind, Conversations};

use crate::support::{Script, Shop};

fn url() -> String {
    std::env::var("TOOLWRIGHT_REDIS_URL").expect("TOOLWRIGHT_REDIS_URL names a Redis for the tests; see .ci/redis")
}

#[tokio::test]
async fn an_expired_entry_is_rebuilt_from_the_journal() {
    crate::conversations::expired_entry_is_rebuilt(Conversations::redis(url()).unwrap(), Duration::from_secs(6)).await;
}

#[tokio::test]
async fn a_lost_connection_is_made_again_and_a_lost_server_is_an_error() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let store = Conversations::redis(format!("redis://{}", listener.local_addr().unwrap())).unwrap();
    let run = Shop::new().runtime.run("reconnecting").open().await.unwrap();
    let mut relays = JoinSet::new();
    let relay = async |relays: &mut JoinSet<_>| {
        let (mut client, _) = listener.accept().await.unwrap();
        let mut server = TcpStream::connect(url().trim_start_matches("redis://")).await.unwrap();
        relays.spawn(async move { copy_bidirectional(&mut client, &mut server).await });
    };
    let agent = Agent::new(Script::new([])).conversations(store.clone().expire_after(Duration::MAX));
    let (ended, ()) = tokio::join!(agent.run(&run, "Tea"), relay(&mut relays));
    assert_eq!(ended.unwrap_err().kind(), AgentErrorKind::Model);

    relays.shutdown().await;
    let (messages, ()) = tokio::join!(store.load(&run), relay(&mut relays));
    assert_eq!(messages.unwrap().unwrap()[0]["content"], "Tea");

    relays.shutdown().await;
    let hang_up = async { drop(listener.accept().await) };
    assert_eq!(tokio::join!(store.load(&run), hang_up).0.unwrap_err().kind(), AgentErrorKind::Store);
}
