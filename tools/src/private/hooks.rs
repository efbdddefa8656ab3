//! The shapes a hook may have, as traits, so that a wrong one is a single error saying what to write.

use crate::{Context, Effect, Reconciled, ToolBuilder, ToolError};
use serde::de::DeserializeOwned;
use std::borrow::Borrow;
use std::time::Duration;

/// The hook is a free function.
pub struct Function;
/// The hook takes the value that a block's tools share.
pub struct Method;

/// `S` is the shared value, `()` outside a block. `Shape` keeps the two impls apart.
/// The hook comes last so that rustc knows the other types when it words the error.
macro_rules! hook_before_output {
    ($hook:ident [$($output:ident)?] -> $returns:ty, [$($error:ident)?], $message:literal, $label:literal) => {
        #[diagnostic::on_unimplemented(message = $message, label = $label, note = "in an `impl` block a hook may take `&self` first")]
        pub trait $hook<'a, S, A, $($output,)? Shape> {
            type Future;
            fn call(this: &'a S, arguments: &'a A, context: &'a Context, hook: Self) -> Self::Future;
        }

        #[diagnostic::do_not_recommend]
        impl<'a, S, A: 'a, $($output,)? $($error: Into<ToolError>,)? F, R> $hook<'a, S, A, $($output,)? Function> for F
        where
            F: FnOnce(&'a A, &'a Context) -> R,
            R: Future<Output = $returns>,
        {
            type Future = R;
            fn call(_: &'a S, arguments: &'a A, context: &'a Context, hook: Self) -> R {
                hook(arguments, context)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<'a, S: 'a, A: 'a, $($output,)? $($error: Into<ToolError>,)? F, R> $hook<'a, S, A, $($output,)? Method> for F
        where
            F: FnOnce(&'a S, &'a A, &'a Context) -> R,
            R: Future<Output = $returns>,
        {
            type Future = R;
            fn call(this: &'a S, arguments: &'a A, context: &'a Context, hook: Self) -> R {
                hook(this, arguments, context)
            }
        }
    };
}

/// The output may be taken in any form it borrows as, such as `&str` for a `String`.
#[rustfmt::skip] // It indents the attribute further on each run.
macro_rules! hook_after_output {
    ($hook:ident, $message:literal) => {
        #[diagnostic::on_unimplemented(
            message = $message,
            label = "write `async fn(&{A}, &{O}, &Context) -> Result<(), ToolError>`",
            note = "in an `impl` block a hook may take `&self` first"
        )]
        pub trait $hook<'a, S, A, O, Shape> {
            type Future;
            fn call(this: &'a S, arguments: &'a A, output: &'a O, context: &'a Context, hook: Self) -> Self::Future;
        }

        #[diagnostic::do_not_recommend]
        impl<'a, S, A: 'a, O: Borrow<B>, B: ?Sized + 'a, E: Into<ToolError>, F, R> $hook<'a, S, A, O, (Function, &'a B)>
            for F
        where
            F: FnOnce(&'a A, &'a B, &'a Context) -> R,
            R: Future<Output = Result<(), E>>,
        {
            type Future = R;
            fn call(_: &'a S, arguments: &'a A, output: &'a O, context: &'a Context, hook: Self) -> R {
                hook(arguments, output.borrow(), context)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<'a, S: 'a, A: 'a, O: Borrow<B>, B: ?Sized + 'a, E: Into<ToolError>, F, R>
            $hook<'a, S, A, O, (Method, &'a B)> for F
        where
            F: FnOnce(&'a S, &'a A, &'a B, &'a Context) -> R,
            R: Future<Output = Result<(), E>>,
        {
            type Future = R;
            fn call(this: &'a S, arguments: &'a A, output: &'a O, context: &'a Context, hook: Self) -> R {
                hook(this, arguments, output.borrow(), context)
            }
        }
    };
}

/// A plain function of the arguments, whose answer `R` becomes a `$setting`.
#[rustfmt::skip]
macro_rules! setting_for {
    ($hook:ident, [$($bounds:tt)*], $setting:ty, $convert:expr, $message:literal, $label:literal) => {
        #[diagnostic::on_unimplemented(message = $message, label = $label, note = "in an `impl` block a hook may take `&self` first")]
        pub trait $hook<'a, S, A, Shape> {
            fn call(this: &'a S, arguments: &'a A, hook: Self) -> $setting;
        }

        #[diagnostic::do_not_recommend]
        impl<'a, S, A: 'a, F: FnOnce(&'a A) -> R, R: $($bounds)*> $hook<'a, S, A, Function> for F {
            fn call(_: &'a S, arguments: &'a A, hook: Self) -> $setting {
                $convert(hook(arguments))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<'a, S: 'a, A: 'a, F: FnOnce(&'a S, &'a A) -> R, R: $($bounds)*> $hook<'a, S, A, Method> for F {
            fn call(this: &'a S, arguments: &'a A, hook: Self) -> $setting {
                $convert(hook(this, arguments))
            }
        }
    };
}

fn listed(effects: impl IntoIterator<Item: Borrow<Effect>>) -> Vec<Effect> {
    effects.into_iter().map(|effect| *effect.borrow()).collect()
}

setting_for!(
    EffectsFor,
    [IntoIterator<Item: Borrow<Effect>>],
    Vec<Effect>,
    listed,
    "this function does not fit `effects_for`",
    "write `fn(&{A}) -> Vec<Effect>`, without `async`"
);
setting_for!(
    TimeoutFor,
    [Into<Option<Duration>>],
    Option<Duration>,
    Into::into,
    "this function does not fit `timeout_for`",
    "write `fn(&{A}) -> Option<Duration>`, without `async`"
);
hook_before_output!(Validate [] -> Result<(), E>, [E], "this function does not fit `validate`", "write `async fn(&{A}, &Context) -> Result<(), ToolError>`");
hook_before_output!(Approval [] -> bool, [], "this function does not fit `approval`", "write `async fn(&{A}, &Context) -> bool`");
hook_before_output!(Reconcile [O] -> Result<Reconciled<O>, E>, [E], "this function does not fit `reconcile`", "write `async fn(&{A}, &Context) -> Result<Reconciled<O>, ToolError>` for a tool that returns `O`");
hook_after_output!(Verify, "this function does not fit `verify`");
hook_after_output!(Compensate, "this function does not fit `compensate`");

#[diagnostic::on_unimplemented(
    message = "this hook cannot be given a `{Self}`",
    label = "needs the output to be `Deserialize`",
    note = "a hook gets the output decoded from its record, so that it works after a restart: add `#[derive(serde::Deserialize)]`"
)]
pub trait Recorded: DeserializeOwned {}

#[diagnostic::do_not_recommend]
impl<O: DeserializeOwned> Recorded for O {}

/// The builder's methods of the same names, with the bound that explains itself.
macro_rules! with_recorded_output {
    ($($method:ident)*) => {$(
        pub fn $method<A: DeserializeOwned, O: Recorded, F>(
            builder: ToolBuilder<A, O>,
            hook: impl Fn(A, O, Context) -> F + Send + Sync + 'static,
        ) -> ToolBuilder<A, O>
        where
            F: Future<Output = Result<(), ToolError>> + Send + 'static,
        {
            builder.$method(hook)
        }
    )*};
}
with_recorded_output!(verify compensate);
