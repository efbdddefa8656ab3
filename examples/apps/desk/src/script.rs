//! A model that needs no key. It reads only the conversation, so it goes on after a restart.

use serde_json::{Value, json};
use toolwright::testing::{Asked, Reply, ScriptedModel};

pub fn model() -> ScriptedModel {
    ScriptedModel::from_fn(|asked: &Asked| {
        let orders: Vec<Value> =
            asked.results().first().and_then(|(_, text)| serde_json::from_str(text).ok()).unwrap_or_default();
        match asked.results().last().map(|(tool, text)| (tool.as_str(), text)) {
            None if asked.prompt().to_lowercase().contains("refund") => {
                Reply::text("I am sorry to hear that. Let me look at your orders.").and_call("list_orders", json!({}))
            }
            None => {
                Reply::text(format!("You wrote “{}”. I follow a script, so try asking for a refund.", asked.prompt()))
            }
            Some(("list_orders", _)) => {
                let options: Vec<_> = orders.iter().map(|order| &order["item"]).collect();
                Reply::call("ask_customer", json!({"question": "Which order is it about?", "options": options}))
            }
            Some(("ask_customer", choice)) => match orders.iter().find(|order| order["item"] == *choice) {
                Some(order) => Reply::text("I can refund that in full.")
                    .and_call("refund", json!({"order": order["number"], "cents": order["cents"]})),
                None => Reply::text("I cannot find that order."),
            },
            Some((_, result)) if result.starts_with("Error") => Reply::text("Nothing was refunded."),
            Some((_, result)) => Reply::text(format!("Done. {}.", result.lines().last().unwrap_or_default())),
        }
    })
}
