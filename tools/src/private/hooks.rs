//! The shapes a hook may have, as traits, so that a wrong one is a single error saying what to write.

use crate::{Context, Reconciled, ToolError};
use std::borrow::Borrow;

/// The hook is a free function.
pub struct Function;
/// The hook takes the value that a block's tools share.
pub struct Method;

/// `S` is the shared value, `()` outside a block. `Shape` keeps the two impls apart.
macro_rules! hook_before_output {
    ($hook:ident [$($output:ident)?] -> $returns:ty, [$($error:ident)?], $message:literal, $label:literal) => {
        #[diagnostic::on_unimplemented(message = $message, label = $label, note = "in an `impl` block a hook may take `&self` first")]
        pub trait $hook<'a, S, A, $($output,)? Shape> {
            type Future;
            fn call(self, this: &'a S, arguments: &'a A, context: &'a Context) -> Self::Future;
        }

        #[diagnostic::do_not_recommend]
        impl<'a, S, A: 'a, $($output,)? $($error: Into<ToolError>,)? F, R> $hook<'a, S, A, $($output,)? Function> for F
        where
            F: FnOnce(&'a A, &'a Context) -> R,
            R: Future<Output = $returns>,
        {
            type Future = R;
            fn call(self, _: &'a S, arguments: &'a A, context: &'a Context) -> R {
                self(arguments, context)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<'a, S: 'a, A: 'a, $($output,)? $($error: Into<ToolError>,)? F, R> $hook<'a, S, A, $($output,)? Method> for F
        where
            F: FnOnce(&'a S, &'a A, &'a Context) -> R,
            R: Future<Output = $returns>,
        {
            type Future = R;
            fn call(self, this: &'a S, arguments: &'a A, context: &'a Context) -> R {
                self(this, arguments, context)
            }
        }
    };
}

/// The output may be taken in any form it borrows as, such as `&str` for a `String`.
macro_rules! hook_after_output {
    ($hook:ident, $message:literal) => {
        #[diagnostic::on_unimplemented(
                    message = $message,
                    label = "write `async fn(&{A}, &{O}, &Context) -> Result<(), ToolError>`",
                    note = "in an `impl` block a hook may take `&self` first"
                )]
        pub trait $hook<'a, S, A, O, Shape> {
            type Future;
            fn call(self, this: &'a S, arguments: &'a A, output: &'a O, context: &'a Context) -> Self::Future;
        }

        #[diagnostic::do_not_recommend]
        impl<'a, S, A: 'a, O: Borrow<B>, B: ?Sized + 'a, E: Into<ToolError>, F, R> $hook<'a, S, A, O, (Function, &'a B)>
            for F
        where
            F: FnOnce(&'a A, &'a B, &'a Context) -> R,
            R: Future<Output = Result<(), E>>,
        {
            type Future = R;
            fn call(self, _: &'a S, arguments: &'a A, output: &'a O, context: &'a Context) -> R {
                self(arguments, output.borrow(), context)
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
            fn call(self, this: &'a S, arguments: &'a A, output: &'a O, context: &'a Context) -> R {
                self(this, arguments, output.borrow(), context)
            }
        }
    };
}

hook_before_output!(Validate [] -> Result<(), E>, [E], "this function does not fit `validate`", "write `async fn(&{A}, &Context) -> Result<(), ToolError>`");
hook_before_output!(Approval [] -> bool, [], "this function does not fit `approval`", "write `async fn(&{A}, &Context) -> bool`");
hook_before_output!(Reconcile [O] -> Result<Reconciled<O>, E>, [E], "this function does not fit `reconcile`", "write `async fn(&{A}, &Context) -> Result<Reconciled<{O}>, ToolError>`");
hook_after_output!(Verify, "this function does not fit `verify`");
hook_after_output!(Compensate, "this function does not fit `compensate`");
