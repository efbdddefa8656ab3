//! The methods of [`Context`] that a resumable body uses.

use std::any::TypeId;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::pin::pin;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::channel::{Ask, Channel, Given};
use super::error::CallError;
use super::futures::{InnerCall, IntoDuration, WaitFor, decoded};
use super::stubs::{ask, refused};
use crate::json::to_text;
use crate::{Call, Context, Record, Status, ToolError};

/// The struct that `#[tool]` generates for a tool's arguments. `Signature` names the tool's output.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name a tool that can be called with its types",
    label = "needs a generated argument struct whose fields are all `Serialize`",
    note = "for any other tool, write `context.call_as::<Output>(name, arguments)`"
)]
pub trait Callable<Signature> {
    const TOOL: &'static str;
    fn write(&self, object: &mut String) -> serde_json::Result<()>;
}

impl Context {
    /// Calls another tool, which is named by the struct of its arguments. Only a `resumable` tool can.
    ///
    /// It is an ordinary call, with policy, approval, retry and a record. If it has to wait, the body is
    /// dropped and later run again from the top, and this then gives the stored result.
    pub fn call<A, O>(&self, arguments: A) -> InnerCall<O>
    where
        A: Callable<fn(&()) -> O>,
        O: DeserializeOwned + 'static,
    {
        let mut members = String::new();
        let text = arguments.write(&mut members).map(|()| format!("{{{members}}}"));
        self.ask_for_call(A::TOOL, text, Some(TypeId::of::<O>()))
    }

    /// [Calls](Self::call) a tool by its name: one of those in `uses`, or else one of the run's.
    pub fn call_as<O: DeserializeOwned>(&self, tool: &str, arguments: impl Serialize) -> InnerCall<O> {
        self.ask_for_call(tool, to_text(&arguments), None)
    }

    /// Makes a call as a model sent it. A call that fails has a record too.
    pub(crate) fn dispatch(&self, call: Call) -> impl Future<Output = Result<Record, CallError>> + use<> {
        let mut hold = ask(self, Ask::Call { call, output: None });
        async move {
            match poll_fn(|cx| hold.poll(cx)).await {
                Given::Output(_, Some(record)) => Ok(record),
                Given::Error(error) => error.record().cloned().ok_or(error),
                _ => Err(CallError::new(Status::Failed, "a stub gives no record")),
            }
        }
    }

    fn ask_for_call<O>(
        &self,
        tool: &str,
        arguments: serde_json::Result<String>,
        output: Option<TypeId>,
    ) -> InnerCall<O> {
        let hold = match arguments {
            Ok(arguments) => ask(self, Ask::Call { call: Call::new(tool, arguments), output }),
            Err(error) => refused(format!("the arguments of `{tool}` cannot be written as JSON: {error}")),
        };
        InnerCall(hold, PhantomData)
    }

    /// Does `work` once and stores what it gives, an error too, so that each replay sees the same. Use it for
    /// the time, a random number or a model's reply. A crash may repeat it, so an effect belongs in a tool.
    pub fn step<T, F, W>(&self, name: &str, work: W) -> impl Future<Output = Result<T, ToolError>> + use<T, F, W>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Result<T, ToolError>>,
        W: FnOnce() -> F,
    {
        let mut hold = ask(self, Ask::Step(name.to_owned()));
        async move {
            let mut given = poll_fn(|cx| hold.poll(cx)).await;
            if let Given::Go = given {
                let mut work = pin!(hold.in_step(work));
                let result =
                    poll_fn(|cx| hold.in_step(|| work.as_mut().poll(cx))).await.and_then(|it| Ok(to_text(&it)?));
                hold.worked(result);
                given = poll_fn(|cx| hold.poll(cx)).await;
            }
            decoded(given).map_err(CallError::into_step_error)
        }
    }

    /// Waits for a value from outside, such as a webhook's. Awaiting this stores the wait and gives
    /// its ticket; awaiting the [arrival](crate::Expected::arrival) then gives the value.
    pub fn wait_for<T: DeserializeOwned + JsonSchema>(&self, name: &str) -> WaitFor<T> {
        WaitFor { context: self.clone(), name: name.to_owned(), expires: Ok(None), value: PhantomData }
    }

    /// Goes on after this long, such as `"3d"`. Meanwhile the run waits, and holds nothing.
    pub fn sleep(&self, time: impl IntoDuration) -> InnerCall<()> {
        InnerCall(time.into_duration().map_or_else(refused, |time| ask(self, Ask::Sleep(time))), PhantomData)
    }

    /// Lets a body take a new path while calls that began on the old one finish. It is `false`
    /// while history is replayed that went past this place before the change, and otherwise `true`.
    pub fn changed(&self, name: &str) -> bool {
        self.environment().state.get::<Arc<Channel>>().is_none_or(|channel| channel.changed(name))
    }
}
