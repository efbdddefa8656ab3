//! Pictures and documents in a prompt.

use std::sync::Arc;

use serde_json::{Value, json};
use toolwright::Dialect;
use toolwright::agent::{Agent, AgentError, AgentErrorKind, Conversation, Input};
use toolwright::testing::{Reply, ScriptedModel};

use crate::conversations::Listener;
use crate::support::Shop;

async fn sent(shop: &Shop, id: &str, dialect: Dialect, input: Input) -> Result<Vec<Value>, AgentError> {
    let model = Listener(dialect, 99, Arc::default());
    let _answered = Agent::new(model.clone()).send(shop.message(id), input).outcome().await?;
    Ok(model.2.lock().unwrap().clone())
}

fn photo() -> Input {
    Input::new("Look").image("image/png", "png")
}

fn invoice() -> Input {
    Input::new("Read").document("a.pdf", "application/pdf", "pdf")
}

#[tokio::test]
async fn attachments_go_out_in_each_dialects_form() {
    let (png, pdf) = ("data:image/png;base64,cG5n", "data:application/pdf;base64,cGRm");
    let forms = [
        (Dialect::OpenAiChat, ("/content/0/image_url/url", png), ("/content/0/file/file_data", pdf)),
        (Dialect::OpenAiResponses, ("/content/0/image_url", png), ("/content/0/file_data", pdf)),
        (Dialect::Anthropic, ("/content/0/source/data", "cG5n"), ("/content/0/source/data", "cGRm")),
        (Dialect::Gemini, ("/parts/0/inlineData/data", "cG5n"), ("/parts/0/inlineData/data", "cGRm")),
        (Dialect::Bedrock, ("/content/0/image/source/bytes", "cG5n"), ("/content/0/document/source/bytes", "cGRm")),
    ];
    for (dialect, image, document) in forms {
        let shop = Shop::new();
        sent(&shop, "1", dialect, photo()).await.unwrap();
        let messages = sent(&shop, "2", dialect, invoice()).await.unwrap();
        for (message, (place, value), text) in [(&messages[0], image, "Look"), (&messages[2], document, "Read")] {
            assert!(message.pointer(place) == Some(&json!(value)) && message.to_string().contains(text), "{message}");
        }
    }
}

#[tokio::test]
async fn what_a_provider_would_refuse_is_not_stored_and_in_earlier_messages_only_named() {
    let shop = Shop::new();
    let error = sent(&shop, "1", Dialect::Ollama, invoice()).await.unwrap_err();
    assert!(error.kind() == AgentErrorKind::Input && error.to_string().contains("a.pdf"), "{error}");
    assert!(Conversation::load(&shop.runtime, "", "chat").await.unwrap().exchanges().is_empty());

    sent(&shop, "1", Dialect::Anthropic, invoice()).await.unwrap();
    let messages = sent(&shop, "2", Dialect::Ollama, photo().document("b.csv", "text/csv", "x,y")).await.unwrap();
    assert!(messages[0]["content"].as_str().unwrap().contains("a.pdf, application/pdf] cannot be shown"));
    let content = "Look\n[document: b.csv, text/csv]\nx,y";
    assert_eq!(messages[2], json!({"role": "user", "content": content, "images": ["cG5n"]}));
}

#[tokio::test]
async fn a_message_that_the_provider_did_refuse_does_not_fail_the_next() {
    let shop = Shop::new();
    let refusing = Agent::new(ScriptedModel::new([Reply::error("the picture is damaged")]));
    refusing.send(shop.message("1"), photo()).outcome().await.unwrap_err();
    let messages = sent(&shop, "2", Dialect::OpenAiChat, "Well?".into()).await.unwrap();
    assert_eq!(messages[0]["content"], "Look\n[image: image/png]");
}
