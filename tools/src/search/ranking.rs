//! The function that puts tools in order for a query.

use std::sync::Arc;

use crate::sync::BoxFuture;
use crate::{Context, Tool, ToolError, ToolSet};

/// What a model is looking for, and where it may look.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Query {
    /// The model's words.
    pub text: String,
    /// The on-demand tools that the run's policy and sandbox allow.
    pub tools: ToolSet,
    /// How many are wanted.
    pub limit: usize,
}

type Rank = dyn Fn(Query, Context) -> BoxFuture<'static, Result<Vec<String>, ToolError>> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Ranking(Arc<Rank>);

impl Ranking {
    pub fn new<F>(rank: impl Fn(Query, Context) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Vec<String>, ToolError>> + Send + 'static,
    {
        Self(Arc::new(move |query, context| Box::pin(rank(query, context))))
    }

    #[cfg(not(feature = "search"))]
    pub fn by_words() -> Option<Self> {
        None
    }

    #[cfg(feature = "search")]
    pub fn by_words() -> Option<Self> {
        let indexes = Arc::new(super::index::Recent::default());
        Some(Self::new(move |Query { text, tools, limit }, _| {
            let indexes = Arc::clone(&indexes);
            let names = move || indexes.of(&tools).search(&text, limit).iter().map(|it| it.name().to_owned()).collect();
            async { tokio::task::spawn_blocking(names).await.map_err(ToolError::permanent) }
        }))
    }

    /// Whatever the function says, these are at most `limit` different tools of the query's.
    pub async fn best(
        &self,
        text: String,
        tools: ToolSet,
        limit: usize,
        context: Context,
    ) -> Result<Vec<Tool>, ToolError> {
        let names = self.0(Query { text, tools: tools.clone(), limit }, context).await?;
        let mut seen = foldhash::HashSet::default();
        let known = names.iter().filter_map(|name| tools.get(name));
        Ok(known.filter(|tool| seen.insert(tool.name())).take(limit).cloned().collect())
    }
}
