/// Bounds on what a model or a server may send, and on what a model is shown.
///
/// Input past a limit is refused with a message that names the field.
///
/// ```
/// let mut limits = toolwright::Limits::default();
/// limits.argument_bytes = 64 * 1024;
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The size of one call's arguments. 8 MiB by default.
    pub argument_bytes: usize,
    /// How deeply arrays and objects may nest in arguments. 100 by default.
    pub nesting: usize,
    /// The number of calls in one turn. 1,024 by default.
    pub calls_per_turn: usize,
    /// The size of a model's response, whole or streamed. 64 MiB by default.
    pub response_bytes: usize,
    /// How many keys and values of a response are kept, to be sent back to the model. 500,000 by default.
    pub response_values: usize,
    /// The characters of a result that the model sees; longer text is cut in the middle, and the
    /// record keeps it whole. 50,000 by default.
    pub output_chars: usize,
    /// How many calls of one turn, or of one body, run at the same time. 64 by default.
    pub overlapping_calls: usize,
    /// How many calls, steps, waits and sleeps one body may ask for. 10,000 by default, and at most 65,535.
    pub inner_calls: usize,
    /// How deeply calls may nest in calls. 8 by default, which is also the most.
    pub call_depth: usize,
}

impl Limits {
    pub(crate) fn check_arguments(&self, text: &str) -> Result<(), String> {
        let (bytes, limit) = (text.len(), self.argument_bytes);
        if bytes <= limit {
            return Ok(());
        }
        Err(format!("the arguments take {bytes} bytes, and the limit `argument_bytes` is {limit}"))
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            argument_bytes: 8 << 20,
            nesting: 100,
            calls_per_turn: 1024,
            response_bytes: 64 << 20,
            response_values: 500_000,
            output_chars: 50_000,
            overlapping_calls: 64,
            inner_calls: 10_000,
            call_depth: 8,
        }
    }
}
