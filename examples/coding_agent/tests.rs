use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use toolwright::policy::{Policy, Rule};
use toolwright::{Call, Decision, Dialect, Effect, Event, Runtime, Status};

use crate::agent;

fn shell(command: &str) -> String {
    json!({ "command": command }).to_string()
}

fn view(path: &str) -> String {
    json!({ "command": "view", "path": path }).to_string()
}

fn trusted(folder: &Path) -> Runtime {
    agent(folder).unwrap().approver(|_| async { Ok(Decision::Approve) }).build().unwrap()
}

#[tokio::test]
async fn the_editor_creates_replaces_and_views() {
    let folder = tempfile::tempdir().unwrap();
    let runtime = trusted(folder.path());
    let edit = async |arguments: Value| runtime.call("editor", arguments.to_string()).await;
    let create = json!({ "command": "create", "path": "src/a.txt", "text": "one\ntwo\ntwo\n" });
    assert!(edit(create.clone()).await.is_success());
    let replace = |old| json!({ "command": "replace", "path": "src/a.txt", "old": old, "new": "1" });
    for refused in [create, replace("two"), replace("three"), json!({ "command": "view", "path": "absent" })] {
        let record = edit(refused).await;
        assert_eq!((record.status(), record.had_no_effect(), record.attempts()), (Status::Failed, true, 1));
    }
    assert!(edit(replace("one")).await.is_success());
    assert_eq!(edit(json!({ "command": "view", "path": "src/a.txt", "lines": 2 })).await.text(), "1\t1\n2\ttwo\n");
}

#[tokio::test(start_paused = true)]
async fn five_views_overlap() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.txt"), "text").unwrap();
    let (runtime, all_five) = (trusted(folder.path()), Arc::new(tokio::sync::Barrier::new(5)));
    let editor = runtime.tools().get("editor").unwrap().around(move |next| {
        let all_five = Arc::clone(&all_five);
        async move {
            all_five.wait().await;
            next.run().await
        }
    });
    let run = runtime.run("look").tools([editor]).open().await.unwrap();
    let records = run.dispatch(vec![Call::new("editor", view("a.txt")); 5]).await.unwrap().into_records().unwrap();
    assert!(records.iter().all(|record| record.is_success() && record.attempts() == 1), "{records:?}");
}

#[tokio::test]
async fn a_rule_against_writes_still_lets_it_view() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.txt"), "text").unwrap();
    let runtime = agent(folder.path()).unwrap().policy(Policy::new().rule(Rule::deny().effect(Effect::Write)));
    let runtime = runtime.build().unwrap();
    assert_eq!(runtime.export(Dialect::Mcp).unwrap().tools().as_array().unwrap().len(), 1);
    assert_eq!(runtime.call("editor", view("a.txt")).await.text(), "1\ttext\n");
    let create = json!({ "command": "create", "path": "b.txt", "text": "" });
    assert_eq!(runtime.call("editor", create.to_string()).await.status(), Status::Denied);
}

#[tokio::test]
async fn a_patch_is_applied_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name| std::fs::read_to_string(folder.path().join(name)).ok();
    std::fs::write(folder.path().join("a.txt"), "one\r\ntwo\r\nthree\r\ntwo\r\n").unwrap();
    std::fs::write(folder.path().join("old.txt"), "").unwrap();
    let runtime = trusted(folder.path());
    let apply = async |hunk: &str| {
        let files =
            format!("*** Add File: new.txt\n+new\n*** Delete File: old.txt\n*** Update File: a.txt\n@@\n{hunk}");
        runtime
            .call("apply_patch", json!({ "patch": format!("*** Begin Patch\n{files}\n*** End Patch\n") }).to_string())
            .await
    };
    for (hunk, why) in [("-two\n+2", "fits 2 places"), ("-four", "fits 0 places"), ("één", "starts with none")] {
        let record = apply(hunk).await;
        assert!(record.had_no_effect() && record.text().contains(why) && read("new.txt").is_none(), "{record:?}");
    }
    assert_eq!(apply(" one\n-two\n+2").await.text(), "Patched a.txt, new.txt, old.txt.");
    let expected = [Some("one\r\n2\r\nthree\r\ntwo\r\n".into()), Some("new\n".into()), None];
    assert_eq!(["a.txt", "new.txt", "old.txt"].map(read), expected);
}

#[tokio::test]
async fn exit_1_is_a_plain_failure() {
    let folder = tempfile::tempdir().unwrap();
    let record = trusted(folder.path()).call("shell", shell("sleep 600 & echo no such target >&2; exit 1")).await;
    assert_eq!(record.text(), "Error: exit status: 1\nno such target");
    assert_eq!((record.status(), record.is_in_doubt(), record.attempts()), (Status::Failed, false, 1));
}

#[tokio::test]
async fn ls_runs_freely_and_rm_waits_for_a_yes() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a.txt");
    std::fs::write(&file, "").unwrap();
    let answering = |decision: Decision| {
        agent(folder.path()).unwrap().approver(move |_| std::future::ready(Ok(decision.clone()))).build().unwrap()
    };

    let refusing = answering(Decision::deny("keep it"));
    assert_eq!(refusing.call("shell", shell("ls -1")).await.text(), "a.txt\n");
    for command in ["rm a.txt", "ls; rm a.txt", "ls $(rm a.txt)", "ls\nrm a.txt", "ls > a.txt", "ls ..", "ls /"] {
        assert_eq!(refusing.call("shell", shell(command)).await.status(), Status::Denied, "{command}");
    }
    assert!(file.exists());

    assert!(answering(Decision::Approve).call("shell", shell("rm a.txt")).await.is_success());
    assert!(!file.exists());
}

#[tokio::test]
async fn the_shell_gets_none_of_the_agents_variables() {
    let folder = tempfile::tempdir().unwrap();
    let runtime = trusted(folder.path());
    assert!(std::env::var_os("CARGO_PKG_NAME").is_some());
    let record = runtime.call("shell", shell("env")).await;
    assert!(record.text().contains("PATH=") && !record.text().contains("CARGO_PKG_NAME"), "{}", record.text());
}

#[tokio::test]
async fn the_editor_cannot_leave_the_folder() {
    let outer = tempfile::tempdir().unwrap();
    let (inner, secret) = (outer.path().join("project"), outer.path().join("secret.txt"));
    std::fs::create_dir(&inner).unwrap();
    std::fs::write(&secret, "private").unwrap();
    std::fs::write(inner.join("own.txt"), "private").unwrap();
    std::os::unix::fs::symlink(&secret, inner.join("link")).unwrap();
    let runtime = agent(&inner).unwrap().build().unwrap();

    for (path, allowed) in
        [("own.txt", true), ("../secret.txt", false), ("link", false), (secret.to_str().unwrap(), false)]
    {
        let read = runtime.call("editor", view(path)).await;
        let replace = json!({ "command": "replace", "path": path, "old": "private", "new": "public" });
        let edit = runtime.call("editor", replace.to_string()).await;
        assert_eq!((read.is_success(), edit.is_success(), edit.is_in_doubt()), (allowed, allowed, false), "{path}");
    }
    assert_eq!(std::fs::read_to_string(secret).unwrap(), "private");
}

#[tokio::test]
async fn output_is_streamed_and_a_timeout_leaves_no_process() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("alive");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let mut alive = tokio::net::unix::pipe::OpenOptions::new().open_receiver(&pipe).unwrap();
    let runtime = trusted(folder.path());
    let run = runtime.run("task").open().await.unwrap();
    let mut events = run.events();

    // The shell and its children all hold the pipe open, so it ends only when they all have.
    let command = "exec 3>alive; sleep 600 & (sleep 600 &); echo started; sleep 600";
    let call = Call::new("shell", json!({ "command": command, "seconds": 77 }).to_string());
    let (dispatched, ()) = tokio::join!(run.dispatch([call]), async {
        while !matches!(events.next().await.unwrap(), Event::Output { text, .. } if text == "started\n") {}
        tokio::time::pause();
    });
    tokio::time::resume();
    let record = dispatched.unwrap().into_records().unwrap().remove(0);
    assert_eq!(record.status(), Status::Timeout);
    assert!(record.text().contains("1m 17s") && record.text().contains("started"), "{record:?}");
    let ended = tokio::time::timeout(Duration::from_secs(60), alive.read_to_end(&mut Vec::new())).await;
    assert_eq!(ended.expect("a process is still alive").unwrap(), 0);
}
