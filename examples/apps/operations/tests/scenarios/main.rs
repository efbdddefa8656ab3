//! The examples on real services. Only the model is not: it replays what a real one replied.

mod command;
mod crashes;
mod effects;
mod guards;
mod model;
mod outages;
mod plain;
mod refusals;
mod relay;
mod world;
