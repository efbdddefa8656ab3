//! `waits`, and answering them from other processes.

use serde_json::{Value, json};

use crate::desk::{CARD, Desk, Ran, SHOP};

fn returns(desk: &Desk, line: &str) -> Ran {
    desk.command(SHOP, line).env("SHOP_TAKES_RETURNS", "yes").output().unwrap().into()
}

fn resume(desk: &Desk) -> Ran {
    returns(desk, "runs resume r --journal runs.db")
}

fn begun() -> Desk {
    let desk = Desk::new();
    let call = format!(r#"call take_back {{"order":7,"card":"{CARD}"}} --run r --journal runs.db"#);
    returns(&desk, &call).exits(1).says("waits for 1 value (`runs answer`)");
    desk
}

fn waits(desk: &Desk, options: &str) -> Ran {
    desk.toolwright(&format!("waits --journal runs.db {options}")).exits(0).hides(CARD)
}

#[test]
fn a_saga_is_answered_edited_and_shown_from_other_processes() {
    let desk = begun();
    assert_eq!(waits(&desk, "").prints("in 23h 59m").prints("Monday").row("r")[1..4], ["1.0/2", "value", "pick_day"]);
    desk.runs("show r").prints("Call 1.0/2 of pick_day waits for a value, until").prints("must fit");
    desk.runs(r#"answer r "Friday" --by customer"#).exits(0).prints("answered 1.0/2 pick_day");
    assert_eq!(waits(&desk, "--json").json(), json!([]));
    resume(&desk).exits(1);
    desk.runs("answer r 1.0/4 8000 --by depot").exits(0);
    resume(&desk).exits(1).says("waits for 1 approval");

    desk.runs(r#"approve r --arguments {"cents":"many","card":"[secret]"}"#).exits(1).says("/cents").hides(CARD);
    let edit = r#"--arguments {"cents":3000,"card":"[secret]"} --by finance"#;
    desk.runs(&format!("approve r {edit}")).exits(0).prints("with other arguments");
    desk.runs("deny r 1.0/5 --by <b>audit").exits(1).says("already approved with other arguments by finance");
    let shows_the_edit = || desk.runs("show r").prints("were edited").prints("3000").hides(CARD);
    shows_the_edit();
    assert_eq!(resume(&desk).exits(0).json()[0]["output"], 3000);
    assert_eq!(desk.effects(), ["mail courier, R-7 on Friday".to_owned(), format!("pay back 3000 to {CARD}")]);

    let table = shows_the_edit().prints("Too late for call 1.0/5: denied by <b>audit");
    let page = desk.runs("show r --html").prints("4 calls").prints("Edited to").prints("&lt;b&gt;audit").hides(CARD);
    for words in ["answered by customer", "answered by depot", "edited by finance", "8000"] {
        assert!(table.stdout.contains(words) && page.stdout.contains(words), "{words}");
    }
    let places = ["1.0", "1.0/1", "1.0/2", "1.0/3", "1.0/4", "1.0/5"]
        .map(|slot| page.stdout.find(&format!(">{slot}<")).unwrap());
    assert!(places.is_sorted());
    for (tone, count) in [("body", 1), ("step", 1), ("asked", 3)] {
        assert_eq!(page.stdout.matches(&format!(r#"class="bar {tone}" style"#)).count(), count, "{tone}");
    }
    let calls = &desk.runs("show r --json").json()["calls"];
    let refund = &calls[4];
    assert_eq!(
        json!([calls[3]["isCall"], refund["approval"]["by"], refund["askedInput"]["cents"], refund["input"]["cents"]]),
        json!([false, "finance", 8000, 3000])
    );
}

#[test]
fn an_answer_that_does_not_fit_leaves_the_wait_open() {
    let desk = begun();
    desk.runs("answer r Friday").refuses("its own quotes");
    desk.runs("answer r").refuses("give the value");
    desk.runs("answer r 1.0/2 5 --cancel no").refuses("too many");
    desk.runs(r#"answer r {"a":1,"a":2}"#).refuses("a key twice");
    desk.runs("answer r -5").exits(1).says("does not fit");
    desk.runs("approve r").exits(1).says("use `runs answer`");
    desk.runs("approve r 1.0/2").exits(1).says("not a decision");
    desk.runs(r#"answer r 9.9 "Friday""#).exits(1).says("has no wait");
    assert_eq!(waits(&desk, "--json").json()[0]["schema"]["type"], "string");

    let piped = desk.pipe(SHOP, "runs answer r - --journal runs.db --json", "\u{feff}\"Friday\"\r\n");
    assert_eq!(piped.exits(0).json()["answered"][0]["tool"], "pick_day");
    desk.runs(r#"answer r 1.0/2 "Friday""#).exits(0).says("had this answer already");
    desk.runs(r#"answer r 1.0/2 "Monday""#).exits(1).says("too late");
}

#[test]
fn a_wait_can_be_failed_or_cancelled() {
    for (option, status) in [("--error", "failed"), ("--cancel", "cancelled")] {
        let desk = Desk::new();
        returns(&desk, r#"call pick_day {"options":[]} --run r --journal runs.db"#).exits(1);
        desk.runs("answer r 1.0").refuses("names a wait");
        desk.runs(&format!("answer r 1.0 {option} moved-away")).exits(0);
        assert_eq!(resume(&desk).exits(1).says("moved-away").json()[0]["status"], status);
    }
}

#[test]
fn waits_of_all_scopes_are_listed_oldest_first() {
    let desk = Desk::new();
    for run in ["a", "b --scope acme", "c"] {
        desk.turn(run, &[("charge", json!({ "cents": 5, "card": CARD }))]);
    }
    let runs =
        |listed: Ran| Value::from_iter(listed.json().as_array().unwrap().iter().map(|it| it["run"]["id"].clone()));
    assert_eq!(runs(waits(&desk, "--json")), json!(["a", "b", "c"]));
    assert_eq!(runs(waits(&desk, "--json --limit 2").says("--limit shows more")), json!(["a", "b"]));
    assert_eq!(runs(waits(&desk, "--json --scope acme")), json!(["b"]));
    desk.runs("answer a 5").exits(1).says("use `runs approve`");
}

#[test]
fn tools_that_wait_are_described_without_a_journal() {
    let desk = Desk::new();
    returns(&desk, "list").exits(0).prints("pick_day");
    returns(&desk, "schema --dialect anthropic").exits(0).prints("pick_day");
}
