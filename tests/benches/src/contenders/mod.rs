//! Each contender goes from argument text to result text, as its users would set it up.

mod floor;
mod ours;
mod rig;
mod rmcp;

pub use self::floor::Floor;
pub use self::ours::Ours;
pub use self::rig::Rig;
pub use self::rmcp::Rmcp;

pub trait Contender {
    const NAME: &str;

    /// Lends the result text to `read`, so that nobody pays for a copy.
    async fn call<T>(&self, tool: &'static str, arguments: &str, read: impl FnOnce(&str) -> T) -> anyhow::Result<T>;
}
