//! Masks text that comes in pieces, which may part a secret anywhere.

use std::sync::Arc;

use super::Secrets;
use super::finder::LABEL_BYTES;
use super::mask::masked;
use crate::tool::Mask;

/// How much longer than itself a secret may be written, as when each byte is percent-encoded.
const ESCAPED_BYTES: usize = 4;
/// What is read after a value to tell whether it stands by itself.
const LOOKAHEAD_BYTES: usize = 4;
/// The least of a secret that is masked where the text breaks off in it.
const TELLING_START_BYTES: usize = 3;

pub(crate) struct StreamMask {
    /// A body learns of more secrets as it goes.
    latest: Arc<dyn Fn() -> Arc<Secrets> + Send + Sync>,
    secrets: Arc<Secrets>,
    /// The last of what was passed on, in which a secret's name may stand, and then what is held back.
    text: String,
    passed: usize,
    /// No secret that begins further than this from the end can still be incomplete.
    reach: usize,
    /// No secret has a line break, so a whole line need not wait.
    ends_with_line: bool,
}

impl StreamMask {
    pub fn new(latest: Arc<dyn Fn() -> Arc<Secrets> + Send + Sync>) -> Self {
        Self { latest, secrets: Arc::default(), text: String::new(), passed: 0, reach: 0, ends_with_line: true }
    }

    fn look_for(&mut self, secrets: Arc<Secrets>) {
        let spellings = || secrets.distinctive.spellings().iter().chain(secrets.short.spellings());
        self.reach = spellings().map(|it| it.len() * ESCAPED_BYTES + LOOKAHEAD_BYTES).max().unwrap_or(0);
        self.ends_with_line = !spellings().any(|spelling| spelling.contains('\n'));
        self.secrets = secrets;
    }

    /// What is held back, masked, up to `end` or to the end of a secret that lies across it.
    fn until(&self, mut end: usize, mut places: Vec<std::ops::Range<usize>>) -> (String, usize) {
        places.extend(self.secrets.places_in_result(&self.text));
        places.retain(|place| place.end > self.passed && place.start < end);
        end = places.iter().map(|place| place.end).fold(end, usize::max);
        let places = places.iter().map(|place| place.start.saturating_sub(self.passed)..place.end - self.passed);
        let text = &self.text[self.passed..end];
        (masked(text, places.collect()).unwrap_or_else(|| text.to_owned()), end)
    }
}

impl Mask for StreamMask {
    fn pass(&mut self, more: &str) -> String {
        if let Some(latest) = Some((self.latest)()).filter(|latest| !Arc::ptr_eq(latest, &self.secrets)) {
            self.look_for(latest);
        }
        let line_end = more.rfind('\n').filter(|_| self.ends_with_line).map_or(0, |at| self.text.len() + at + 1);
        self.text.push_str(more);
        let end = self.text.floor_char_boundary(self.text.len().saturating_sub(self.reach)).max(line_end);
        if end <= self.passed {
            return String::new();
        }
        let (shown, end) = self.until(end, Vec::new());
        let forgotten = self.text.floor_char_boundary(end.saturating_sub(LABEL_BYTES));
        self.text.drain(..forgotten);
        self.passed = end - forgotten;
        shown
    }

    fn rest(&self, is_cut_short: bool) -> String {
        let length = self.text.len();
        let begins_secret = |at: &usize| {
            let start = &self.text[*at..];
            start.len() >= TELLING_START_BYTES
                && self.secrets.distinctive.spellings().iter().any(|spelling| spelling.starts_with(start))
        };
        let starts = (self.passed..length).filter(|at| is_cut_short && self.text.is_char_boundary(*at));
        let begun = starts.into_iter().find(begins_secret).map(|at| at..length);
        self.until(length, Vec::from_iter(begun)).0
    }
}
