//! A TCP relay in front of a real service, to break the conversation at a chosen point.

use std::sync::{Arc, Mutex};

use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    None,
    /// Every connection is closed at once.
    Down,
    /// A request that starts with `request` gets `answer` and never reaches the service.
    Refuse {
        request: &'static str,
        answer: &'static str,
    },
    /// The service carries out a request that holds `request`, and the connection drops in place of its answer.
    LoseAnswer {
        request: &'static str,
        then_down: bool,
    },
}

#[derive(Clone)]
pub struct Relay {
    pub port: u16,
    fault: Arc<Mutex<Fault>>,
    sent: Arc<Mutex<String>>,
}

impl Relay {
    pub async fn start(service: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let relay = Self { port, fault: Arc::new(Mutex::new(Fault::None)), sent: Arc::default() };
        let shared = relay.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(shared.clone().serve(client, service));
            }
        });
        relay
    }

    pub fn set(&self, fault: Fault) {
        *self.fault.lock().unwrap() = fault;
    }

    pub fn fault(&self) -> Fault {
        *self.fault.lock().unwrap()
    }

    /// How often `text` has reached the service.
    pub fn count(&self, text: &str) -> usize {
        self.sent.lock().unwrap().matches(text).count()
    }

    async fn serve(self, mut client: TcpStream, service: u16) -> io::Result<()> {
        let mut service = TcpStream::connect(("127.0.0.1", service)).await?;
        let mut is_doomed = false;
        loop {
            let (mut asked, mut answered) = (Vec::with_capacity(8192), Vec::with_capacity(8192));
            let length = tokio::select! {
                length = client.read_buf(&mut asked) => length?,
                length = service.read_buf(&mut answered) => length?,
            };
            let (fault, text) = (self.fault(), String::from_utf8_lossy(&asked));
            match fault {
                _ if length == 0 => return Ok(()),
                Fault::Down => return Ok(()),
                Fault::Refuse { request, answer } if text.starts_with(request) => {
                    client.write_all(answer.as_bytes()).await?;
                    continue;
                }
                Fault::LoseAnswer { then_down, .. } if is_doomed && !answered.is_empty() => {
                    self.set(if then_down { Fault::Down } else { Fault::None });
                    return Ok(());
                }
                Fault::LoseAnswer { request, .. } => is_doomed |= text.contains(request),
                _ => {}
            }
            self.sent.lock().unwrap().push_str(&text);
            service.write_all(&asked).await?;
            client.write_all(&answered).await?;
        }
    }
}
