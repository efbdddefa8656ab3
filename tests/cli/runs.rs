//! `runs`, with each command in a process of its own.

use serde_json::{Value, json};

use crate::desk::{CARD, Desk, Ran, SHOP, TOOLWRIGHT};

fn charge(cents: u32) -> (&'static str, Value) {
    ("charge", json!({ "cents": cents, "card": CARD }))
}

fn ids(listed: Ran) -> Vec<Value> {
    listed.exits(0).json().as_array().unwrap().iter().map(|run| run["id"].clone()).collect()
}

#[test]
fn a_call_waits_is_approved_elsewhere_and_runs_once() {
    let desk = Desk::new();
    let waiting = desk.turn("r", &[charge(5)]).exits(1).says("runs approve").hides(CARD).json();
    assert_eq!(waiting["waiting"][0]["tool"], "charge");
    assert_eq!(desk.runs("list").row("r")[1], "waiting");
    desk.runs("show r").exits(0).prints("Call 1.0 of charge waits for approval").hides(CARD);

    desk.runs("approve r").exits(0).prints("approved 1.0 charge").hides(CARD);
    desk.runs("deny r 1.0").exits(1).says("already approved");
    desk.runs("approve r").exits(1).says("waits for no answer");
    assert_eq!(desk.effects(), [""; 0]);
    for _ in 0..2 {
        assert_eq!(desk.shop("runs resume r --journal runs.db").exits(0).json()[0]["attempts"], 3);
    }
    assert_eq!(desk.effects(), ["charge 5"]);
}

#[test]
fn of_several_waiting_calls_one_must_be_named() {
    let desk = Desk::new();
    let waiting = desk.turn("r", &[charge(1), charge(2), charge(3)]).exits(1).json();
    desk.turn("r", &[("mail", json!({ "to": "a" }))]).exits(1).says("not added");
    desk.runs("approve r").refuses("3 calls wait");
    desk.runs("approve r 7.7").exits(1).says("has no wait");
    desk.runs("deny r 1.0 --reason too-much").exits(0);
    let id = waiting["waiting"][1]["id"].as_str().unwrap();
    assert_eq!(desk.runs(&format!("approve r {id} --json")).exits(0).json()["approved"][0]["id"], id);
    desk.runs("deny r --all").exits(0).prints("denied 1.2");

    assert_eq!(desk.shop("runs resume r --journal runs.db").exits(1).json()[0]["error"], "denied: too-much");
    assert_eq!(desk.effects(), ["charge 2"]);
}

#[test]
fn abort_stops_the_whole_run() {
    let desk = Desk::new();
    desk.turn("r", &[charge(1), charge(2), ("mail", json!({ "to": "a" }))]).exits(1);
    desk.runs("deny r --all --abort").exits(0);
    desk.shop("runs resume r --journal runs.db").exits(1).says("aborted");
    assert_eq!((desk.runs("list").row("r")[1], desk.effects().len()), ("aborted", 0));
}

#[test]
fn doubt_is_settled_and_then_undone_with_the_given_output() {
    let desk = Desk::new();
    let calls =
        [("reserve", json!({ "sku": "tea" })), ("mail", json!({ "to": "a" })), ("ship", json!({ "to": "Oslo" }))];
    desk.turn("r", &calls).exits(1);
    desk.runs("rollback r").refuses("no tools to run");
    assert_eq!(desk.runs("list").row("r")[1], "in_doubt");
    desk.shop("runs rollback r --journal runs.db").exits(1).prints("in doubt ship").prints("skipped mail");

    desk.runs("settle r 1.0 --did-not-happen").exits(1).says("not in doubt");
    desk.runs("settle r 4.0 --did-not-happen").refuses("no call 4.0");
    desk.runs("settle r 1.2").refuses("--happened");
    desk.runs("settle r 1.2 --happened").refuses("give --output");
    desk.runs("settle r 1.2 --happened --output p7").refuses("not valid JSON");
    desk.runs(r#"settle r 1.2 --happened --output "p7""#).exits(0);

    let ship = &desk.runs("show r --json").json()["calls"][2];
    assert_eq!(json!([ship["attempts"][0]["state"], ship["state"]]), json!(["in_doubt", "success"]));

    let report = desk.shop("runs rollback r --journal runs.db --json").exits(1).json();
    assert_eq!(desk.runs("list").row("r")[1], "effects_stand");
    assert_eq!(report["compensated"].as_array().unwrap().len(), 2);
    assert_eq!(desk.effects(), ["reserve 1 tea", "mail a", "ship Oslo", "release tea", "recall p7"]);
}

#[test]
fn a_failed_undo_is_shown_and_can_be_settled() {
    let desk = Desk::new();
    desk.turn("r", &[("reserve", json!({ "sku": "glued" }))]).exits(0);
    desk.shop("runs rollback r --journal runs.db").exits(1);
    desk.runs("show r").exits(0).prints("undo_failed").prints("the hold cannot be released");
    desk.runs("settle r 1.0 --happened").exits(1).says("--undo");
    assert_eq!(desk.runs("list").row("r")[1], "undo_failed");
    assert_eq!(desk.runs("settle r 1.0 --undo --happened --json").exits(0).json()["status"], "rolled_back");
    desk.runs("settle r 1.0 --undo --happened").exits(1).says("no undo that has failed");
}

#[test]
fn a_rollback_that_could_undo_nothing_says_that_effects_stand() {
    let desk = Desk::new();
    desk.turn("r", &[("mail", json!({ "to": "a" }))]).exits(0);
    desk.shop("runs rollback r --journal runs.db").exits(1).prints("skipped mail");
    assert_eq!(ids(desk.runs("list --json --status effects_stand")), ["r"]);
}

#[test]
fn looking_at_an_older_journal_never_migrates_it() {
    let (desk, older) = (Desk::new(), include_bytes!("../journals/format-1.journal"));
    desk.write("runs.db", older);
    for line in
        ["waits", "calls", "runs list", "runs show waiting", "runs prune aborted --dry-run", "usage --run waiting"]
    {
        desk.toolwright(&format!("{line} --journal runs.db")).refuses("toolwright journal migrate");
    }
    assert!(std::fs::read(desk.path("runs.db")).unwrap() == older);
    let migrate = || desk.toolwright("journal migrate --journal runs.db --json").exits(0).json();
    assert_eq!([migrate(), migrate()], [true, false].map(|migrated| json!({ "format": 2, "migrated": migrated })));
    assert_eq!(ids(desk.runs("list --json")).len(), 6);
}

#[cfg(unix)]
#[test]
fn an_interrupted_rollback_finishes_its_undo_and_frees_the_run() {
    use std::io::{BufRead, BufReader};

    let desk = Desk::new();
    desk.turn("r", &[("reserve", json!({ "sku": "tea" })), ("reserve", json!({ "sku": "slow" }))]).exits(0);
    let mut child = desk.command(SHOP, "runs rollback r --journal runs.db").spawn().unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(stderr.next().unwrap().unwrap().starts_with("releasing"));
    crate::desk::signal(&child, "-INT");
    assert!(stderr.next().unwrap().unwrap().starts_with("stopping"));
    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert_eq!(desk.effects()[2..], ["release slow"]);

    desk.shop("runs rollback r --journal runs.db").exits(0);
    assert_eq!(desk.effects()[2..], ["release slow", "release tea"]);
}

#[test]
fn list_filters_and_says_when_there_is_more() {
    let desk = Desk::new();
    desk.turn("a", &[charge(1)]);
    desk.turn("b", &[("add", json!({}))]);
    desk.turn("c --scope acme", &[("add", json!({}))]);
    assert_eq!(ids(desk.runs("list --json")), ["c", "b", "a"]);
    assert_eq!(ids(desk.runs("list --json --limit 2").says("--limit shows more")), ["c", "b"]);
    assert_eq!(ids(desk.runs("list --json --status waiting")), ["a"]);
    assert_eq!(ids(desk.runs("list --json --scope acme")), ["c"]);
    assert_eq!(ids(desk.runs("list --json --orphaned")), [""; 0]);
    desk.runs("show c").refuses("needs --scope");
    desk.runs("show c --scope acme").exits(0);

    let by_variable = desk.command(TOOLWRIGHT, "runs list --json").env("TOOLWRIGHT_JOURNAL", "runs.db").output();
    assert_eq!(ids(by_variable.unwrap().into()).len(), 3);
}

#[test]
fn prune_takes_only_settled_runs_and_their_ids_stay_taken() {
    let desk = Desk::new();
    let mail = [("mail", json!({ "to": "a" }))];
    desk.turn("waits", &[charge(1)]);
    desk.turn("one", &mail);
    desk.turn("two", &mail);
    desk.runs("prune").refuses("--older-than");
    assert_eq!(desk.runs("prune --older-than 1d").exits(0).stdout, "");
    assert_eq!(desk.runs("prune --older-than 0s --dry-run").exits(0).stdout, "two\none\n");
    assert_eq!(desk.runs("prune waits one").exits(1).says("not settled").stdout, "one\n");
    assert_eq!(desk.runs("prune --older-than 0s --json").exits(0).json()["pruned"][0]["id"], "two");
    assert_eq!(ids(desk.runs("list --json")), ["waits"]);
    desk.turn("one", &mail).refuses("pruned");
    assert_eq!(desk.effects().len(), 2);
}

#[test]
fn a_mistyped_journal_is_not_created_and_a_foreign_file_is_left_alone() {
    let desk = Desk::new();
    desk.write("notes.txt", "milk");
    let lines =
        ["list", "show r", "approve r", "deny r", "settle r 1.0 --happened", "resume r", "rollback r", "prune r"];
    for line in lines.map(|line| format!("runs {line}")).into_iter().chain(["usage --run r".into()]) {
        desk.shop(&format!("{line} --journal rnus.db")).refuses("rnus.db");
        desk.shop(&format!("{line} --journal notes.txt")).refuses("notes.txt");
        desk.shop(&line).refuses("give --journal");
    }
    assert_eq!(desk.files(), ["notes.txt"]);
    assert_eq!(std::fs::read(desk.path("notes.txt")).unwrap(), b"milk");
}

#[test]
fn a_password_in_a_url_is_never_printed() {
    let desk = Desk::new();
    desk.turn("r", &[("add", json!({}))]);
    // A server of our own that hangs up on everyone.
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let host = server.local_addr().unwrap();
    std::thread::spawn(move || server.incoming().for_each(drop));
    let urls = [
        format!("postgres://app:hunter2@{host}/shop"),
        format!("postgresql://app@{host}/shop?password=hunter2"),
        format!("postgres://app:hunter2@{host}/shop?nonsense=1"),
        format!("postgre://app:hunter2@{host}/shop"),
        format!("postgres:app:hunter2@{host}"),
    ];
    for url in urls {
        for line in [
            "runs list --journal URL",
            "runs list --jornal=URL",
            "runs list URL",
            "runs show URL --journal runs.db",
            "call add --journal URL",
        ] {
            desk.shop(&line.replace("URL", &url)).refuses("error").hides("hunter2");
        }
        let by_variable = desk.command(TOOLWRIGHT, "runs list").env("TOOLWRIGHT_JOURNAL", &url).output();
        Ran::from(by_variable.unwrap()).refuses("error").hides("hunter2");
    }
    assert!(desk.files().iter().all(|file| file.starts_with("runs.db")));
}
