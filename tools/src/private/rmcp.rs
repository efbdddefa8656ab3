//! The attribute knows rmcp's types by their names, and only this crate knows whether it can follow them.

#[cfg(feature = "mcp")]
#[doc(hidden)]
#[macro_export]
macro_rules! __rmcp_parameters {
    ($arguments:expr) => {
        $crate::__private::Parameters($arguments)
    };
}

#[cfg(not(feature = "mcp"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __rmcp_parameters {
    ($arguments:expr) => {
        $crate::__private::refused()
    };
}

/// Takes the error to give without the feature.
#[cfg(feature = "mcp")]
#[doc(hidden)]
#[macro_export]
macro_rules! __rmcp_type {
    ($($error:tt)*) => {};
}

#[cfg(not(feature = "mcp"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __rmcp_type {
    ($($error:tt)*) => { $($error)* };
}
