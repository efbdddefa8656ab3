//! The keys of `#[tool(..)]`.

use super::keys::{Key, Keyed, Keys, Usage};
use super::values::{self, Time};
use crate::errors::{Errors, refuse};
use proc_macro2::TokenStream;
use syn::{Expr, ExprPath, Ident, LitStr, Path};

const LIST: Usage = ("list", "list = function_name");
const KEYS: &[Usage] = &[
    ("name", r#"name = "find_order""#),
    ("description", r#"description = "What the tool does.""#),
    ("title", r#"title = "Find an order""#),
    ("icons", r#"icons("https://example.com/order.png")"#),
    ("meta", r#"meta = json!({ "example.com/team": "sales" })"#),
    ("grammar", r#"grammar(lark = include_str!("patch.lark"))` or `grammar(regex = "[a-z]+")"#),
    ("timeout_for", "timeout_for = function"),
    ("timeout", r#"timeout = "5s"` or `timeout = false"#),
    ("retry", "retry(max_attempts = 3)` or `retry = false"),
    ("classify", "classify = function"),
    ("effects", "effects(read, network)"),
    ("effects_for", "effects_for = function"),
    ("destructive", "destructive = false"),
    ("idempotent", "idempotent"),
    ("repeatable", "repeatable"),
    ("compensate", "compensate = function"),
    ("irreversible", "irreversible"),
    ("reconcile", "reconcile = function"),
    ("validate", "validate = function"),
    ("verify", "verify = function"),
    ("approval", "approval` or `approval = function"),
    ("cacheable", r#"cacheable` or `cacheable(ttl = "5m")"#),
    ("external", r#"external` or `external(expires = "1d")"#),
    ("resumable", "resumable"),
    ("uses", "uses(refund_tool(), notify_tool())"),
    ("rollback_on_failure", "rollback_on_failure"),
    ("ends_run", "ends_run"),
    ("on_demand", "on_demand"),
    ("concurrent", "concurrent"),
    ("max_concurrency", "max_concurrency = 4"),
    ("max_output", "max_output = 10_000"),
    ("tags", r#"tags("stock", "orders")"#),
    ("version", r#"version = "2""#),
    ("args_struct", "args_struct = FindOrderArgs"),
    ("crate", "crate = path::to::toolwright"),
];
/// The keys that a block can give to its methods. The rest name one tool, or say what is safe to do with it.
const INHERITED: [&str; 13] = [
    "icons",
    "meta",
    "timeout",
    "retry",
    "classify",
    "approval",
    "ends_run",
    "on_demand",
    "max_concurrency",
    "max_output",
    "tags",
    "version",
    "crate",
];
const GRAMMAR: &[Usage] = &[("lark", r#"lark = include_str!("patch.lark")"#), ("regex", r#"regex = "[a-z]+""#)];
const RETRY: &[Usage] = &[
    ("max_attempts", "max_attempts = 3"),
    ("backoff", "backoff = exponential"),
    ("base_delay", r#"base_delay = "1s""#),
    ("max_delay", r#"max_delay = "30s""#),
    ("jitter", "jitter"),
];
const EFFECTS: &[Usage] = &[("read", "read"), ("write", "write"), ("execute", "execute"), ("network", "network")];

/// A key that was absent or malformed is `None`.
pub struct Options {
    pub name: Option<Keyed<LitStr>>,
    pub description: Option<Keyed<Expr>>,
    pub title: Option<Keyed<Expr>>,
    pub icons: Option<Keyed<Vec<Expr>>>,
    pub meta: Option<Keyed<Expr>>,
    /// Under the key of its syntax.
    pub grammar: Option<Keyed<Keyed<Expr>>>,
    pub timeout: Option<Keyed<Option<Time>>>,
    pub timeout_for: Option<Keyed<ExprPath>>,
    pub retry: Option<Keyed<Option<Retry>>>,
    pub classify: Option<Keyed<ExprPath>>,
    pub effects: Vec<Key>,
    pub effects_for: Option<Keyed<ExprPath>>,
    pub destructive: Option<Keyed<bool>>,
    pub idempotent: Option<Key>,
    pub repeatable: Option<Key>,
    pub compensate: Option<Keyed<ExprPath>>,
    pub irreversible: Option<Key>,
    pub reconcile: Option<Keyed<ExprPath>>,
    pub validate: Option<Keyed<ExprPath>>,
    pub verify: Option<Keyed<ExprPath>>,
    /// The block's and the method's.
    pub approval: Vec<Keyed<Option<ExprPath>>>,
    pub cacheable: Option<Keyed<Option<Time>>>,
    pub external: Option<Keyed<Option<Time>>>,
    pub resumable: Option<Key>,
    pub uses: Option<Keyed<Vec<Expr>>>,
    pub rollback_on_failure: Option<Key>,
    /// Without those that it has from its block. A key that is missing is no second mistake if it was meant.
    pub written: Keys,
    pub ends_run: Option<Key>,
    pub on_demand: Option<Key>,
    pub concurrent: Option<Key>,
    pub max_concurrency: Option<Keyed<Expr>>,
    pub max_output: Option<Keyed<Expr>>,
    pub tags: Vec<Keyed<Vec<Expr>>>,
    pub version: Option<Keyed<Expr>>,
    pub args_struct: Option<Keyed<Ident>>,
    pub library: Option<Path>,
}

#[derive(Default)]
pub struct Retry {
    pub max_attempts: Option<Keyed<Expr>>,
    pub backoff: Option<Keyed<&'static str>>,
    pub base_delay: Option<Keyed<Time>>,
    pub max_delay: Option<Keyed<Time>>,
    pub jitter: Option<Keyed<bool>>,
}

/// The keys of `#[tool(..)]` on an `impl` block.
pub struct BlockOptions {
    pub list: Option<Ident>,
    pub library: Option<Path>,
    /// For its methods. They are read with each, and rustc shows equal errors once.
    pub defaults: Keys,
}

impl Options {
    pub fn parse(tokens: TokenStream, block: &Keys, errors: &mut Errors) -> Self {
        let own = Keys::parse(tokens, KEYS, errors);
        let keys = own.or(block);
        let approval = |key: &Key| match key.is_bare() {
            true => Ok(None),
            false => values::path(key).map(Some),
        };
        Self {
            name: keys.value("name", errors, values::literal_text),
            description: keys.value("description", errors, values::text),
            title: keys.value("title", errors, values::text),
            icons: keys.value("icons", errors, values::texts),
            meta: keys.value("meta", errors, values::structure),
            grammar: keys.read("grammar", errors, grammar).and_then(Keyed::transpose),
            timeout_for: keys.value("timeout_for", errors, values::path),
            effects_for: keys.value("effects_for", errors, values::path),
            destructive: keys.value("destructive", errors, Key::switch),
            repeatable: keys.flag("repeatable", errors),
            timeout: keys.value("timeout", errors, |key| match values::is_false(key) {
                true => Ok(None),
                false => values::positive_time(key).map(Some),
            }),
            retry: keys.read("retry", errors, retry),
            classify: keys.value("classify", errors, values::path),
            effects: keys.read("effects", errors, effects).map_or(Vec::new(), |effects| effects.value),
            idempotent: keys.flag("idempotent", errors),
            compensate: keys.value("compensate", errors, values::path),
            irreversible: keys.flag("irreversible", errors),
            reconcile: keys.value("reconcile", errors, values::path),
            validate: keys.value("validate", errors, values::path),
            verify: keys.value("verify", errors, values::path),
            approval: [block, &own].iter().filter_map(|keys| keys.value("approval", errors, approval)).collect(),
            cacheable: keys
                .read("cacheable", errors, |key, errors| optional_time(key, ("ttl", r#"ttl = "5m""#), errors)),
            external: keys
                .read("external", errors, |key, errors| optional_time(key, ("expires", r#"expires = "1d""#), errors)),
            resumable: keys.flag("resumable", errors),
            uses: keys.value("uses", errors, values::calls),
            rollback_on_failure: keys.flag("rollback_on_failure", errors),
            ends_run: keys.flag("ends_run", errors),
            on_demand: keys.flag("on_demand", errors),
            concurrent: keys.flag("concurrent", errors),
            max_concurrency: keys.value("max_concurrency", errors, values::positive),
            max_output: keys.value("max_output", errors, values::positive),
            tags: [block, &own].iter().filter_map(|keys| keys.value("tags", errors, values::texts)).collect(),
            version: keys.value("version", errors, values::text),
            args_struct: keys.value("args_struct", errors, values::identifier),
            library: library(&keys, errors),
            written: own,
        }
    }

    pub fn hooks_mut(&mut self) -> impl Iterator<Item = &mut ExprPath> {
        let Self { approval, classify, compensate, reconcile, validate, verify, effects_for, timeout_for, .. } = self;
        let approval = approval.iter_mut().filter_map(|approval| approval.value.as_mut());
        let hooks = [classify, compensate, reconcile, validate, verify, effects_for, timeout_for];
        hooks.into_iter().flatten().map(|hook| &mut hook.value).chain(approval)
    }
}

impl BlockOptions {
    pub fn parse(tokens: TokenStream, errors: &mut Errors) -> Self {
        // A tool's keys are accepted by the reader so that they get a better message than "unknown".
        let keys = Keys::parse(tokens, &[&[LIST], KEYS].concat(), errors);
        for key in KEYS.iter().filter(|(name, _)| !INHERITED.contains(name)).filter_map(|(name, _)| keys.get(name)) {
            errors
                .report(key, format!("`{}` belongs to one tool: move it to the `#[tool(..)]` of a method", key.ident));
        }
        Self {
            list: keys.value("list", errors, values::identifier).map(|list| list.value),
            library: library(&keys, errors),
            defaults: keys.only(&INHERITED),
        }
    }
}

fn grammar(key: &Key, errors: &mut Errors) -> syn::Result<Option<Keyed<Expr>>> {
    let keys = key.nested(GRAMMAR, errors)?;
    match (keys.value("lark", errors, values::text), keys.value("regex", errors, values::text)) {
        (Some(_), Some(second)) => refuse(second.key, "a tool has one grammar: keep `lark` or `regex`"),
        (lark, regex) => Ok(lark.or(regex)),
    }
}

fn library(keys: &Keys, errors: &mut Errors) -> Option<Path> {
    // serde and schemars take this path in quotes, so people will write it that way here too.
    let path = keys.value("crate", errors, |key| match values::string(key.expression()?) {
        Some(quoted) => quoted.parse(),
        None => values::path(key).map(|path| path.path),
    });
    path.map(|path| path.value)
}

fn retry(key: &Key, errors: &mut Errors) -> syn::Result<Option<Retry>> {
    if values::is_false(key) {
        return Ok(None);
    }
    if key.is_bare() {
        return Ok(Some(Retry::default()));
    }
    let keys = key.nested(RETRY, errors)?;
    Ok(Some(Retry {
        max_attempts: keys.value("max_attempts", errors, values::positive),
        backoff: keys.value("backoff", errors, |key| values::choice(key, &["exponential", "linear", "fixed"])),
        base_delay: keys.value("base_delay", errors, values::time),
        max_delay: keys.value("max_delay", errors, values::time),
        jitter: keys.value("jitter", errors, Key::switch),
    }))
}

fn effects(key: &Key, errors: &mut Errors) -> syn::Result<Vec<Key>> {
    let keys = key.nested(EFFECTS, errors)?;
    Ok(EFFECTS.iter().filter_map(|(name, _)| keys.flag(name, errors)).collect())
}

fn optional_time(key: &Key, usage: Usage, errors: &mut Errors) -> syn::Result<Option<Time>> {
    if key.is_bare() {
        return Ok(None);
    }
    let keys = key.nested(&[usage], errors)?;
    Ok(keys.value(usage.0, errors, values::positive_time).map(|time| time.value))
}
