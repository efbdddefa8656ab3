//! Keeps a turn to one response.
//!
//! A gateway that retries can splice a second attempt into a stream, and a log can hold several
//! bodies. Read as one turn, they would run calls twice or lose some. Text that has been handed
//! out cannot be taken back, so the second response is refused rather than preferred.

use super::error::ReadError;
use super::object::Object;

#[derive(Default)]
pub(crate) struct Sequence {
    has_content: bool,
    is_closed: bool,
    /// The response id of the latest events.
    id: Option<String>,
    /// Some servers make up an id for each event, and then a change of id tells nothing.
    is_id_steady: bool,
    has_call_under_id: bool,
    has_earlier_attempt: bool,
}

impl Sequence {
    /// The event that opens a stream. Some gateways send it twice in a row.
    pub fn start(&self, event: &Object<'_>) -> Result<(), ReadError> {
        refuse_if(self.has_content, event)
    }

    /// An event that adds to the turn.
    pub fn piece(&mut self, event: &Object<'_>) -> Result<(), ReadError> {
        self.has_content = true;
        refuse_if(self.is_closed, event)
    }

    /// Nothing may be added from here on.
    pub fn close(&mut self) {
        self.is_closed = true;
    }

    /// A whole body, which may be the final form of the pieces before it.
    pub fn summary(&mut self, body: &Object<'_>) -> Result<(), ReadError> {
        self.piece(body)?;
        self.close();
        Ok(())
    }

    /// A whole body, in a dialect whose streams do not end with one.
    pub fn body(&mut self, body: &Object<'_>) -> Result<(), ReadError> {
        self.start(body)?;
        self.summary(body)
    }

    /// An event's response id: in a stream with no opening event, the only sign of a restart.
    pub fn identify(&mut self, id: Option<String>, is_known_steady: bool) {
        if id.is_some() && id == self.id {
            self.is_id_steady = true;
        } else if id.is_some() {
            self.has_earlier_attempt |= self.is_id_steady && self.has_call_under_id;
            (self.id, self.is_id_steady, self.has_call_under_id) = (id, is_known_steady, false);
        }
    }

    /// A call that begins under the id last [identified](Self::identify).
    pub fn call(&mut self, call: &Object<'_>) -> Result<(), ReadError> {
        self.has_call_under_id = true;
        refuse_if(self.has_earlier_attempt, call)
    }
}

pub(crate) fn refuse_if(is_second: bool, place: &Object<'_>) -> Result<(), ReadError> {
    if is_second { Err(place.fault("a turn is one response, and there is a second")) } else { Ok(()) }
}
