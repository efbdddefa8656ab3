//! The process's standard streams, taken over for the protocol.

use std::io::{self, Read};

use tokio::io::{AsyncWriteExt, DuplexStream};

/// Not tokio's `stdin`: a runtime waits for that read when it shuts down, so a server that was told
/// to stop would live on until its client wrote or left.
pub(super) fn input() -> io::Result<DuplexStream> {
    const PIECE_BYTES: usize = 64 * 1024;
    let (mut writer, reader) = tokio::io::duplex(PIECE_BYTES);
    let runtime = tokio::runtime::Handle::current();
    std::thread::Builder::new().name("toolwright-stdin".into()).spawn(move || {
        let mut piece = vec![0; PIECE_BYTES];
        while let Ok(length @ 1..) = io::stdin().read(&mut piece)
            && runtime.block_on(writer.write_all(&piece[..length])).is_ok()
        {}
    })?;
    Ok(reader)
}

/// Until this is dropped, whatever the process prints goes to standard error, and not into a message.
#[cfg(unix)]
pub(super) struct Diverted(std::os::fd::OwnedFd);

#[cfg(unix)]
pub(super) fn output() -> io::Result<(tokio::fs::File, Diverted)> {
    let original = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
    let output = tokio::fs::File::from_std(original.try_clone()?.into());
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((output, Diverted(original)))
}

#[cfg(unix)]
impl Drop for Diverted {
    fn drop(&mut self) {
        io::Write::flush(&mut io::stdout()).ok();
        rustix::stdio::dup2_stdout(&self.0).ok();
    }
}

#[cfg(not(unix))]
pub(super) fn output() -> io::Result<(tokio::io::Stdout, ())> {
    Ok((tokio::io::stdout(), ()))
}
