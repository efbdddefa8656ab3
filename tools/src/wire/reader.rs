//! The public face of a reading.

use std::fmt;

use super::error::ReadError;
use super::following::Delta;
use super::reading::Reading;
use super::turn::Turn;
use crate::{Dialect, Limits};

/// Reads a response as its bytes arrive.
///
/// It takes server-sent events, JSON lines, a JSON array of events, or one whole body, and finds
/// out which by itself. Where the pieces end makes no difference. Bedrock's binary frames must be
/// decoded first, to one JSON object for each event: `{"contentBlockDelta": {..}}`.
///
/// ```
/// use toolwright::wire::StreamReader;
/// use toolwright::{Dialect, Limits};
///
/// let mut reader = StreamReader::new(Dialect::OpenAiChat, &Limits::default());
/// reader.feed(b"data: {\"choices\":[{\"delta\":{\"content\":\"Hel\"}}]}\n\ndata: {\"choi")?;
/// assert_eq!(reader.text(), "Hel");
/// reader.feed(b"ces\":[{\"delta\":{\"content\":\"lo\"},\"finish_reason\":\"stop\"}]}\n\n")?;
/// assert_eq!(reader.finish()?.text(), "Hello");
/// # Ok::<(), toolwright::wire::ReadError>(())
/// ```
pub struct StreamReader {
    dialect: Dialect,
    reading: Reading,
    failure: Option<ReadError>,
}

impl StreamReader {
    /// A reader for one response.
    pub fn new(dialect: Dialect, limits: &Limits) -> Self {
        Self { dialect, reading: Reading::new(dialect, limits), failure: None }
    }

    /// Takes the next piece.
    ///
    /// # Errors
    ///
    /// As [`Turn::read`]. After an error the reader gives the same one again, and never a turn.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<(), ReadError> {
        if self.failure.is_none() {
            self.failure = self.reading.feed(bytes).err();
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// As [`feed`](Self::feed), and hands over the text, reasoning and arguments that the piece adds.
    ///
    /// # Errors
    ///
    /// As [`feed`](Self::feed).
    pub fn feed_with(&mut self, bytes: &[u8], take: impl FnMut(Delta<'_>)) -> Result<(), ReadError> {
        self.reading.follow();
        self.feed(bytes).map(|()| self.reading.hand_over(take))
    }

    /// The text the model has written so far, without its reasoning. It only ever grows.
    pub fn text(&self) -> &str {
        self.reading.text()
    }

    /// Ends the response. A stream that stopped before its finish reason gives a turn that
    /// [is cut off](Turn::is_cut_off).
    ///
    /// # Errors
    ///
    /// As [`Turn::read`].
    pub fn finish(self) -> Result<Turn, ReadError> {
        match self.failure {
            Some(failure) => Err(failure),
            None => Turn::of(self.dialect, self.reading),
        }
    }
}

impl fmt::Debug for StreamReader {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("StreamReader").field("dialect", &self.dialect).finish_non_exhaustive()
    }
}
