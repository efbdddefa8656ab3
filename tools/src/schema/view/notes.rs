//! What a rewriting has found that it cannot say, and where.

use super::target::Target;
use crate::schema::Problem;

const MOST_NOTES: usize = 200;

pub(super) struct Notes {
    pub target: Target,
    /// The place being rewritten.
    pub pointer: String,
    pub listed: Vec<Problem>,
    pub obstacle: Option<Problem>,
}

impl Notes {
    pub fn new(target: Target) -> Self {
        Self { target, pointer: String::new(), listed: Vec::new(), obstacle: None }
    }

    pub fn note(&mut self, step: &str, message: &str) {
        if self.listed.len() < MOST_NOTES {
            self.listed.push(Problem::new(format!("{}{step}", self.pointer), message));
        }
    }

    /// Rules out a strict target.
    pub fn obstruct(&mut self, step: &str, message: &str) {
        if self.target.is_strict() && self.obstacle.is_none() {
            self.obstacle = Some(Problem::new(format!("{}{step}", self.pointer), message));
        }
    }
}
