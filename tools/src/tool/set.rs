use std::fmt;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Defaults, Origin, Tool, names};

/// Tools in a fixed order, found by name. Clones are cheap.
///
/// ```
/// # use toolwright::{Tool, ToolSet};
/// # let named = |name| Tool::builder(name, "", |_: serde_json::Map<_, _>, _| async { Ok(()) }).build();
/// # let (find, delete) = (named("find"), named("delete"));
/// let crm = ToolSet::from([find, delete]).filter(|tool| tool.name() != "delete").prefixed("crm_");
/// assert!(crm.get("crm_find").is_some());
/// ```
#[derive(Clone, Default)]
pub struct ToolSet(Arc<Indexed>);

#[derive(Default)]
struct Indexed {
    tools: Vec<Tool>,
    wire_names: Vec<String>,
    /// Both the tools' own names and their wire names.
    positions: HashMap<String, usize>,
}

/// The tool that a model's spelling means.
pub(crate) struct Resolved<'a> {
    pub tool: &'a Tool,
    pub position: usize,
    pub repaired: bool,
}

impl ToolSet {
    /// A set with no tools.
    pub fn new() -> Self {
        Self::default()
    }

    fn indexed(tools: Vec<Tool>, wire_names: Vec<String>) -> Self {
        let all_names = wire_names.iter().cloned().zip(0..).chain(tools.iter().map(|t| t.name().to_owned()).zip(0..));
        let positions = all_names.collect();
        Self(Arc::new(Indexed { tools, wire_names, positions }))
    }

    /// This set followed by `more`.
    #[must_use]
    pub fn with(&self, more: impl IntoIterator<Item = Tool>) -> Self {
        self.iter().cloned().chain(more).collect()
    }

    /// The tools for which `keep` says `true`.
    #[must_use]
    pub fn filter(&self, mut keep: impl FnMut(&Tool) -> bool) -> Self {
        // Wire names are kept, so that an export of the part can be called through the whole.
        let kept = self.iter().zip(&self.0.wire_names).filter(|(tool, _)| keep(tool));
        let (tools, wire_names) = kept.map(|(tool, name)| (tool.clone(), name.clone())).unzip();
        Self::indexed(tools, wire_names)
    }

    /// The same tools, with `prefix` put before each name.
    #[must_use]
    pub fn prefixed(&self, prefix: &str) -> Self {
        self.iter().map(|tool| tool.renamed(format!("{prefix}{}", tool.name()))).collect()
    }

    /// The same set if the defaults change none of its tools.
    pub(crate) fn under(self, defaults: &Defaults) -> Self {
        if *defaults == Defaults::default() || self.iter().all(|tool| defaults.change(tool).is_none()) {
            return self;
        }
        let tools = self.iter().map(|tool| defaults.change(tool).unwrap_or_else(|| tool.clone()));
        Self::indexed(tools.collect(), self.0.wire_names.clone())
    }

    /// These tools and, at any depth, those that they use. Of several with one name, the first. These are
    /// what a policy governs, so the search tool is not among them.
    pub(crate) fn with_used(&self) -> Self {
        if self.iter().all(|tool| tool.uses().is_empty() && !tool.searches()) {
            return self.clone();
        }
        let mut seen = HashSet::default();
        self.sets().into_iter().flatten().filter(|tool| !tool.searches() && seen.insert(tool.name())).cloned().collect()
    }

    /// This set and, at any depth, each that one of its tools uses.
    fn sets(&self) -> Vec<&Self> {
        let (mut sets, mut next) = (vec![self], 0);
        while let Some(&set) = sets.get(next) {
            sets.extend(set.iter().map(Tool::uses).filter(|uses| !uses.is_empty()));
            next += 1;
        }
        sets
    }

    /// The tool with this name, here or among those that these use.
    pub(crate) fn find(&self, name: &str) -> Option<&Tool> {
        self.get(name).or_else(|| self.iter().find_map(|tool| tool.uses().find(name)))
    }

    /// The tool with exactly this name.
    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.resolve_exactly(name).map(|found| found.tool).filter(|tool| tool.name() == name)
    }

    /// The name under which a tool of this set is exported. It is the tool's own, unless some
    /// provider would refuse that, as with `math.factorial`. Calls may use either.
    pub(crate) fn wire_name<'a>(&'a self, tool: &'a Tool) -> &'a str {
        let position = self.0.positions.get(tool.name());
        position.and_then(|&at| self.0.wire_names.get(at)).map_or(tool.name(), String::as_str)
    }

    /// The tools, in the order given.
    pub fn iter(&self) -> std::slice::Iter<'_, Tool> {
        self.0.tools.iter()
    }

    /// The number of tools.
    pub fn len(&self) -> usize {
        self.0.tools.len()
    }

    /// Whether there are no tools.
    pub fn is_empty(&self) -> bool {
        self.0.tools.is_empty()
    }

    /// Whether the two are clones of one set.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    #[inline]
    pub(crate) fn at(&self, position: usize) -> &Tool {
        &self.0.tools[position]
    }

    #[inline]
    pub(crate) fn resolve_exactly(&self, name: &str) -> Option<Resolved<'_>> {
        let position = *self.0.positions.get(name)?;
        Some(Resolved { tool: self.at(position), position, repaired: false })
    }

    /// The exact name or, with `repair`, the only tool that differs by case, separator or a known prefix.
    #[inline]
    pub(crate) fn resolve(&self, sent: &str, repair: bool) -> Option<Resolved<'_>> {
        self.resolve_exactly(sent).or_else(|| repair.then(|| self.resolve_by_repair(sent))?)
    }

    #[cold]
    fn resolve_by_repair(&self, sent: &str) -> Option<Resolved<'_>> {
        let readings = names::readings(sent);
        let mut matches = self.iter().enumerate().filter(|(_, tool)| {
            [tool.name(), self.wire_name(tool)].iter().any(|name| readings.contains(&names::fold(name)))
        });
        let (position, tool) = matches.next()?;
        matches.next().is_none().then_some(Resolved { tool, position, repaired: true })
    }

    /// Up to `count` wire names, the one most like `sent` first.
    pub(crate) fn nearest(&self, sent: &str, count: usize) -> Vec<&str> {
        let sent = names::readings(sent).pop().unwrap_or_default();
        let likeness = |name: &str| strsim::normalized_damerau_levenshtein(&sent, &names::fold(name));
        let mut ranked: Vec<_> = self.0.wire_names.iter().map(|name| (likeness(name), name.as_str())).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked.into_iter().take(count).map(|(_, name)| name).collect()
    }

    /// Reports duplicate names and broken definitions, all at once. A runtime does this itself.
    pub fn check(&self) -> Result<(), BuildError> {
        self.check_with([], |_| Vec::new())
    }

    /// Each origin once, however many of the tools have it.
    pub(crate) fn origins(&self) -> impl Iterator<Item = &Arc<dyn Origin>> {
        let mut seen = HashSet::default();
        let origins = self.sets().into_iter().flatten().filter_map(|tool| tool.settings().origin.as_ref());
        origins.filter(move |origin| seen.insert(Arc::as_ptr(origin).addr()))
    }

    pub(crate) fn check_with(
        &self,
        other_faults: impl IntoIterator<Item = String>,
        more_faults: impl Fn(&Tool) -> Vec<String>,
    ) -> Result<(), BuildError> {
        let (mut seen, mut faults) = (HashSet::default(), Vec::new());
        for (set, tool) in self.sets().into_iter().zip(0..).flat_map(|(set, at)| set.iter().map(move |tool| (at, tool)))
        {
            let duplicate = (!seen.insert((set, tool.name()))).then(|| "two tools have this name".to_owned());
            let all = duplicate.into_iter().chain(tool.faults()).chain(more_faults(tool));
            faults.extend(all.map(|fault| format!("tool `{}`: {fault}", tool.name().escape_debug())));
        }
        let mut told = HashSet::default();
        faults.retain(|fault| told.insert(fault.clone()));
        BuildError::unless_none(faults.into_iter().chain(self.origins().flat_map(|it| it.faults())).chain(other_faults))
    }
}

impl Defaults {
    /// The tool under these defaults, if that is another.
    fn change(&self, tool: &Tool) -> Option<Tool> {
        let own = &tool.settings().own;
        let timeout = own.timeout.or(self.timeout).unwrap_or(tool.timeout());
        let retry = own.retry.or(self.retry).unwrap_or(tool.retry());
        let uses = tool.uses().clone().under(self);
        ((timeout, retry) != (tool.timeout(), tool.retry()) || !uses.is_same(tool.uses())).then(|| {
            tool.changed(|it| (it.settings.timeout, it.settings.retry, it.settings.uses) = (timeout, retry, uses))
        })
    }
}

impl FromIterator<Tool> for ToolSet {
    fn from_iter<I: IntoIterator<Item = Tool>>(tools: I) -> Self {
        let tools: Vec<Tool> = tools.into_iter().collect();
        let mut taken: HashSet<String> = tools.iter().map(|tool| tool.name().to_owned()).collect();
        let mut wire_names = Vec::with_capacity(tools.len());
        for name in tools.iter().map(Tool::name) {
            let wire_name = if names::is_wire_safe(name) {
                name.to_owned()
            } else {
                names::wire_safe(name, |candidate| taken.contains(candidate))
            };
            taken.insert(wire_name.clone());
            wire_names.push(wire_name);
        }
        Self::indexed(tools, wire_names)
    }
}

impl<const N: usize> From<[Tool; N]> for ToolSet {
    fn from(tools: [Tool; N]) -> Self {
        tools.into_iter().collect()
    }
}

impl From<Vec<Tool>> for ToolSet {
    fn from(tools: Vec<Tool>) -> Self {
        tools.into_iter().collect()
    }
}

impl IntoIterator for ToolSet {
    type Item = Tool;
    type IntoIter = std::vec::IntoIter<Tool>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::try_unwrap(self.0).map_or_else(|shared| shared.tools.clone(), |own| own.tools).into_iter()
    }
}

impl<'a> IntoIterator for &'a ToolSet {
    type Item = &'a Tool;
    type IntoIter = std::slice::Iter<'a, Tool>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Debug for ToolSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(Tool::name)).finish()
    }
}

/// Everything that is wrong with a set of tools.
#[derive(Debug, Clone, thiserror::Error)]
#[error("the tools cannot be used:\n- {}", faults.join("\n- "))]
pub struct BuildError {
    faults: Vec<String>,
}

impl BuildError {
    pub(crate) fn unless_none(faults: impl IntoIterator<Item = String>) -> Result<(), Self> {
        let faults = Vec::from_iter(faults);
        if faults.is_empty() { Ok(()) } else { Err(Self { faults }) }
    }

    /// One line for each fault, naming the tool or the setting.
    pub fn faults(&self) -> &[String] {
        &self.faults
    }
}
