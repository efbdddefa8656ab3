//! `calls`: what ran, across runs.

use serde_json::{Value, json};

use crate::desk::{CARD, Desk, Ran};

fn busy_day() -> Desk {
    let desk = Desk::new();
    desk.turn("a", &[("add", json!({ "a": "1", "b": 2 })), ("add", json!({ "a": 1 }))]);
    desk.turn("b --scope acme", &[("ship", json!({ "to": "\u{1b}[2JOslo" }))]);
    desk.turn("c", &[("charge", json!({ "cents": 5, "card": CARD }))]);
    desk.runs("deny c").exits(0);
    desk.shop("runs resume c --journal runs.db");
    desk
}

fn calls(desk: &Desk, options: &str) -> Ran {
    desk.toolwright(&format!("calls --journal runs.db {options}")).hides(CARD).hides("\u{1b}")
}

#[test]
fn calls_are_found_by_time_tool_status_and_effect() {
    let desk = busy_day();
    let tools = |options: &str| {
        let listed = calls(&desk, &format!("--json {options}")).exits(0).json();
        listed.as_array().unwrap().iter().map(|call| call["tool"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    for since in ["", "--since 1h", "--since 2020-01-04", "--since 2020-01-04T09:30", "--since 9999years"] {
        assert_eq!(tools(since), "charge ship add add");
    }
    let shipped = calls(&desk, "--json --tool ship").json()[0].clone();
    assert_eq!(json!([shipped["run"], shipped["scope"], shipped["call"]]), json!(["b", "acme", "1.0"]));
    assert_eq!(tools(&format!("--since {}", shipped["endedAt"].as_str().unwrap())), "charge ship");
    assert_eq!(tools("--since 9000-01-01"), "");
    assert_eq!(tools("--tool *h*"), "charge ship");
    assert_eq!(tools("--status in_doubt"), "ship");
    assert_eq!(tools("--effect write --status denied"), "charge");
    assert_eq!(tools("--effect read --tool add"), "add");
    calls(&desk, "--limit 2").says("--limit shows more").prints("[secret]").prints("the connection was lost");
    for unclear in ["yesterday", "5M", "7", "2020-01-04T09:30:00+02:00", "04/01/2020"] {
        calls(&desk, &format!("--since {unclear}")).refuses("write an age");
    }
}

#[test]
fn the_summary_puts_the_tool_that_fails_most_first() {
    let desk = busy_day();
    let summary = calls(&desk, "--summary --json").exits(0);
    let counts = |it: &Value| {
        Value::from_iter(
            ["tool", "calls", "failures", "inDoubt", "invalid", "denied", "repaired"].map(|key| it[key].clone()),
        )
    };
    assert_eq!(
        Value::from_iter(summary.json().as_array().unwrap().iter().map(counts)),
        json!([["ship", 1, 1, 1, 0, 0, 0], ["add", 2, 0, 0, 1, 0, 1], ["charge", 1, 0, 0, 0, 1, 0]])
    );
    assert!(summary.json()[0]["medianMs"].as_f64().unwrap() >= 60.0 && summary.json()[2]["medianMs"].is_null());
    assert_eq!(calls(&desk, "--summary --limit 3").says("newest 3 calls").row("add")[1], "1");
    assert_eq!(calls(&desk, "--summary --limit 4").stderr, "");
}
