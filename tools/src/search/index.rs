//! Ranking by words: BM25 over each tool's name, description and parameters.

use std::collections::{BTreeSet, VecDeque};
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

use bm25::{EmbedderBuilder, TokenEmbedder, TokenEmbedding, Tokenizer};
use foldhash::HashMap;
use serde_json::Value;

use super::words;
use crate::sync::lock;
use crate::{Tool, ToolSet};

/// A term in a name counts as this many elsewhere.
const NAME_WEIGHT: usize = 2;

/// Finds tools by words. It is the default ranking, and can be one half of your own.
///
/// ```
/// use toolwright::search::Index;
/// use toolwright::{ToolSet, tool};
///
/// /// Give a customer's money back.
/// #[tool]
/// async fn refund_order(order: u64) {}
///
/// let index = Index::new(&ToolSet::from([refund_order_tool()]));
/// assert_eq!(index.search("refunding my orders", 5)[0].name(), "refund_order");
/// ```
pub struct Index {
    tools: ToolSet,
    /// For each term, the positions of the tools that have it, with its weight there.
    postings: HashMap<String, Vec<(usize, f32)>>,
}

/// Hands the crate finished terms, and keeps them whole: its own hashes would let two collide.
#[derive(Default)]
struct Terms;

impl Tokenizer for Terms {
    fn tokenize(&self, text: &str) -> Vec<String> {
        text.split_ascii_whitespace().map(str::to_owned).collect()
    }
}

impl TokenEmbedder for Terms {
    type EmbeddingSpace = String;

    fn embed(term: &str) -> String {
        term.to_owned()
    }
}

impl Index {
    /// Reads the tools' names, titles, descriptions, tags and parameters.
    pub fn new(tools: &ToolSet) -> Self {
        let documents: Vec<_> = tools.iter().map(terms).collect();
        let average = documents.iter().map(Vec::len).sum::<usize>() as f32 / tools.len().max(1) as f32;
        let embedder = EmbedderBuilder::<Terms, Terms>::with_avgdl(average).build();
        // The crate's own scorer reads each matching tool again for each term of a query.
        let mut postings = HashMap::<_, Vec<_>>::default();
        for (position, terms) in documents.iter().enumerate() {
            for TokenEmbedding { index: term, value } in embedder.embed(&terms.join(" ")).0 {
                postings.entry(term).or_default().push((position, value));
            }
        }
        postings.values_mut().for_each(|tools| tools.dedup_by_key(|(position, _)| *position));
        Self { tools: tools.clone(), postings }
    }

    /// Up to `limit` tools that share a word with the query, the best first. A tool's exact name finds it first.
    pub fn search(&self, query: &str, limit: usize) -> Vec<&Tool> {
        let mut scores = vec![0.0; self.tools.len()];
        for having in BTreeSet::from_iter(words::of_phrase(query)).iter().filter_map(|term| self.postings.get(term)) {
            let rarity = (((scores.len() - having.len()) as f32 + 0.5) / (having.len() as f32 + 0.5)).ln_1p();
            having.iter().for_each(|(position, weight)| scores[*position] += rarity * weight);
        }
        if let Some(named) = self.tools.resolve_exactly(query.trim()) {
            scores[named.position] = f32::INFINITY;
        }
        let mut matches: Vec<_> = scores.into_iter().zip(&self.tools).filter(|(score, _)| *score > 0.0).collect();
        matches.sort_by(|a, b| b.0.total_cmp(&a.0));
        matches.into_iter().take(limit).map(|(_, tool)| tool).collect()
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").field("tools", &self.tools.len()).finish_non_exhaustive()
    }
}

fn terms(tool: &Tool) -> Vec<String> {
    let mut texts: Vec<&str> = tool.title().into_iter().chain([tool.description()]).collect();
    texts.extend(tool.tags().iter().map(String::as_str));
    let mut pending = vec![tool.input_schema()];
    while let Some(schema) = pending.pop() {
        pending.extend(schema.as_array().into_iter().flatten());
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("properties", Value::Object(properties)) => {
                    texts.extend(properties.keys().map(String::as_str));
                    pending.extend(properties.values());
                }
                ("description" | "const", Value::String(text)) => texts.push(text),
                ("enum", Value::Array(choices)) => texts.extend(choices.iter().filter_map(Value::as_str)),
                _ => pending.push(value),
            }
        }
    }
    let name = std::iter::repeat_n(words::of_phrase(tool.name()), NAME_WEIGHT).flatten();
    name.chain(texts.into_iter().flat_map(words::of_prose)).collect()
}

/// The indexes of the last few sets that were searched. Each set has its own, so that a tool which a run may not
/// use has no bearing on its results.
#[derive(Default)]
pub(super) struct Recent(Mutex<VecDeque<(ToolSet, BuiltOnce)>>);

type BuiltOnce = Arc<OnceLock<Arc<Index>>>;

impl Recent {
    const KEPT: usize = 8;

    pub fn of(&self, tools: &ToolSet) -> Arc<Index> {
        let is_same = |(a, b): (&Tool, &Tool)| a.identity() == b.identity() && a.name() == b.name();
        let index = {
            let mut recent = lock(&self.0);
            let known = recent.iter().position(|(it, _)| it.len() == tools.len() && it.iter().zip(tools).all(is_same));
            let entry = known.and_then(|at| recent.remove(at)).unwrap_or_else(|| (tools.clone(), Arc::default()));
            recent.truncate(Self::KEPT - 1);
            recent.push_front(entry.clone());
            entry.1
        };
        Arc::clone(index.get_or_init(|| Arc::new(Index::new(tools))))
    }
}
