//! A function of the host's around a tool's own.

use std::fmt;
use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::hooks::{InputHook, OutputHook};
use super::{FunctionError, Identity, Tool, adapt, unique_serial};
use crate::output::Payload;
use crate::sync::lock;
use crate::{Context, ErrorKind, ToolError};

/// The tool inside an [`around`](Tool::around), ready for one attempt.
pub struct Next {
    body: InputHook<Payload>,
    arguments: String,
    context: Context,
    course: Arc<Mutex<Course>>,
}

/// What an attempt of a tool gave, or what [`around`](Tool::around) gives in its place.
pub struct Returned(Payload);

/// How far the tool itself has come.
enum Course {
    NotBegun,
    Begun,
    Returned(Payload),
    Failed(ErrorKind),
    /// It failed in a way that no `ToolError` can say.
    Broke(FunctionError),
    /// The function around it has returned, so it is too late to begin.
    Over,
}

impl Tool {
    /// The same tool, with `wrapper` around each attempt. It keeps every setting and hook.
    ///
    /// ```
    /// # let search = toolwright::Tool::builder("search", "", |_: serde_json::Map<_, _>, _| async { Ok(()) }).build();
    /// let timed = search.around(|next| async move {
    ///     let began = std::time::Instant::now();
    ///     let result = next.run().await;
    ///     println!("took {:?}", began.elapsed());
    ///     result
    /// });
    /// ```
    ///
    /// The wrapper may skip the tool, or replace its result. It cannot deny an effect: if the tool
    /// succeeded and the wrapper fails, the call has had its effect and can be undone.
    #[must_use]
    pub fn around<F>(&self, wrapper: impl Fn(Next) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Returned, ToolError>> + Send + 'static,
    {
        self.changed(|definition| {
            let (hooks, body) = (&mut definition.hooks, Arc::clone(&self.hooks().run));
            hooks.run = Arc::new(move |input, context| {
                context.thread().mark_as_nested();
                let course = Arc::new(Mutex::new(Course::NotBegun));
                let (body, arguments) = (Arc::clone(&body), input.to_owned());
                let work = wrapper(Next { body, arguments, context, course: Arc::clone(&course) });
                Box::pin(async move {
                    let result = work.await;
                    conclude(result, std::mem::replace(&mut *lock(&course), Course::Over))
                })
            });
            hooks.verify = hooks.verify.take().map(on_own_output);
            hooks.compensate = hooks.compensate.take().map(on_own_output);
            if definition.schemas.output_has_secrets() {
                adapt::mark_secrets(hooks, &definition.schemas);
            }
            definition.settings.output_always_fits = false;
            definition.identity = Identity::Instance(unique_serial());
        })
    }
}

fn on_own_output(hook: OutputHook) -> OutputHook {
    Arc::new(move |input, output, context| hook(input, output.replaced.as_deref().unwrap_or(output), context))
}

fn conclude(result: Result<Returned, ToolError>, course: Course) -> Result<Payload, FunctionError> {
    match (result, course) {
        (Ok(Returned(output)), Course::Returned(own)) if output != own => {
            Ok(Payload { is_lossy: own.is_lossy, replaced: Some(Box::new(own)), ..output })
        }
        (Ok(Returned(output)), _) => Ok(output),
        (Err(error), Course::Returned(own)) => Err(FunctionError::Overruled(error, Box::new(own))),
        (Err(_), Course::Broke(broken)) => Err(broken),
        (Err(error), Course::Begun) => Err(FunctionError::Error(error.with_kind(ErrorKind::Unknown))),
        (Err(error), Course::Failed(kind @ (ErrorKind::Failed | ErrorKind::Unknown))) => {
            Err(FunctionError::Error(error.with_kind(kind)))
        }
        (Err(error), _) => Err(FunctionError::Error(error)),
    }
}

impl Next {
    /// The checked arguments, secrets included.
    pub fn arguments_as<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(&self.arguments)
    }

    /// The attempt's context, which the tool gets too.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Runs the tool with the checked arguments.
    pub async fn run(self) -> Result<Returned, ToolError> {
        let Self { body, arguments, context, course } = self;
        match &mut *lock(&course) {
            course @ Course::NotBegun if !context.has_ended() => *course = Course::Begun,
            _ => return Err(ToolError::permanent("the attempt ended before the tool could start")),
        }
        let (result, ended) = match body(&arguments, context).await {
            Ok(output) => (Ok(Returned(output.clone())), Course::Returned(output)),
            Err(FunctionError::Error(error)) => {
                let kind = error.kind();
                (Err(error), Course::Failed(kind))
            }
            Err(broken) => (Err(ToolError::failed(&broken)), Course::Broke(broken)),
        };
        *lock(&course) = ended;
        result
    }
}

impl Returned {
    /// A result of the wrapper's own. It must fit the tool's output schema.
    pub fn new(output: impl Serialize + 'static) -> serde_json::Result<Self> {
        Payload::encode(&output).map(Self)
    }

    /// The result as a type of yours, such as the tool's own, `Value` or [`Output`](crate::Output).
    pub fn output_as<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(&self.0.json)
    }
}

impl fmt::Debug for Next {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next").field("context", &self.context).finish_non_exhaustive()
    }
}

impl fmt::Debug for Returned {
    /// Leaves the output out, since its secrets are not masked yet.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Returned").field("bytes", &self.0.json.len()).finish()
    }
}
