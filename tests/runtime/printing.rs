//! One rule for all text that people read: ordinary writing as written, and nothing hidden.

use serde_json::{Value, json};
use toolwright::sink::JsonLines;

use crate::scripted::*;

/// The text as a line of the log has it.
async fn printed(text: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (path, builder) = (folder.path().join("calls.jsonl"), with([Log::new().tool("say", [Act::Succeed])]));
    let runtime = builder.sink(JsonLines::open(&path).unwrap()).build().unwrap();
    runtime.call("say", json!({ "text": text }).to_string()).await;
    drop(runtime);
    let line = std::fs::read_to_string(path).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["input"]["text"], text);
    line
}

#[tokio::test]
async fn ordinary_writing_is_shown_as_written() {
    let england = "🏴\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}";
    let words = ["नमस्ते क्\u{200d}ष", "สวัสดีครับ", "می\u{200c}خواهم", "e\u{301}", "葛\u{e0100}城", "שָׁלוֹם"];
    let emoji = ["👩🏽\u{200d}💻", "❤\u{fe0f}\u{200d}🔥", "1\u{fe0f}\u{20e3}", "🇳🇴", england];
    for text in words.into_iter().chain(emoji) {
        let shown = printed(text).await;
        assert!(shown.contains(text), "{text:?} in {shown:?}");
    }
}

#[tokio::test]
async fn nothing_is_hidden_or_obeyed() {
    let unseen = "\u{1b}\u{7f}\u{85}\u{9b}\u{ad}\u{34f}\u{180e}\u{200b}\u{200c}\u{200d}\u{2028}\u{202e}\u{2066}\
                  \u{3164}\u{fe00}\u{fe0f}\u{feff}\u{ffa0}\u{e0041}\u{e0100}";
    for character in unseen.chars() {
        let shown = printed(&format!("a{character}b")).await;
        let first_unit = character.encode_utf16(&mut [0; 2])[0];
        assert!(!shown.contains(character) && shown.contains(&format!("a\\u{first_unit:04x}")), "{shown:?}");
    }
    for (text, escape) in
        [("❤\u{fe0f}\u{fe0f}", r"\ufe0f"), ("ی\u{200c}\u{200d}", r"\u200d"), ("🏴\u{e0067}", r"\udb40")]
    {
        assert!(printed(text).await.contains(escape), "{text:?}");
    }
}
