//! The settings of an agent or an operation, which are the same for every type of model.

use std::sync::Arc;

use super::answer_type::AnswerType;
use super::prepare::Hook;
use super::{Budget, Conversations, WhileWaiting};
use crate::ProviderTool;

#[derive(Clone)]
pub(super) struct Setup {
    pub system: Option<Arc<str>>,
    pub strict: bool,
    pub defers_tools: bool,
    pub provider_tools: Vec<ProviderTool>,
    pub mirror: Option<Conversations>,
    pub budget: Budget,
    pub hooks: Vec<Hook>,
    /// The most tokens in a request.
    pub window: Option<u64>,
    pub answer_type: Option<AnswerType>,
    pub while_waiting: WhileWaiting,
    pub max_iterations: u32,
    pub max_repeats: u32,
    pub rolls_back: bool,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            system: None,
            strict: false,
            defers_tools: true,
            provider_tools: Vec::new(),
            mirror: None,
            budget: Budget::default(),
            hooks: Vec::new(),
            window: None,
            answer_type: None,
            while_waiting: WhileWaiting::default(),
            max_iterations: 25,
            max_repeats: 3,
            rolls_back: false,
        }
    }
}
