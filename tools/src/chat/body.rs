//! A response's body: whole, or server-sent events.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::{Instant, Sleep, sleep};

/// Proxies close a connection that stays silent while a tool works.
const LONGEST_SILENCE: Duration = Duration::from_secs(15);

/// The body of a response from a [`ChatService`](super::ChatService).
pub struct ChatBody {
    stream: Option<(mpsc::Receiver<Bytes>, Pin<Box<Sleep>>)>,
    /// Sent after the stream.
    last: Bytes,
}

pub(super) struct Outlet(mpsc::Sender<Bytes>);

pub(super) fn framed(events: &[Value]) -> Bytes {
    events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>().into()
}

impl Outlet {
    pub async fn send(&self, events: Vec<Value>) {
        if !events.is_empty() {
            self.0.send(framed(&events)).await.ok();
        }
    }

    pub fn is_abandoned(&self) -> bool {
        self.0.is_closed()
    }
}

impl ChatBody {
    pub(super) fn whole(bytes: impl Into<Bytes>) -> Self {
        Self { stream: None, last: bytes.into() }
    }

    pub(super) fn streamed(trailer: &'static str) -> (Outlet, Self) {
        let (sender, receiver) = mpsc::channel(64);
        (Outlet(sender), Self { stream: Some((receiver, Box::pin(sleep(LONGEST_SILENCE)))), last: trailer.into() })
    }
}

impl Body for ChatBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let next = match &mut self.stream {
            None => None,
            Some((receiver, silence)) => {
                let next = match receiver.poll_recv(cx) {
                    Poll::Ready(next) => next,
                    Poll::Pending if silence.as_mut().poll(cx).is_ready() => Some(Bytes::from_static(b":\n\n")),
                    Poll::Pending => return Poll::Pending,
                };
                silence.as_mut().reset(Instant::now() + LONGEST_SILENCE);
                next
            }
        };
        let next = next.or_else(|| Some(std::mem::take(&mut self.last)).filter(|last| !last.is_empty()));
        Poll::Ready(next.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn size_hint(&self) -> SizeHint {
        if self.stream.is_some() { SizeHint::new() } else { SizeHint::with_exact(self.last.len() as u64) }
    }
}

impl fmt::Debug for ChatBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChatBody").finish_non_exhaustive()
    }
}
