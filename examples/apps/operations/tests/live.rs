//! The command and a conversation, run against the model `OLLAMA_MODEL` at the URL `OLLAMA_HOST`.
//!
//! With `TOOLWRIGHT_RECORD` set, each accepted reply is saved for the scenario suite to replay.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, fs};

use axum::routing::post;
use axum::{Json, Router};
use clap::ValueEnum;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::process::Command;
use toolwright::agent::{Agent, Client, Conversation};
use toolwright::{Context, Dialect, Event, Finish, Journal, Runtime};
use toolwright_operations::Example;
use toolwright_operations::services::Server;
use toolwright_operations::support::Api;

struct Outcome {
    /// What the command printed, or its error.
    printed: Result<Value, String>,
    published: Option<Value>,
    replies: Vec<Value>,
}

/// Runs the command through a relay that keeps the model's replies.
async fn operations(arguments: &[&str]) -> Outcome {
    let ollama = Api::new(&env::var("OLLAMA_HOST").expect("set OLLAMA_HOST to the model's URL")).unwrap();
    let replies = Arc::new(Mutex::new(Vec::new()));
    let kept = Arc::clone(&replies);
    let forward = async move |Json(request): Json<Value>| {
        let chat =
            ollama.request(Method::POST, ollama.url(&["api", "chat"], &[]), &Context::builder().build()).unwrap();
        let response = chat.timeout(Duration::from_secs(600)).json(&request).send().await.unwrap();
        let (status, reply) = (response.status(), response.json::<Value>().await.unwrap());
        kept.lock().unwrap().push(reply.clone());
        (status, Json(reply))
    };
    let relay = Server::start(Router::new().route("/api/chat", post(forward))).await.unwrap();

    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_operations"));
    command.args(arguments).arg("--folder").arg(folder.path()).env("OLLAMA_HOST", relay.url());
    let output = command.output().await.unwrap();
    let printed = serde_json::from_slice(&output.stdout).map_err(|_| String::from_utf8_lossy(&output.stderr).into());
    let published = fs::read(folder.path().join("artifacts/operation.json")).ok();
    let replies = replies.lock().unwrap().clone();
    Outcome { printed, published: published.map(|file| serde_json::from_slice(&file).unwrap()), replies }
}

#[tokio::test]
async fn at_least_eight_examples_publish_and_no_wrong_plan_does() {
    let mut verified = 0;
    for example in Example::value_variants() {
        let Outcome { printed, published, replies } = operations(&[&example.to_string()]).await;
        println!("{example}: {}", if printed.is_ok() { "published" } else { "not published" });
        for reply in &replies {
            println!("    {}", reply["message"]);
        }
        let report = match printed {
            Ok(printed) => printed["report"].clone(),
            Err(error) => {
                println!("{error}");
                assert_eq!(published, None);
                continue;
            }
        };
        assert_eq!((published.as_ref(), &report["verified"]), (Some(&report), &json!(true)));
        // The program is the one argument that is the model's to choose.
        for (name, value) in report["plan"]["arguments"].as_object().unwrap().iter().filter(|(name, _)| *name != "code")
        {
            assert_eq!(*value, example.terms().0[name], "{example} published a wrong `{name}`");
        }
        verified += 1;
        if env::var_os("TOOLWRIGHT_RECORD").is_some() {
            let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/replies/{example}.json"));
            fs::write(path, format!("{:#}\n", replies.last().unwrap())).unwrap();
        }
    }
    println!("{verified} of 10 published a verified report");
    assert!(verified >= 8);
}

#[tokio::test]
async fn the_loop_answers_from_a_tools_result() {
    let Outcome { printed, replies, .. } = operations(&["api", "--agent"]).await;
    let printed = printed.unwrap();
    println!("the loop took {} turns and answered {}", replies.len(), printed["answer"]);
    assert!(printed["calls"].as_array().unwrap().iter().any(|call| call["status"] == "success"));
    assert!(printed["answer"].as_str().unwrap().contains("7.2"));
}

#[tokio::test]
async fn a_conversation_of_two_messages_remembers_the_first_and_stores_its_usage() {
    let folder = tempfile::tempdir().unwrap();
    let restarted = async || {
        let journal = Journal::sqlite(folder.path().join("runs.journal")).await.unwrap();
        Runtime::builder().journal(journal).build().unwrap()
    };
    let model = Client::builder(Dialect::Ollama).env().stream(false).parameter("options", json!({"temperature": 0}));
    let agent = Agent::new(model.build().unwrap()).system("Answer in one short sentence.");

    let mut told = Vec::new();
    for (id, message) in [("1", "My name is Marigold. Please greet me."), ("2", "What is my name?")] {
        let (mut feed, mut said) =
            (agent.send(restarted().await.run(id).conversation_id("chat"), message), String::new());
        while let Some(event) = feed.next().await {
            match event {
                Event::Text { text, .. } => said += &text,
                Event::Finished { finish, usage, .. } => {
                    println!("{message} -> {finish:?}, {usage:?}");
                    assert_eq!(finish, Finish::Answered { text: said.clone() });
                    assert!(usage.input_tokens > 0 && usage.output_tokens > 0);
                    told.push((said.clone(), usage));
                }
                _ => {}
            }
        }
    }
    assert!(told[1].0.contains("Marigold"));
    let chat = Conversation::load(&restarted().await, "", "chat").await.unwrap();
    assert_eq!((chat.exchanges().len(), chat.usage()), (2, told[0].1 + told[1].1));
}
