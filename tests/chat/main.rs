//! The chat service, called as a tower service. `.ci/chat` has the protocols' own clients.

mod ag_ui;
mod following;
mod refusals;
mod support;
mod waits;
