//! The conversation store on the Redis at `TOOLWRIGHT_REDIS_URL`.

use std::time::Duration;

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use toolwright::agent::{Agent, AgentErrorKind, Conversations, Outcome};

use crate::support::{Script, Shop, calls, says};

fn url() -> String {
    std::env::var("TOOLWRIGHT_REDIS_URL").expect("TOOLWRIGHT_REDIS_URL names a Redis for the tests; see .ci/redis")
}

#[tokio::test]
async fn an_expired_entry_is_rebuilt_from_the_journal() {
    crate::mirror::expired_entry_is_rebuilt(Conversations::redis(url()).unwrap(), Duration::from_secs(6)).await;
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

#[tokio::test]
async fn tls_checks_the_authority_and_the_host_name() {
    let url =
        std::env::var("TOOLWRIGHT_REDISS_URL").expect("TOOLWRIGHT_REDISS_URL names a Redis with TLS; see .ci/redis");
    let (store, run) = (Conversations::redis(&url).unwrap(), Shop::new().runtime.run("secure").open().await.unwrap());
    let _outcome =
        Agent::new(Script::new([says("Hello")])).conversations(store.clone()).run(&run, "Tea").await.unwrap();
    assert_eq!(store.load(&run).await.unwrap().unwrap()[0]["content"], "Tea");

    let misnamed = Conversations::redis(url.replace("127.0.0.1", "localhost")).unwrap().load(&run).await.unwrap_err();
    assert!(misnamed.to_string().contains("not valid for name"), "{misnamed}");
    assert!(Conversations::redis(url + "#insecure").unwrap_err().to_string().contains("SSL_CERT_FILE"));
}

#[tokio::test]
async fn a_store_that_takes_no_writes_stops_nothing_and_its_entry_is_rebuilt_later() {
    let (shop, writable) = (Shop::new(), Conversations::redis(url()).unwrap());
    let read_only = Conversations::redis(url().replace("://", "://reader:reader@")).unwrap();
    let (before, after) = (Script::new([calls(&[("order", "tea")])]), Script::new([says("Done")]));
    let run = shop.runtime.run("unwritten").open().await.unwrap();
    let ended = Agent::new(&before).conversations(read_only.clone()).run(&run, "Tea").await.unwrap_err();
    assert_eq!((ended.kind(), read_only.load(&run).await.unwrap()), (AgentErrorKind::Model, None));

    let outcome = Agent::new(&after).conversations(writable).resume(&run).await.unwrap();
    assert!(matches!(outcome, Outcome::Answered(_)));
    assert_eq!((after.asked().last(), shop.till.log()), (before.asked().last(), vec!["order tea".to_owned()]));
    assert_eq!(read_only.load(&run).await.unwrap().map(|messages| messages.len()), Some(4));
}
