//! Hooks made of other hooks.

use std::sync::Arc;

use super::hooks::{Hooks, InputHook, OutputHook, Reconciled};
use super::schemas::Schemas;

/// Asks `second` only if `first` had no objection, which it says with the default of `T`.
pub(super) fn join_on_input<T>(first: Option<InputHook<T>>, second: InputHook<T>) -> InputHook<T>
where
    T: Default + PartialEq + Send + 'static,
{
    let Some(first) = first else { return second };
    Arc::new(move |input, context| {
        let (asked, second, input) = (first(input, context.clone()), Arc::clone(&second), input.to_owned());
        Box::pin(async move {
            let answer = asked.await?;
            if answer == T::default() { second(&input, context).await } else { Ok(answer) }
        })
    })
}

pub(super) fn join_on_output(first: Option<OutputHook>, second: OutputHook) -> OutputHook {
    let Some(first) = first else { return second };
    Arc::new(move |input, output, context| {
        let (asked, second) = (first(input, output, context.clone()), Arc::clone(&second));
        let (input, output) = (input.to_owned(), output.clone());
        Box::pin(async move {
            asked.await?;
            second(&input, &output, context).await
        })
    })
}

/// Makes every output name its secret places from the start, whichever way it then goes.
pub(super) fn mark_secrets(hooks: &mut Hooks, schemas: &Arc<Schemas>) {
    hooks.run = marking(Arc::clone(&hooks.run), schemas, Schemas::mark_secrets);
    hooks.reconcile = hooks.reconcile.take().map(|reconcile| {
        marking(reconcile, schemas, |schemas, found| {
            if let Reconciled::Committed(output) = found {
                schemas.mark_secrets(output);
            }
        })
    });
}

fn marking<T: 'static>(hook: InputHook<T>, schemas: &Arc<Schemas>, mark: fn(&Schemas, &mut T)) -> InputHook<T> {
    let schemas = Arc::clone(schemas);
    Arc::new(move |input, context| {
        let (answer, schemas) = (hook(input, context), Arc::clone(&schemas));
        Box::pin(async move {
            let mut answer = answer.await?;
            mark(&schemas, &mut answer);
            Ok(answer)
        })
    })
}
