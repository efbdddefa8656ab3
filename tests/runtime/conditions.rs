//! Rules on arguments.

use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use serde_json::{Value, json};
use toolwright::policy::{Condition, Policy, Rule};
use toolwright::{Call, Decision, Dialect, Journal, Runtime, RuntimeBuilder, Status, Tool, tool};
use toolwright_tests::seeded;

/// Give money back.
#[tool(effects(write))]
async fn refund(cents: u64, #[arg(default = "eur")] currency: &str, note: Option<&str>) -> String {
    format!("{cents} {currency} {note:?}")
}

fn anything() -> Tool {
    Tool::builder("any", "Takes anything.", |_: Value, _| async { Ok("ran") })
        .input_schema(json!({ "type": "object" }))
        .build()
}

fn under(policy: Value) -> RuntimeBuilder {
    Runtime::builder().tools([refund_tool(), anything()]).policy(serde_json::from_value(policy).unwrap())
}

/// Whether a rule that denies covers the call, and whether one that allows does.
type Readings = (bool, bool);

async fn readings(when: &Value, tool: &str, arguments: &str) -> Readings {
    let rule = |permission| json!([{ "pattern": tool, "when": when, "permission": permission }]);
    let denying = under(json!({ "rules": rule("deny") })).build().unwrap();
    let allowing = under(json!({ "defaultPermission": "deny", "rules": rule("allow") })).build().unwrap();
    (denying.call(tool, arguments).await.status() == Status::Denied, allowing.call(tool, arguments).await.is_success())
}

const MET: Readings = (true, true);
const DOUBT: Readings = (true, false);
const UNMET: Readings = (false, false);

#[tokio::test]
async fn doubt_goes_against_the_call() {
    let cases: [(Value, &[(&str, Readings)]); 8] = [
        (
            json!({ "/a": { "above": 100 } }),
            &[
                (r#"{"a": 101}"#, MET),
                (r#"{"a": 100.0}"#, UNMET),
                (r#"{"a": 100.00000000000000000001}"#, MET),
                (r#"{"a": " +1e3 "}"#, MET),
                (r#"{"a": "0x1"}"#, DOUBT),
                (r#"{"a": [1]}"#, DOUBT),
                (r#"{"a": null}"#, DOUBT),
                (r#"{"a": 1, "A": 101}"#, DOUBT),
                (r#"{"\u0061": 101}"#, MET),
                ("{}", UNMET),
            ],
        ),
        (
            json!({ "/a": { "below": "18446744073709551617" } }),
            &[(r#"{"a": 18446744073709551616}"#, MET), (r#"{"a": 18446744073709551617}"#, UNMET)],
        ),
        (
            json!({ "/a": { "in": [5, "x"] } }),
            &[
                (r#"{"a": "x"}"#, MET),
                (r#"{"a": "05"}"#, MET),
                (r#"{"a": 50e-1}"#, MET),
                (r#"{"a": "y"}"#, UNMET),
                (r#"{"a": 6}"#, UNMET),
                (r#"{"a": true}"#, DOUBT),
                (r#"{"a": 5.00000000000000000001}"#, DOUBT),
            ],
        ),
        (
            json!({ "/a": { "in": [true] } }),
            &[(r#"{"a": true}"#, MET), (r#"{"a": false}"#, UNMET), (r#"{"a": "true"}"#, DOUBT)],
        ),
        (
            json!({ "/a/*": { "matches": "^--force" } }),
            &[
                (r#"{"a": ["--force"]}"#, MET),
                (r#"{"a": ["x", "--force"]}"#, DOUBT),
                (r#"{"a": ["x"]}"#, UNMET),
                (r#"{"a": "x"}"#, DOUBT),
                (r#"{"a": {"k": "--force"}}"#, MET),
                (r#"{"a": []}"#, (false, true)),
            ],
        ),
        (json!({ "/a/*": { "above": 1, "below": 3 } }), &[(r#"{"a": [2]}"#, MET), (r#"{"a": [0, 4]}"#, UNMET)]),
        (
            json!({ "/a~1b/1": { "above": 1 }, "/c": { "in": ["x"] } }),
            &[
                (r#"{"a/b": [0, 2], "c": "x"}"#, MET),
                (r#"{"a/b": [0, 2], "c": "y"}"#, UNMET),
                (r#"{"a/b": [2], "c": "x"}"#, UNMET),
            ],
        ),
        (
            json!({ "/a": { "outside": ["/no/such"] } }),
            &[
                (r#"{"a": "/no/such/./x"}"#, UNMET),
                (r#"{"a": "/no/such-other"}"#, MET),
                (r#"{"a": "/no/such/x/../.."}"#, MET),
                (r#"{"a": "x"}"#, DOUBT),
                (r#"{"a": "~/x"}"#, DOUBT),
                (r#"{"a": "/no/such/.. "}"#, DOUBT),
                ("{}", DOUBT),
            ],
        ),
    ];
    for (when, calls) in cases.iter().filter(|(when, _)| cfg!(unix) || when["/a"].get("outside").is_none()) {
        for (arguments, expected) in *calls {
            assert_eq!(readings(when, "any", arguments).await, *expected, "{when} on {arguments}");
        }
    }
}

#[tokio::test]
async fn a_compiled_tool_is_judged_by_its_repaired_arguments_and_their_defaults() {
    assert_eq!(readings(&json!({ "/cents": { "in": [7] } }), "refund", r#""{\"cents\": \"7\"}""#).await, MET);
    assert_eq!(readings(&json!({ "/currency": { "in": ["eur"] } }), "refund", r#"{"cents": 1}"#).await, MET);
    assert_eq!(readings(&json!({ "/note": { "matches": "" } }), "refund", r#"{"cents": 1}"#).await, UNMET);
}

#[tokio::test]
async fn a_tool_is_offered_and_asks_with_the_reason_of_the_rule_that_holds() {
    let policy = Policy::new()
        .rule(Rule::deny().pattern("refund").when("/cents", Condition::above(1000)))
        .rule(Rule::ask().pattern("refund").when("/cents", Condition::above(100)).reason("it is large"));
    let reasons = Arc::new(Mutex::new(Vec::new()));
    let asked = Arc::clone(&reasons);
    let runtime = Runtime::builder().tools([refund_tool()]).policy(policy).approver(move |approval| {
        asked.lock().unwrap().extend(approval.reason().map(str::to_owned));
        async { Ok(Decision::Approve) }
    });
    let runtime = runtime.build().unwrap();
    assert_eq!(runtime.export(Dialect::Mcp).unwrap().tools()[0]["name"], "refund");
    for (cents, expected) in
        [("100", "100 eur"), ("101", "101 eur"), ("1001", "does not allow these arguments"), ("[]", "invalid")]
    {
        assert!(runtime.call("refund", format!(r#"{{"cents": {cents}}}"#)).await.text().contains(expected), "{cents}");
    }
    assert_eq!(*reasons.lock().unwrap(), ["it is large"]);
}

#[tokio::test]
async fn a_cap_counts_only_the_calls_that_its_rule_covers_also_after_a_restart() {
    let rule = json!({ "pattern": "refund", "when": { "/cents": { "above": 100 } }, "permission": "allow", "maxCallsPerRun": 2 });
    let runtime = under(json!({ "rules": [rule] })).journal(Journal::memory()).build().unwrap();
    let turns = [vec![1, 200, 1], vec![200, 200, 1]].map(|turn| {
        Vec::from_iter(turn.iter().map(|cents| Call::new("refund", json!({ "cents": cents }).to_string())))
    });
    let first = runtime.run("day").open().await.unwrap();
    drop(first.dispatch(&turns[0]).await.unwrap());
    first.close().await.unwrap();
    let run = runtime.run("day").open().await.unwrap();
    drop(run.dispatch(&turns[0]).await.unwrap());
    let records = run.dispatch(&turns[1]).await.unwrap().into_records().unwrap();
    assert_eq!(
        Vec::from_iter(records.iter().map(|it| it.status())),
        [Status::Success, Status::Denied, Status::Success]
    );
}

#[test]
fn a_condition_that_cannot_mean_what_it_says_is_refused() {
    let cases = [
        ("{}", "no condition"),
        ("null", "expected an object"),
        (r#"{"cents": {"above": 1}}"#, r#"write "/cents""#),
        (r#"{"/cents": {}}"#, "give one of"),
        (r#"{"/cents": {"abvoe": 1}}"#, "unknown field"),
        (r#"{"/cents": {"above": null}}"#, "not a number"),
        (r#"{"/cents": {"above": "10,000"}}"#, "not a number"),
        (r#"{"/cents": {"above": 1}, "/cents": {"above": 2}}"#, "twice"),
        (r#"{"/cents": {"in": []}}"#, "lists nothing"),
        (r#"{"/cents": {"in": [[1]]}}"#, "is no text"),
        (r#"{"/cents": [[1]]}"#, "expected an object"),
        (r#"{"/note": {"matches": "("}}"#, "no regular expression"),
        (r#"{"/note": {"matches": "(?!a)"}}"#, "no look-around"),
        (r#"{"/note": {"outside": ["src"]}}"#, "absolute"),
        (r#"{"/cnets": {"above": 1}}"#, r#"an argument at "/cnets""#),
        (r#"{"/cents/*": {"above": 1}}"#, "an argument at"),
    ];
    for (when, expected) in cases {
        let read = serde_json::from_str::<Policy>(&format!(
            r#"{{"rules": [{{"pattern": "refund", "when": {when}, "permission": "deny"}}]}}"#
        ));
        let build =
            |policy| Runtime::builder().tools([refund_tool()]).policy(policy).build().map_err(|it| it.to_string());
        let error = read.map_err(|error| error.to_string()).and_then(build).unwrap_err();
        assert!(error.contains(expected), "{when}: {error}");
    }
    let in_code = Policy::new().rule(Rule::deny().when("/note", Condition::matches("(")));
    assert!(Runtime::builder().tools([refund_tool()]).policy(in_code).build().is_err());
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(work)
}

/// `thousandths` with its point moved and an exponent that moves it back, padded, and perhaps in quotes.
fn spellings(thousandths: u128) -> impl Strategy<Value = String> {
    (0..40usize, 0..3usize, "[eE]", prop::option::of(("[ \n]?\\+?0{0,2}", " ?"))).prop_map(
        move |(decimals, zeros, e, quoted)| {
            let digits = format!("{thousandths:0>width$}", width = decimals + 1);
            let (whole, fraction) = digits.split_at(digits.len() - decimals);
            let number = format!("{whole}.{fraction}0{}{e}{}", "0".repeat(zeros), decimals as i32 - 3);
            quoted.map_or(number.clone(), |(before, after)| json!(format!("{before}{number}{after}")).to_string())
        },
    )
}

proptest! {
    #![proptest_config(seeded(192))]

    #[test]
    fn no_spelling_of_a_number_gets_past_a_rule_that_denies(
        (bound, amount, written) in (prop_oneof![1..20_000u64, (1 << 53) - 2..(1 << 53) + 2u64, Just(u64::MAX - 1)], -2..3i128, prop_oneof![Just(1), Just(1000)])
            .prop_flat_map(|(bound, steps, step)| {
                let amount = (i128::from(bound) * 1000 + steps * step).max(0).cast_unsigned();
                (Just(bound), Just(amount), spellings(amount))
            }),
    ) {
        let deny = |condition| under(json!({ "rules": [{ "when": { "/cents": condition }, "permission": "deny" }] })).build().unwrap();
        let (arguments, order) = (format!(r#"{{"cents": {written}}}"#), amount.cmp(&(u128::from(bound) * 1000)));
        for (condition, is_met) in [(json!({ "above": bound }), order.is_gt()), (json!({ "below": bound }), order.is_lt()), (json!({ "in": [bound] }), order.is_eq())] {
            let runtime = deny(condition.clone());
            let [loose, typed] = ["any", "refund"].map(|tool| block_on(runtime.call(tool, &arguments)).status());
            prop_assert!(!is_met || loose == Status::Denied && typed != Status::Success, "{condition}: {loose}, {typed}");
            // Only a fraction that a float cannot tell from a listed number is denied without being met.
            prop_assert!(is_met || loose == Status::Success || condition.get("in").is_some() && amount % 1000 != 0, "{condition}");
        }
    }

    /// The system is the oracle: a file that is made by the path as written, or with each `..` struck out first, is inside.
    #[cfg(unix)]
    #[test]
    fn no_spelling_of_a_path_gets_past_a_rule_that_denies(
        steps in prop::collection::vec(prop::sample::select(&["..", ".", "", "sub", "deep", "project", "project2", "up", "down", "back", "dangling", "loop", "new"][..]), 0..6),
    ) {
        let folder = tempfile::tempdir().unwrap();
        // Deep enough that no path leads out of the temporary folder.
        let root = folder.path().canonicalize().unwrap().join("a/".repeat(12));
        let project = root.join("project");
        std::fs::create_dir_all(project.join("sub/deep")).and(std::fs::create_dir(root.join("project2"))).unwrap();
        let links = [("project/up", "../project2"), ("project/down", "sub/deep"), ("project2/back", "../project"), ("project/dangling", "../made"), ("project/loop", "loop")];
        links.iter().for_each(|(link, target)| std::os::unix::fs::symlink(target, root.join(link)).unwrap());

        let written = format!("{}/{}", project.display(), steps.join("/"));
        let rule = json!({ "pattern": "any", "when": { "/path": { "outside": [project] } }, "permission": "deny" });
        let record = block_on(under(json!({ "rules": [rule] })).build().unwrap().call("any", json!({ "path": written }).to_string()));
        let struck_out = steps.iter().fold(project.clone(), |path, step| if *step == ".." { path.parent().unwrap().into() } else { path.join(step) });
        for path in [written.clone().into(), struck_out] {
            drop(std::fs::write(&path, ""));
            prop_assert!(!record.is_success() || path.canonicalize().map_or(true, |reached| reached.starts_with(&project)), "{written}");
        }
        prop_assert!(record.is_success() || steps.iter().any(|step| ["..", "up", "dangling", "loop"].contains(step)), "{written}");
    }
}
