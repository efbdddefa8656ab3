use std::time::Duration;

use serde_json::json;
use tokio::io::AsyncReadExt;
use toolwright::{Call, Decision, Event, Status};

use crate::agent;

fn shell(command: &str) -> String {
    json!({ "command": command }).to_string()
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
    assert_eq!(refusing.call("shell", shell("ls -1")).await.text(), "a.txt\n[exit status: 0]");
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
    let runtime = agent(folder.path()).unwrap().approver(|_| async { Ok(Decision::Approve) }).build().unwrap();
    assert!(std::env::var_os("CARGO_PKG_NAME").is_some());
    let record = runtime.call("shell", shell("env")).await;
    assert!(record.text().contains("PATH=") && !record.text().contains("CARGO_PKG_NAME"), "{}", record.text());
}

#[tokio::test]
async fn read_and_edit_cannot_leave_the_folder() {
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
        let read = runtime.call("read", json!({ "path": path }).to_string()).await;
        let edit = runtime.call("edit", json!({ "path": path, "old": "private", "new": "public" }).to_string()).await;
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
    let runtime = agent(folder.path()).unwrap().approver(|_| async { Ok(Decision::Approve) }).build().unwrap();
    let run = runtime.run("task").open().await.unwrap();
    let mut events = run.events();

    // The shell and its children all hold the pipe open, so it ends only when they all have.
    let command = "exec 3>alive; sleep 600 & (sleep 600 &); echo started; sleep 600";
    let (dispatched, ()) = tokio::join!(run.dispatch([Call::new("shell", shell(command))]), async {
        while !matches!(events.next().await.unwrap(), Event::Progress { update, .. } if update == "started") {}
        tokio::time::pause();
    });
    tokio::time::resume();
    assert_eq!(dispatched.unwrap().into_records().unwrap()[0].status(), Status::Timeout);
    let ended = tokio::time::timeout(Duration::from_secs(60), alive.read_to_end(&mut Vec::new())).await;
    assert_eq!(ended.expect("a process is still alive").unwrap(), 0);
}
