//! Choices made by the traits a type has, which its spelling cannot tell.
//!
//! Each pair of traits shares a method. Method lookup tries the impl for `Probe` before the one
//! for `&Probe`, so `(&Probe(&value)).method()` takes the first if its bounds hold.

use crate::error::{Classify, Stated};
use crate::{ToolError, ToolOutput};
use serde::Serialize;
use serde_json::Value;
use std::fmt::{self, Debug};
use std::marker::PhantomData;

pub struct Probe<'a, T>(pub &'a T);

/// The traits, for a glob import that brings no name into the user's scope.
pub mod probes {
    pub use super::super::read_back::{ByDebug as _, ByEquality as _, ByNothing as _};
    pub use super::{
        HasDebug as _, HasJson as _, HasSchema as _, IsForeign as _, IsOwn as _, IsResult as _, IsValue as _,
        NoDebug as _, NoJson as _, NoSchema as _, StatesKind as _, StatesNothing as _,
    };
}

pub trait HasDebug<'a> {
    fn __debug(&self) -> &'a dyn Debug;
}

impl<'a, T: Debug> HasDebug<'a> for Probe<'a, T> {
    fn __debug(&self) -> &'a dyn Debug {
        self.0
    }
}

pub trait NoDebug {
    fn __debug(&self) -> &'static dyn Debug {
        &(..)
    }
}

impl<T> NoDebug for &Probe<'_, T> {}

pub trait HasJson {
    fn __json(&self) -> Option<Value>;
}

impl<T: Serialize> HasJson for Probe<'_, T> {
    fn __json(&self) -> Option<Value> {
        super::property::json(self.0)
    }
}

pub trait NoJson {
    fn __json(&self) -> Option<Value> {
        None
    }
}

impl<T> NoJson for &Probe<'_, T> {}

pub trait IsResult {
    fn __shape(&self) -> Fallible {
        Fallible
    }
}

impl<T, E> IsResult for Probe<'_, Result<T, E>> {}

pub trait IsValue {
    fn __shape(&self) -> Infallible {
        Infallible
    }
}

impl<T> IsValue for &Probe<'_, T> {}

/// Another library's type for a tool's result, which means more than its JSON.
pub trait Foreign {
    type Output;
    fn convert(self) -> Result<Self::Output, ToolError>;
}

pub trait IsForeign {
    fn __origin(&self) -> Converted {
        Converted
    }
}

impl<T: Foreign> IsForeign for Probe<'_, Result<T, ToolError>> {}

pub trait IsOwn {
    fn __origin(&self) -> Fallible {
        Fallible
    }
}

impl<T> IsOwn for &Probe<'_, T> {}

/// Stands for a type of which there is no value yet.
pub struct OfType<T>(pub(super) PhantomData<T>);

pub trait HasSchema {
    fn __schema(&self) -> Option<Value>;
}

impl<T: ToolOutput> HasSchema for OfType<T> {
    fn __schema(&self) -> Option<Value> {
        T::schema()
    }
}

pub trait NoSchema {
    fn __schema(&self) -> Option<Value> {
        None
    }
}

impl<T> NoSchema for &OfType<T> {}

pub trait StatesKind {
    fn __stated(&self) -> Option<Stated>;
}

impl<T, E: Classify> StatesKind for Probe<'_, Result<T, E>> {
    fn __stated(&self) -> Option<Stated> {
        self.0.as_ref().err().map(Stated::by)
    }
}

pub trait StatesNothing {
    fn __stated(&self) -> Option<Stated> {
        None
    }
}

impl<T> StatesNothing for &Probe<'_, T> {}

pub struct Fallible;

impl Fallible {
    pub fn result<T, E>(self, returned: Result<T, E>) -> Result<T, E> {
        returned
    }
}

pub struct Converted;

impl Converted {
    pub fn result<T: Foreign>(self, returned: Result<T, ToolError>) -> Result<T::Output, ToolError> {
        returned?.convert()
    }
}

pub struct Infallible;

impl Infallible {
    pub fn result<T>(self, returned: T) -> Result<T, std::convert::Infallible> {
        Ok(returned)
    }
}

/// What `Debug` shows for a secret.
pub struct Masked;

impl Debug for Masked {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("[secret]")
    }
}

pub fn debug(formatter: &mut fmt::Formatter<'_>, name: &str, fields: &[(&str, &dyn Debug)]) -> fmt::Result {
    let mut output = formatter.debug_struct(name);
    for (name, value) in fields {
        output.field(name, value);
    }
    output.finish()
}
