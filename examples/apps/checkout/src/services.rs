//! The outside world, as a process that outlives the checkout: a line of JSON in, a line out.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};

/// The time between an effect and its reply, in which a crash loses the result.
const LATENCY: Duration = Duration::from_millis(3);
const LONGEST_REQUEST: u64 = 4096;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub action: String,
    pub key: String,
}

/// Makes the effect, if there is one. The reply lists all effects of the order.
#[derive(Serialize, Deserialize)]
struct Request {
    order: String,
    effect: Option<Effect>,
}

/// Takes requests in the order of their connections, so a lookup never overtakes an effect.
pub async fn serve() -> anyhow::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?);
    let mut orders: HashMap<String, Vec<Effect>> = HashMap::new();
    loop {
        let (mut stream, _) = listener.accept().await?;
        let Some(Request { order, effect }) = read_request(&mut stream).await else { continue };
        let effects = orders.entry(order).or_default();
        // Only the warehouse honours idempotency keys. The others do again whatever they are asked.
        let is_repeat = |new: &Effect| matches!(new.action.as_str(), "reserve" | "release") && effects.contains(new);
        let effect = effect.filter(|new| !is_repeat(new));
        effects.extend(effect);
        let reply = serde_json::to_vec(effects)?;
        tokio::spawn(async move {
            sleep(LATENCY).await;
            stream.write_all(&reply).await
        });
    }
}

/// `None` if the client died in mid-sentence.
async fn read_request(stream: &mut TcpStream) -> Option<Request> {
    let (mut reader, mut line) = (BufReader::new(stream.take(LONGEST_REQUEST)), String::new());
    timeout(Duration::from_secs(20), reader.read_line(&mut line)).await.ok()?.ok()?;
    serde_json::from_str(&line).ok()
}

/// A client of [`serve`].
#[derive(Clone, Copy)]
pub struct Services(pub SocketAddr);

impl Services {
    /// Returns the receipt.
    pub async fn act(self, order: &str, action: &str, key: &str) -> io::Result<String> {
        self.send(order, Some(Effect { action: action.into(), key: key.into() })).await?;
        Ok(receipt(order, action))
    }

    /// The receipt of the effect that was made under this key.
    pub async fn find(self, order: &str, key: &str) -> io::Result<Option<String>> {
        Ok(self.effects(order).await?.iter().find(|made| made.key == key).map(|made| receipt(order, &made.action)))
    }

    pub async fn effects(self, order: &str) -> io::Result<Vec<Effect>> {
        self.send(order, None).await
    }

    async fn send(self, order: &str, effect: Option<Effect>) -> io::Result<Vec<Effect>> {
        let line = serde_json::to_string(&Request { order: order.into(), effect })? + "\n";
        let (mut stream, mut reply) = (TcpStream::connect(self.0).await?, Vec::new());
        stream.write_all(line.as_bytes()).await?;
        stream.read_to_end(&mut reply).await?;
        Ok(serde_json::from_slice(&reply)?)
    }
}

fn receipt(order: &str, action: &str) -> String {
    format!("{action}-{order}")
}
