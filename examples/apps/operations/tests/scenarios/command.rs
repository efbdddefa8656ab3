//! The `operations` command, as a user runs it.

use std::path::Path;

use serde_json::Value;
use tokio::process::Command;
use toolwright_operations::Example;

use crate::model::Replay;

fn operations(model: &Replay, folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_operations"));
    command.env("OLLAMA_HOST", model.url()).env("OLLAMA_MODEL", "replay").arg("--folder").arg(folder);
    command
}

async fn printed(command: &mut Command) -> Value {
    let output = command.output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

async fn complaint(command: &mut Command) -> String {
    let output = command.output().await.unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    String::from_utf8(output.stderr).unwrap()
}

#[tokio::test]
async fn it_starts_the_services_and_resumes_in_the_same_folder() {
    let (model, folder) = (Replay::start(Example::Mail).await, tempfile::tempdir().unwrap());
    let command = || operations(&model, folder.path());
    assert!(complaint(command().args(["mail", "--read-only"])).await.contains("no tool is authorized"));
    assert_eq!(printed(command().args(["mail", "--stop-after-plan"])).await["status"], "checkpoint");
    let published = printed(command().arg("mail")).await;
    assert_eq!(published["report"]["tool"], "send_mail");
    assert_eq!(printed(command().arg("mail")).await, published);
    assert_eq!(model.calls(), 1);
}

#[tokio::test]
async fn it_names_every_missing_program() {
    let (model, folder) = (Replay::start(Example::Desktop).await, tempfile::tempdir().unwrap());
    let complaint = complaint(operations(&model, folder.path()).arg("desktop").env("PATH", folder.path())).await;
    for program in ["Xvfb", "wish", "xdotool", "scrot"] {
        assert!(complaint.contains(&format!("{program} (install")), "{complaint}");
    }
    assert_eq!(model.calls(), 0);
}
