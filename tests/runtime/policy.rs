use serde_json::{Value, json};
use toolwright::policy::Permission::{self, Allow, Ask, Deny};
use toolwright::policy::{Policy, Rule};
use toolwright::{Call, Dialect, Effect, Journal, Status, ToolSet};

use crate::scripted::*;

fn tools(log: &Log) -> [Draft; 3] {
    [
        log.reader("read_file", [Act::Succeed]).tags(["files"]),
        log.writer("write_file", [Act::Succeed]).tags(["files"]),
        log.tool("shell", [Act::Succeed]),
    ]
}

/// The permissions of `read_file`, `write_file` and `shell`, which declares no effects.
fn permissions(policy: &Policy) -> [Permission; 3] {
    tools(&Log::new()).map(|tool| policy.permission(&tool.build()))
}

fn assert_table<const N: usize>(table: [(Value, [Permission; 3]); N]) {
    for (file, expected) in table {
        assert_eq!(permissions(&serde_json::from_value(file.clone()).unwrap()), expected, "{file}");
    }
}

#[test]
fn clines_map_loads_as_it_is() {
    assert_table([
        (json!({}), [Allow, Allow, Allow]),
        (json!({ "shell": { "enabled": false } }), [Allow, Allow, Deny]),
        (json!({ "shell": { "autoApprove": false }, "read_file": {} }), [Allow, Allow, Ask]),
        (json!({ "*": { "autoApprove": false }, "read_file": { "autoApprove": true } }), [Allow, Ask, Ask]),
        (json!({ "*": { "enabled": false }, "read_file": { "enabled": true } }), [Allow, Deny, Deny]),
        (json!({ "*": { "enabled": false }, "read_file": { "autoApprove": true } }), [Deny, Deny, Deny]),
        (json!({ "*": { "enabled": false, "autoApprove": false }, "shell": { "enabled": true } }), [Deny, Deny, Ask]),
    ]);
}

#[test]
fn the_strictest_of_all_that_applies_wins() {
    let rule = |permission: &str, key: &str, value: &str| json!({ "permission": permission, key: value });
    assert_table([
        (
            json!({ "rules": [rule("deny", "pattern", "*_file"), rule("allow", "pattern", "read_file")] }),
            [Deny, Deny, Allow],
        ),
        (
            json!({ "rules": [rule("allow", "pattern", "read_file"), rule("deny", "pattern", "*_file")] }),
            [Deny, Deny, Allow],
        ),
        (json!({ "rules": [rule("escalate", "tag", "files"), rule("deny", "pattern", "*rite*")] }), [Ask, Deny, Allow]),
        (json!({ "rules": [rule("ask", "effect", "write")] }), [Allow, Ask, Ask]),
        (json!({ "rules": [{ "permission": "deny", "tag": "files", "effect": "write" }] }), [Allow, Deny, Allow]),
        (json!({ "rules": [rule("allow", "pattern", "*")], "shell": { "enabled": false } }), [Allow, Allow, Deny]),
        (json!({ "rules": [rule("ask", "pattern", "*")], "shell": { "autoApprove": true } }), [Ask, Ask, Ask]),
        (json!({ "defaultPermission": "deny", "rules": [rule("allow", "effect", "read")] }), [Allow, Deny, Deny]),
        (
            json!({ "defaultPermission": "deny", "*": { "enabled": true }, "shell": { "enabled": true } }),
            [Deny, Deny, Allow],
        ),
    ]);
    let in_code = Policy::new()
        .default_permission(Ask)
        .rule(Rule::allow().effect(Effect::Read))
        .rule(Rule::deny().pattern("sh*"));
    assert_eq!(permissions(&in_code), [Allow, Ask, Deny]);
}

#[test]
fn a_mistake_in_a_policy_file_is_an_error_that_names_it() {
    for (file, named) in [
        (r#"{"shell":{"enable":false}}"#, "enable"),
        (r#"{"shell":{"auto_approve":false}}"#, "auto_approve"),
        (r#"{"shell":false}"#, "shell"),
        (r#"{"rule":[]}"#, "\"rule\""),
        (r#"{"defaultPermision":"deny"}"#, "defaultPermision"),
        (r#"{"rules":[{"permission":"deny","patern":"x"}]}"#, "patern"),
        (r#"{"rules":[{"permission":"forbid"}]}"#, "forbid"),
        (r#"{"rules":[{"permission":"deny","effect":"writes"}]}"#, "writes"),
        (r#"{"rules":[{"pattern":"x"}]}"#, "permission"),
        (r#"{"rm*":{"enabled":false}}"#, "rm*"),
        (r#"{"shell":{"enabled":false},"shell":{}}"#, "twice"),
    ] {
        let error = serde_json::from_str::<Policy>(file).unwrap_err().to_string();
        assert!(error.contains(named) && error.contains("line 1"), "{file}: {error}");
    }
}

#[tokio::test]
async fn a_disabled_tool_is_not_exported_and_is_refused_under_any_spelling() {
    let log = Log::new();
    let policy = Policy::new().rule(Rule::deny().pattern("write_file").reason("this agent only reads"));
    let runtime = with(tools(&log)).policy(policy).build().unwrap();
    let exported = runtime.export(Dialect::Anthropic).unwrap().tools().to_string();
    assert!(exported.contains("read_file") && !exported.contains("write_file"));
    for name in ["write_file", "Write-File", "functions.write_file"] {
        let record = runtime.call(name, "{}").await;
        assert_eq!((record.status(), record.error()), (Status::Denied, Some("denied: this agent only reads")));
    }
    assert!(log.lines().is_empty());
}

fn two_file_calls() -> Policy {
    Policy::new().rule(Rule::allow().tag("files").max_calls_per_run(2))
}

#[tokio::test]
async fn calls_per_run_are_counted_across_turns_tools_and_overlapping_calls() {
    use Status::{Denied, Invalid, Success};
    let runtime = with(tools(&Log::new())).policy(two_file_calls()).build().unwrap();

    let first = runtime.run("first").open().await.unwrap();
    assert_eq!(statuses(&done(&first, calls(&["read_file"; 3])).await), [Success, Success, Denied]);

    let second = runtime.run("second").open().await.unwrap();
    let turn = [Call::new("read_file", "["), Call::new("write_file", "{}"), Call::new("shell", "{}")];
    assert_eq!(statuses(&done(&second, turn).await), [Invalid, Success, Success]);
    let records = done(&second, calls(&["read_file", "write_file", "shell"])).await;
    assert_eq!(statuses(&records), [Success, Denied, Success]);
    assert!(records[1].text().contains("maxCallsPerRun"));
}

#[tokio::test]
async fn calls_per_run_are_still_counted_after_reopening() {
    let runtime = with(tools(&Log::new())).policy(two_file_calls()).journal(Journal::memory()).build().unwrap();
    done(&runtime.run("task").open().await.unwrap(), calls(&["write_file"; 2])).await;
    let reopened = runtime.run("task").open().await.unwrap();
    assert_eq!(reopened.resume().await.unwrap().into_records().unwrap().len(), 2);
    assert_eq!(statuses(&done(&reopened, calls(&["read_file"])).await), [Status::Denied]);
}

#[test]
fn a_prefix_keeps_restrictions_and_gains_no_permission() {
    let prefixed = toolwright::ToolSet::from(tools(&Log::new()).map(Draft::build)).prefixed("a_").prefixed("b_");
    for (file, expected) in [
        (
            json!({ "shell": { "enabled": false }, "rules": [{ "permission": "ask", "pattern": "write_*" }] }),
            [Allow, Ask, Deny],
        ),
        (json!({ "*": { "autoApprove": false }, "read_file": { "autoApprove": true } }), [Ask, Ask, Ask]),
        (
            json!({ "defaultPermission": "deny", "rules": [{ "permission": "allow", "pattern": "shell" }] }),
            [Deny, Deny, Deny],
        ),
    ] {
        let policy: Policy = serde_json::from_value(file).unwrap();
        assert_eq!(prefixed.iter().map(|tool| policy.permission(tool)).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn what_fits_no_tool_is_listed() {
    let tools: ToolSet = tools(&Log::new()).map(Draft::build).into();
    let rule = |key: &str, value: &str| json!({ "permission": "deny", key: value });
    let rules = [rule("pattern", "*_file"), rule("pattern", "*_flie"), rule("tag", "files"), rule("tag", "file")];
    let file = json!({ "*": {}, "shell": {}, "shel": { "enabled": false }, "rules": rules });
    let policy: Policy = serde_json::from_value(file).unwrap();
    let expected = [
        r#"no tool is named "shel"; the nearest is "shell""#,
        r#"no tool's name fits "*_flie""#,
        r#"no tool has the tag "file""#,
    ];
    assert_eq!(policy.unmatched(&tools), expected);
    assert_eq!(policy.unmatched(&tools.prefixed("my_")).len(), expected.len());
}

#[test]
fn a_null_condition_does_not_widen_a_rule() {
    for condition in ["pattern", "tag", "effect"] {
        let file = json!({ "rules": [{ "permission": "allow", condition: null }] });
        assert!(serde_json::from_value::<Policy>(file).is_err(), "{condition}");
    }
}

#[test]
fn a_restriction_on_writing_covers_executing_and_a_permission_covers_nothing_graver() {
    use Effect::{Execute, Read, Write};
    let effects: [&[Effect]; 5] = [&[Read], &[Read, Write], &[Write], &[Execute], &[Write, Execute]];
    let only = |effect| Policy::new().default_permission(Deny).rule(Rule::allow().effect(effect));
    for (policy, expected) in [
        (Policy::new().rule(Rule::ask().effect(Write)), [Allow, Ask, Ask, Ask, Ask]),
        (Policy::new().rule(Rule::deny().effect(Write)), [Allow, Deny, Deny, Deny, Deny]),
        (only(Read), [Allow, Deny, Deny, Deny, Deny]),
        (only(Write), [Deny, Allow, Allow, Deny, Deny]),
        (only(Execute), [Deny, Deny, Deny, Allow, Allow]),
    ] {
        let tool = |effects: &[Effect]| Log::new().tool("tool", [Act::Succeed]).effects(effects.to_vec()).build();
        assert_eq!(effects.map(|effects| policy.permission(&tool(effects))), expected, "{policy:?}");
    }
}

#[tokio::test]
async fn a_cap_holds_under_a_prefix() {
    let policy = Policy::new().rule(Rule::allow().pattern("shell").max_calls_per_run(1));
    let prefixed = ToolSet::from(tools(&Log::new()).map(Draft::build)).prefixed("my_");
    let run = open(toolwright::Runtime::builder().tools(prefixed).policy(policy)).await;
    assert_eq!(statuses(&done(&run, calls(&["my_shell"; 2])).await), [Status::Success, Status::Denied]);
}

fn fault(policy: Policy) -> Option<String> {
    with(tools(&Log::new())).policy(policy).build().err().map(|error| error.to_string())
}

#[test]
fn a_restriction_that_fits_no_tool_fails_the_build_unless_it_is_for_later_ones() {
    for (rule, words) in [
        (Rule::deny().pattern("shel"), r#"no tool's name fits "shel""#),
        (Rule::ask().tag("file"), r#"no tool has the tag "file""#),
        (Rule::allow().pattern("shel").max_calls_per_run(1), r#"no tool's name fits "shel""#),
        (Rule::deny().pattern("shell").tag("files"), r#"no tool whose name fits "shell" has the tag "files""#),
    ] {
        let said = fault(Policy::new().rule(rule.clone())).unwrap();
        assert!(said.contains(words) && said.contains("for_later_tools()"), "{said}");
        assert_eq!(fault(Policy::new().rule(rule.clone()).for_later_tools()), None);
        assert_eq!(fault(Policy::new().rule(rule.for_later_tools())), None);
    }
    for (file, is_refused) in [
        (json!({ "shel": { "enabled": false } }), true),
        (json!({ "shel": { "autoApprove": false } }), true),
        (json!({ "shel": { "enabled": false, "forLaterTools": true } }), false),
        (json!({ "rules": [{ "permission": "deny", "pattern": "shel", "forLaterTools": true }] }), false),
        (json!({ "shel": { "autoApprove": true }, "rules": [{ "permission": "allow", "tag": "file" }] }), false),
        (json!({ "rules": [{ "permission": "deny", "pattern": "read_file", "effect": "execute" }] }), false),
    ] {
        assert_eq!(fault(serde_json::from_value(file.clone()).unwrap()).is_some(), is_refused, "{file}");
    }
}

#[test]
fn a_rule_that_would_forget_a_condition_fails_the_build() {
    for rule in [
        Rule::deny().pattern("shell").pattern("write_file"),
        Rule::deny().tag("admin").tag("files"),
        Rule::deny().effect(Effect::Write).effect(Effect::Network),
    ] {
        assert!(fault(Policy::new().rule(rule)).unwrap().contains("write a rule for each"));
    }
}

#[tokio::test]
async fn a_runtime_without_tools_checks_its_policy_when_a_run_brings_some() {
    let brought = ToolSet::from(tools(&Log::new()).map(Draft::build));
    let denying = |pattern| with([]).policy(Policy::new().rule(Rule::deny().pattern(pattern))).build().unwrap();
    let error = denying("shel").run("task").tools(brought.clone()).open().await.unwrap_err();
    assert!(error.to_string().contains(r#"fits "shel""#), "{error}");
    assert!(denying("shel").run("task").open().await.unwrap().set_tools(brought.clone()).is_err());

    let run = denying("shell").run("task").tools(brought.clone()).open().await.unwrap();
    run.set_tools(brought.filter(|tool| tool.name() != "shell")).unwrap();
}

#[test]
fn the_wide_reading_of_a_rule_that_asks_does_not_lift_a_default_of_deny() {
    let policy = |rule| Policy::new().default_permission(Deny).rule(rule);
    let shell = Log::new().tool("shell", [Act::Succeed]).effects([Effect::Execute]).build();
    assert_eq!(policy(Rule::ask().effect(Effect::Write)).permission(&shell), Deny);
    assert_eq!(permissions(&policy(Rule::ask().effect(Effect::Write))), [Deny, Ask, Ask]);

    let (by_name, prefixed) = (policy(Rule::ask().pattern("sh*")), ToolSet::from_iter([shell.clone()]).prefixed("os_"));
    assert_eq!([&shell, prefixed.iter().next().unwrap()].map(|tool| by_name.permission(tool)), [Ask, Deny]);
}
