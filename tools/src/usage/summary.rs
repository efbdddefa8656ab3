//! The sequence, patterns and score of a log.

use serde::Serialize;

use super::{Activity, Scoring, UsageLog};

/// A way of working that a log shows. Counts are of steps: repeats in a row are one step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Pattern {
    /// Three or more reads.
    MultipleReads,
    /// A search and an edit, in either order.
    SearchThenEdit,
    /// An edit and a reapply, in either order.
    IterativeRefinement,
    /// Four or more reads and searches, and no edit.
    Exploration,
    /// A command was run.
    CodeExecution,
}

/// What a log shows. It serialises as `{"tool_usage", "tool_sequence", "patterns", "confidence"}`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Summary {
    tool_usage: UsageLog,
    tool_sequence: String,
    patterns: Vec<Pattern>,
    confidence: f64,
}

impl UsageLog {
    /// Finds the log's sequence and patterns, and scores it.
    pub fn summarize(&self, scoring: &Scoring) -> Summary {
        let mut steps: Vec<_> = self.names().collect();
        steps.dedup();
        let count = |activity| steps.iter().filter(|name| scoring.meanings.get(**name) == Some(&activity)).count();
        let (reads, searches) = (count(Activity::Read), count(Activity::Search));
        let [edited, reapplied, executed] =
            [Activity::Edit, Activity::Reapply, Activity::Execute].map(|activity| count(activity) > 0);

        let patterns = [
            (reads >= 3, Pattern::MultipleReads),
            (searches > 0 && edited, Pattern::SearchThenEdit),
            (edited && reapplied, Pattern::IterativeRefinement),
            (reads + searches >= 4 && !edited, Pattern::Exploration),
            (executed, Pattern::CodeExecution),
        ];
        // The order of addition is part of the format: it fixes the last digit.
        let weights = [
            (steps.len() >= 4, 0.10),
            (edited, 0.15),
            (reads >= 3, 0.05),
            (executed, 0.05),
            (reapplied, 0.05),
            (scoring.file_changes >= 1, 0.10),
            (scoring.file_changes >= 2, 0.05),
            (scoring.response_length < 100, -0.15),
        ];
        Summary {
            tool_usage: self.clone(),
            tool_sequence: steps.join("→"),
            patterns: those_that_hold(patterns).collect(),
            confidence: those_that_hold(weights).fold(0.5_f64, |score, weight| score + weight).clamp(0.0, 1.0),
        }
    }
}

fn those_that_hold<T>(rules: impl IntoIterator<Item = (bool, T)>) -> impl Iterator<Item = T> {
    rules.into_iter().filter_map(|(holds, value)| holds.then_some(value))
}

impl Summary {
    /// The names joined by `→`, with repeats in a row written once.
    pub fn sequence(&self) -> &str {
        &self.tool_sequence
    }

    /// The patterns found, in the order of [`Pattern`]'s variants.
    pub fn patterns(&self) -> &[Pattern] {
        &self.patterns
    }

    /// A heuristic from 0.35 to 1 for how substantial the work was. It is not a probability, and
    /// says nothing of whether the work was right.
    pub fn confidence(&self) -> f64 {
        self.confidence
    }
}
