//! `Runtime::call` takes a shortcut for plain tools. A hook that allows everything switches it off.

use proptest::prelude::*;
use serde_json::{Value, json};
use toolwright::policy::Verdict;
use toolwright::{Effect, sink};

use crate::scripted::*;
use crate::turns::act;

/// The record, how often the tool started and when, and what reached the sink.
fn observe(shortcut: bool, column: usize, script: &[Act], arguments: &str) -> Value {
    let clock = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    clock.block_on(async {
        let (log, sunk) = (Log::new(), sink::Memory::new());
        let schema = json!({ "type": "object", "properties": { "n": { "type": "integer", "maximum": 9 } } });
        let tool = log.tool("tool", script.to_vec()).input_schema(schema).version("2");
        let tool = match column {
            0 => tool,
            1 => tool.effects([Effect::Read]),
            2 => tool.effects([Effect::Write]),
            _ => tool.effects([Effect::Write]).idempotent(),
        };
        let builder = with([tool]).sink(sunk.clone());
        let builder = if shortcut { builder } else { builder.before_call(|_, _| async { Verdict::Allow }) };
        let record = builder.build().unwrap().call("tool", arguments).await;
        let mut seen = json!(record);
        (seen["startedAt"], seen["endedAt"]) = (Value::Null, Value::Null);
        json!([seen, record.text(), record.causes(), record.had_no_effect(), log.times("tool"), sunk.records().len()])
    })
}

proptest! {
    #![proptest_config(toolwright_tests::seeded(400))]

    #[test]
    fn the_shortcut_gives_what_the_full_way_gives(
        column in 0..4usize,
        script in prop::collection::vec(act(), 1..4),
        arguments in prop::sample::select(vec!["{}", r#"{"n":1}"#, r#" {"n": 9} "#, r#"{"n":"1"}"#, r#"{"n":10}"#, "{"]),
    ) {
        prop_assert_eq!(observe(true, column, &script, arguments), observe(false, column, &script, arguments));
    }
}
