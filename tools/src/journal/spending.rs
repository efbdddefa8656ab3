//! What a run's models have used, and what they may.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Slot;
use crate::wire::Usage;

/// How much an agent and its sub-agents may use in one run, over all restarts.
///
/// No request begins once it is spent, so those that are under way can still pass it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[must_use]
pub struct Budget {
    tokens: Option<u64>,
    requests: Option<u64>,
}

impl Budget {
    /// This many tokens, input and output together. A response that reports no usage is estimated from its size.
    pub fn tokens(tokens: u64) -> Self {
        Self { tokens: Some(tokens), requests: None }
    }

    /// This many responses of a model.
    pub fn requests(requests: u64) -> Self {
        Self::default().and_requests(requests)
    }

    /// The same, and at most this many responses.
    pub fn and_requests(self, requests: u64) -> Self {
        Self { requests: Some(requests), ..self }
    }
}

/// One response of a model, whether its turn was kept or not.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Spent {
    /// The call of the sub-agent that asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub within: Option<Slot>,
    pub model: Option<String>,
    pub usage: Usage,
    /// What a budget is charged: the usage or, where none was reported, an estimate.
    pub tokens: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Spending {
    /// The run's under `None`, and each sub-agent's under its call. Each includes those inside it.
    accounts: BTreeMap<Option<Slot>, Account>,
    pub by_model: BTreeMap<String, Usage>,
    pub total: Usage,
}

#[derive(Clone, Default)]
struct Account {
    tokens: u64,
    requests: u64,
    budget: Budget,
}

impl Spending {
    pub(super) fn add(&mut self, Spent { within, model, usage, tokens }: Spent) {
        for holder in holders(within) {
            let account = self.accounts.entry(holder).or_default();
            (account.tokens, account.requests) = (account.tokens.saturating_add(tokens), account.requests + 1);
        }
        let of_model = self.by_model.entry(model.unwrap_or_default()).or_default();
        (*of_model, self.total) = (*of_model + usage, self.total + usage);
    }

    pub(super) fn allow(&mut self, within: Option<Slot>, budget: Budget) {
        self.accounts.entry(within).or_default().budget = budget;
    }

    pub fn budget(&self, within: Option<Slot>) -> Budget {
        self.accounts.get(&within).map(|account| account.budget).unwrap_or_default()
    }

    /// Why the agent here may ask no more, if its own budget or one around it is spent.
    pub fn exhausted(&self, within: Option<Slot>) -> Option<String> {
        let mut accounts = holders(within).filter_map(|holder| self.accounts.get(&holder));
        accounts.find_map(|Account { tokens, requests, budget }| {
            let limits = [(budget.tokens, tokens, "tokens"), (budget.requests, requests, "requests")];
            limits.into_iter().find_map(|(limit, used, unit)| {
                let limit = limit.filter(|limit| used >= limit)?;
                Some(format!("the budget of {limit} {unit} is spent: {used} were used"))
            })
        })
    }
}

fn holders(within: Option<Slot>) -> impl Iterator<Item = Option<Slot>> {
    std::iter::successors(Some(within), |holder| holder.map(Slot::parent))
}
