//! Compiles the documentation that needs Temporal's SDK, which only this package builds.
#![cfg(doctest)]
#![doc = include_str!("../../../docs/deployment.md")]
#![doc = include_str!("../../../tools/src/temporal/overview.md")]
