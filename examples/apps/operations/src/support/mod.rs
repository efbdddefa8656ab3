//! What the examples share. Copy these along with the example that uses them.

mod api;
mod artifact;
mod terms;

pub use api::Api;
pub use artifact::{Artifact, workspace};
pub use terms::{Terms, agreed};
