//! What an attempt writes as it goes: decoded, masked, passed on, and its end kept.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::Value;

use crate::sync::{BoxFuture, lock};

/// The most that is passed on at once, so that one large write cannot overrun a reader.
pub(crate) const PIECE_BYTES: usize = 32 << 10;
const MOST_KEPT_BYTES: usize = 1 << 20;
/// Of what a model is shown, this is left for the words around the output.
const WORDS_BYTES: usize = 256;

/// Whoever follows an attempt.
pub(crate) trait Follower: Send + Sync {
    fn progress(&self, update: Value);
    fn output(&self, text: &str);

    /// The wait for readers that have much left to read, if there are any.
    fn room(&self) -> Option<BoxFuture<'static, ()>> {
        None
    }

    fn mask(&self) -> Option<Box<dyn Mask>> {
        None
    }
}

/// Takes a call's secrets out of text that comes in pieces.
pub(crate) trait Mask: Send {
    /// As much as can be shown so far.
    fn pass(&mut self, more: &str) -> String;
    /// What is held back, were the text to end here.
    fn rest(&self, is_cut_short: bool) -> String;
}

/// It holds nothing until the tool first writes.
pub(crate) struct Transcript {
    pub follower: Option<Arc<dyn Follower>>,
    shown_chars: usize,
    written: OnceLock<Box<Mutex<Written>>>,
    is_closed: AtomicBool,
}

#[derive(Default)]
struct Written {
    /// The start of a character whose rest has yet to come.
    undecoded: Vec<u8>,
    mask: Option<Box<dyn Mask>>,
    end: String,
    dropped_bytes: u64,
}

impl Transcript {
    #[inline]
    pub fn new(follower: Option<Arc<dyn Follower>>, shown_chars: usize) -> Self {
        Self { follower, shown_chars, written: OnceLock::new(), is_closed: AtomicBool::new(false) }
    }

    fn kept_bytes(&self) -> usize {
        self.shown_chars.saturating_sub(WORDS_BYTES).max(self.shown_chars / 2).min(MOST_KEPT_BYTES)
    }

    pub async fn write(&self, bytes: &[u8]) {
        for piece in bytes.chunks(PIECE_BYTES) {
            self.add(piece);
            if let Some(room) = self.follower.as_ref().and_then(|follower| follower.room()) {
                room.await;
            }
            // A tool that does nothing but write must still meet its timeout.
            tokio::task::coop::consume_budget().await;
        }
    }

    fn add(&self, piece: &[u8]) {
        let new = || Written { mask: self.follower.as_ref().and_then(|it| it.mask()), ..Written::default() };
        let mut written = lock(self.written.get_or_init(|| Box::new(Mutex::new(new()))));
        if self.is_closed.load(Ordering::Acquire) {
            return;
        }
        let mut bytes = std::mem::take(&mut written.undecoded);
        bytes.extend(piece);
        let is_begun = |end: &&[u8]| str::from_utf8(end).is_err_and(|error| error.error_len().is_none());
        let begun = bytes.utf8_chunks().last().map(|chunk| chunk.invalid()).filter(is_begun).map_or(0, <[u8]>::len);
        written.undecoded = bytes.split_off(bytes.len() - begun);
        let text = String::from_utf8_lossy(&bytes);
        let text = written.mask.as_mut().map(|mask| mask.pass(&text).into()).unwrap_or(text);
        self.show(&mut written, &text);
    }

    fn show(&self, written: &mut Written, text: &str) {
        if let Some(follower) = self.follower.as_ref().filter(|_| !text.is_empty()) {
            follower.output(text);
        }
        written.end.push_str(text);
        // Only at twice the size, so that each byte is moved once.
        if written.end.len() > 2 * self.kept_bytes() {
            let dropped = written.end.ceil_char_boundary(written.end.len() - self.kept_bytes());
            written.end.drain(..dropped);
            written.dropped_bytes += dropped as u64;
        }
    }

    /// The end of what was written, after a mark of how much came before it.
    pub fn end(&self) -> String {
        let Some(written) = self.written.get() else { return String::new() };
        let written = lock(written);
        let end = written.end.clone() + &written.rest(false);
        let start = end.ceil_char_boundary(end.len().saturating_sub(self.kept_bytes()));
        match written.dropped_bytes + start as u64 {
            0 => end,
            dropped => format!("[{dropped} bytes omitted]\n{}", &end[start..]),
        }
    }

    /// Passes on what is held back, and takes no more.
    #[inline]
    pub fn close(&self, is_cut_short: bool) {
        self.is_closed.store(true, Ordering::Release);
        if let Some(written) = self.written.get() {
            self.release(&mut lock(written), is_cut_short);
        }
    }

    fn release(&self, written: &mut Written, is_cut_short: bool) {
        let rest = written.rest(is_cut_short);
        (written.mask, written.undecoded) = (None, Vec::new());
        self.show(written, &rest);
    }
}

impl Written {
    fn rest(&self, is_cut_short: bool) -> String {
        self.mask.as_ref().map(|mask| mask.rest(is_cut_short)).unwrap_or_default()
            + &String::from_utf8_lossy(&self.undecoded)
    }
}
