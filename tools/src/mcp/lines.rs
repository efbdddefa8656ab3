//! A byte stream with one message on each line.

use std::io;
use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot, watch};

use super::task::OwnedTask;
use crate::encoding::unmarked_bytes;

pub(super) type Input = Box<dyn AsyncRead + Send + Unpin>;
pub(super) type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// From here on the other side is taken not to read, and gets no further requests served.
const MOST_UNSENT_BYTES: usize = 8 << 20;

pub(super) enum Line {
    /// Without white space around it.
    Whole(Vec<u8>),
    TooLong,
}

/// `next` is dropped and called again at will, so all of its progress is kept here.
pub(super) struct Reader {
    input: BufReader<Input>,
    line: Vec<u8>,
    is_too_long: bool,
    pub longest: usize,
}

impl Reader {
    pub fn new(input: Input, longest: usize) -> Self {
        Self { input: BufReader::with_capacity(64 << 10, input), line: Vec::new(), is_too_long: false, longest }
    }

    /// The next line that is not blank. The last may lack its line break.
    pub async fn next(&mut self) -> Option<Line> {
        loop {
            let room = self.longest.saturating_add(1).saturating_sub(self.line.len());
            (&mut self.input).take(room as u64).read_until(b'\n', &mut self.line).await.ok()?;
            let line = std::mem::take(&mut self.line);
            if line.len() > self.longest && !line.ends_with(b"\n") {
                self.is_too_long = true;
            } else if std::mem::take(&mut self.is_too_long) {
                return Some(Line::TooLong);
            } else if line.is_empty() {
                return None;
            } else if let text @ [_, ..] = unmarked_bytes(&line).trim_ascii() {
                return Some(Line::Whole(text.to_vec()));
            }
        }
    }
}

/// Writes lines whole, in the order in which they were given. Dropping it closes the stream.
pub(super) struct Writer {
    lines: mpsc::UnboundedSender<(String, oneshot::Sender<io::Result<()>>)>,
    unsent_bytes: Arc<watch::Sender<usize>>,
    _task: OwnedTask,
}

impl Writer {
    pub fn new(mut output: Output) -> Self {
        let (lines, mut unsent) = mpsc::unbounded_channel::<(String, oneshot::Sender<_>)>();
        let unsent_bytes = Arc::new(watch::Sender::new(0));
        let count = Arc::clone(&unsent_bytes);
        let _task = OwnedTask::spawn(async move {
            while let Some((line, done)) = unsent.recv().await {
                let written = output.write_all(line.as_bytes()).await;
                drop(done.send(if written.is_ok() { output.flush().await } else { written }));
                count.send_modify(|bytes| *bytes -= line.len());
            }
        });
        Self { lines, unsent_bytes, _task }
    }

    /// The line is sent whether or not the future is awaited.
    pub fn send(&self, mut line: String) -> impl Future<Output = io::Result<()>> + Send + use<> {
        line.push('\n');
        let (done, written) = oneshot::channel();
        self.unsent_bytes.send_modify(|bytes| *bytes += line.len());
        drop(self.lines.send((line, done)));
        async { written.await.unwrap_or_else(|_| Err(io::ErrorKind::BrokenPipe.into())) }
    }

    pub async fn has_room(&self) {
        self.has_at_most(MOST_UNSENT_BYTES).await;
    }

    pub async fn has_sent_all(&self) {
        self.has_at_most(0).await;
    }

    async fn has_at_most(&self, limit: usize) {
        drop(self.unsent_bytes.subscribe().wait_for(|bytes| *bytes <= limit).await);
    }
}
