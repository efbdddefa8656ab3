//! A child's standard error, passed on as plain text under its name.

use std::io::{self, BufRead, BufReader, PipeWriter, Read, Write};

use tokio::sync::oneshot;

use crate::printable::printable;

/// A longer line is passed on in pieces.
const LINE_BYTES: u64 = 16 * 1024;

/// Resolves when all that the child wrote has been passed on.
pub(super) type Relayed = oneshot::Receiver<()>;

/// A thread does it, since our own standard error may block.
pub(super) fn relay(server: &str) -> io::Result<(PipeWriter, Relayed)> {
    let ((reader, writer), (done, relayed)) = (io::pipe()?, oneshot::channel());
    let (mut reader, server) = (BufReader::new(reader), printable(server));
    std::thread::Builder::new().name("toolwright-stderr".into()).spawn(move || {
        let mut line = Vec::new();
        while let Ok(1..) = reader.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line) {
            let text = String::from_utf8_lossy(line.trim_ascii_end()).replace('\t', "    ");
            io::stderr().write_all(format!("[{server}] {}\n", printable(&text)).as_bytes()).ok();
            line.clear();
        }
        done.send(()).ok();
    })?;
    Ok((writer, relayed))
}
