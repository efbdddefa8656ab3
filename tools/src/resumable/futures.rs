//! What a body awaits.

use std::fmt;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{self, Poll};
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::channel::{Ask, Given, Hold};
use super::error::CallError;
use super::stubs::{ask, refused};
use crate::sync::BoxFuture;
use crate::{Context, Status};

/// The result of an inner call, a wait or a sleep. A call starts when this is first polled.
///
/// If it is dropped, a call that has started runs on and can be undone, and anything else is cancelled.
#[must_use = "it does nothing unless it is awaited"]
pub struct InnerCall<T>(pub(super) Hold, pub(super) PhantomData<fn() -> T>);

impl<T: DeserializeOwned> Future for InnerCall<T> {
    type Output = Result<T, CallError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Self::Output> {
        self.0.poll(cx).map(decoded)
    }
}

pub(super) fn decoded<T: DeserializeOwned>(given: Given) -> Result<T, CallError> {
    match given {
        // Serde's own message could quote a secret, so only the place is reported.
        Given::Output(json, record) => serde_json::from_str(&json).map_err(|error| {
            let (wanted, byte) = (std::any::type_name::<T>(), error.column());
            CallError::new(Status::Failed, format!("the result is no `{wanted}`, at byte {byte}")).with_record(record)
        }),
        Given::Error(error) => Err(error),
        Given::Ticket(_) | Given::Go => unreachable!("these come first, and to those that expect them"),
    }
}

/// A [`Duration`], or text such as `"90s"` or `"14d"`.
pub trait IntoDuration {
    /// The duration, or why the text is none.
    fn into_duration(self) -> Result<Duration, String>;
}

impl IntoDuration for Duration {
    fn into_duration(self) -> Result<Duration, String> {
        Ok(self)
    }
}

impl IntoDuration for &str {
    fn into_duration(self) -> Result<Duration, String> {
        humantime::parse_duration(self).map_err(|error| format!("{self:?} is not a duration: {error}"))
    }
}

/// A wait that is being described. Awaiting this stores it. See [`Context::wait_for`].
#[must_use = "it does nothing unless it is awaited"]
pub struct WaitFor<T> {
    pub(super) context: Context,
    pub(super) name: String,
    pub(super) expires: Result<Option<Duration>, String>,
    pub(super) value: PhantomData<fn() -> T>,
}

impl<T> WaitFor<T> {
    /// Ends the wait unanswered after this long, such as `"14d"`. By default it never does.
    pub fn expires(self, after: impl IntoDuration) -> Self {
        Self { expires: after.into_duration().map(Some), ..self }
    }
}

impl<T: DeserializeOwned + JsonSchema + 'static> IntoFuture for WaitFor<T> {
    type Output = Result<Expected<T>, CallError>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let (name, schema) = (self.name, schemars::schema_for!(T).to_value());
        let mut hold =
            self.expires.map_or_else(refused, |expires| ask(&self.context, Ask::Wait { name, schema, expires }));
        Box::pin(async move {
            match poll_fn(|cx| hold.poll(cx)).await {
                Given::Ticket(ticket) => Ok(Expected { ticket, arrival: InnerCall(hold, PhantomData) }),
                Given::Error(error) => Err(error),
                Given::Output(..) | Given::Go => unreachable!("a wait that was stored has a ticket"),
            }
        })
    }
}

/// A wait that is stored, so that its ticket can be handed out. Dropping it cancels the wait.
#[must_use = "dropping it cancels the wait"]
pub struct Expected<T> {
    ticket: String,
    arrival: InnerCall<T>,
}

impl<T> Expected<T> {
    /// All that it takes to [answer](crate::WaitId::ticket) the wait. It is safe in a URL, the same on
    /// every replay, and masked like a secret.
    pub fn ticket(&self) -> String {
        self.ticket.clone()
    }

    /// The answer, which may have come already.
    pub fn arrival(self) -> InnerCall<T> {
        self.arrival
    }
}

impl<T> fmt::Debug for InnerCall<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InnerCall").finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for WaitFor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WaitFor").field("name", &self.name).finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for Expected<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Expected").finish_non_exhaustive()
    }
}
