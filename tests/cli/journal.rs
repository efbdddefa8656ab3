//! `journal backup`, `restore` and `accept-loss`.

use serde_json::json;

use crate::desk::Desk;

#[test]
fn a_restored_backup_is_refused_until_its_loss_is_accepted() {
    let desk = Desk::new();
    let journal = |line: &str| desk.toolwright(&format!("journal {line} --journal runs.db"));
    let mail = |run| desk.turn(run, &[("mail", json!({ "to": run }))]);
    journal("backup copy").refuses("runs.db");
    journal("accept-loss").refuses("runs.db");
    assert_eq!(desk.files(), [""; 0]);

    mail("first").exits(0);
    assert_eq!(journal("backup copy --json").exits(0).json(), json!({ "backup": "copy" }));
    journal("backup copy").refuses("there already");
    journal("accept-loss").exits(0).prints("nothing is lost");
    journal("restore copy").exits(0).prints("runs.db.replaced-");
    desk.toolwright("runs show first --journal copy").exits(0);

    mail("second").exits(0);
    assert_eq!(journal("restore copy --json").exits(1).says("accept-loss").json()["mayLackCommits"], true);
    mail("second").refuses("journal accept-loss");
    desk.runs("list").refuses("lacks the newest");
    assert_eq!(desk.effects().len(), 2);

    assert_eq!(journal("accept-loss --json").exits(0).json(), json!({ "accepted": true }));
    desk.runs("list").exits(0).prints("first").hides("second");
    desk.toolwright("journal backup other --journal postgres://app:hunter2@localhost")
        .refuses("pg_dump")
        .hides("hunter2");
}
