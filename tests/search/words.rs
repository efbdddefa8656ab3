//! The default ranking.

use serde_json::{Value, json};
use toolwright::search::Index;
use toolwright::{Tool, ToolSet};

use crate::support::unranked;

fn index() -> Index {
    let place = json!({"properties": {"where": {"properties": {"unit": {"enum": ["fahrenheit"]}}}}});
    let tools = [
        ("getHTTPStatus", "Check a site.", json!({})),
        ("user.log_in", "Begin a session.", json!({})),
        ("volume_up", "Change the volume.", json!({})),
        ("volume_down", "Change the volume.", json!({})),
        ("create_invoice", "A bill.", json!({})),
        ("delete_invoice", "A bill.", json!({})),
        ("weather", "查询天气, also for a café.", place),
    ];
    let tool = |(name, description, mut schema): (&'static str, &'static str, Value)| {
        schema["type"] = "object".into();
        Tool::builder(name, description, |_: Value, _| async { Ok(()) }).input_schema(schema).build()
    };
    Index::new(&ToolSet::from(tools.map(tool)))
}

#[test]
fn a_query_need_not_have_the_tools_spelling() {
    let index = index();
    for (query, best) in [
        ("http statuses", "getHTTPStatus"),
        ("LOGIN", "user.log_in"),
        ("turn the volume down", "volume_down"),
        ("please remove these invoices", "delete_invoice"),
        ("明天的天气", "weather"),
        ("cafe", "weather"),
        ("in Fahrenheit", "weather"),
        (" volume_down\n", "volume_down"),
    ] {
        assert_eq!(index.search(query, 1).first().map(|tool| tool.name()), Some(best), "{query}");
    }
}

#[test]
fn ties_keep_their_order_and_words_that_say_nothing_find_nothing() {
    let index = index();
    assert_eq!(Vec::from_iter(index.search("volume", 9).iter().map(|tool| tool.name())), ["volume_up", "volume_down"]);
    for query in ["", "what is a", "?!\0", "zebra", &"y".repeat(100_000)] {
        assert!(index.search(query, 5).is_empty());
    }
    assert!(Index::new(&ToolSet::new()).search("volume", 5).is_empty());
}

#[tokio::test]
async fn runs_with_different_tools_do_not_share_an_index() {
    let runtime = unranked().build().unwrap();
    for (id, left_out, found) in [("a", "close", json!(["refund"])), ("b", "refund", json!([]))] {
        let run = runtime.run(id).tools(runtime.tools().filter(|tool| tool.name() != left_out)).open().await.unwrap();
        let records = run.dispatch([crate::support::search_call("my money")]).await.unwrap().into_records().unwrap();
        assert_eq!(records[0].output().unwrap()["foundTools"], found);
    }
}
