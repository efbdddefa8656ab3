use wildmatch::WildMatch;

/// Where a tool runs, if that is another process. It knows of mistakes and gaps that no single tool shows.
pub(crate) trait Origin: Send + Sync {
    /// Why no runtime may be built with its tools.
    fn faults(&self) -> Vec<String>;

    /// Whether a tool is missing for now, as when a server is down, that may have a name which fits.
    fn may_bring(&self, _name: Option<&WildMatch>) -> bool {
        false
    }
}
