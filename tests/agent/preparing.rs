//! The hook before each turn.

use serde_json::json;
use toolwright::agent::{Agent, AgentErrorKind, ToolChoice};
use toolwright::testing::{Reply, ScriptedModel};

use crate::looping::answer;
use crate::support::{Shop, call};

#[tokio::test]
async fn changes_hold_for_one_turn() {
    let model = ScriptedModel::new([call("price", "tea"), Reply::text("2.50")]);
    let agent = Agent::new(&model).system("Be brief.").prepare(|turn| {
        if turn.records().is_empty() {
            turn.keep_tools(|tool| tool.is_read_only());
            turn.choose(ToolChoice::Required);
            turn.set_system(format!("You serve {}.", turn.state::<&str>().unwrap()));
            turn.messages_mut().push(json!({"role": "user", "content": "Look it up."}));
        }
    });
    answer(agent.run(&Shop::new().runtime.run("1").state("Ada").open().await.unwrap(), "Tea?").await.unwrap());
    let [first, second] = &model.requests()[..] else { panic!() };
    assert_eq!((first.tools(), first.choice()), (&["price".to_owned()][..], &ToolChoice::Required));
    assert_eq!((first.system(), first.prompt()), (Some("You serve Ada."), "Look it up."));
    assert_eq!((second.tools().len(), second.choice()), (4, &ToolChoice::Auto));
    assert_eq!((second.system(), second.messages().len()), (Some("Be brief."), 3));
}

#[tokio::test]
async fn a_call_that_was_ruled_out_is_refused_however_it_is_spelt() {
    let shop = Shop::new();
    let model =
        ScriptedModel::new([call("Order", "tea"), call("order", "cake"), call("price", "jam"), Reply::text("No")]);
    let agent = Agent::new(&model).prepare(|turn| match turn.number() {
        1 => turn.keep_tools(|tool| tool.name() != "order"),
        2 => turn.choose(ToolChoice::Tool("price".into())),
        _ => turn.choose(ToolChoice::None),
    });
    answer(agent.run(&shop.open().await, "Tea").await.unwrap());
    let told = model.requests()[3].results().to_vec();
    for ((_, told), words) in told.iter().zip(["not available", "call `price`", "without a tool"]) {
        assert!(told.contains(words), "{told}");
    }
    assert!(told.len() == 3 && shop.till.log().is_empty());
}

#[tokio::test]
async fn set_tools_bears_on_the_same_turn_and_a_choice_must_be_offered() {
    let model = ScriptedModel::new([call("price", "tea")]);
    let agent = Agent::new(&model).prepare(|turn| match turn.number() {
        1 => turn.run().set_tools(turn.run().tools().filter(|tool| tool.is_read_only())).unwrap(),
        _ => turn.choose(ToolChoice::Tool("order".into())),
    });
    let error = agent.run(&Shop::new().open().await, "Tea").await.unwrap_err();
    assert_eq!((error.kind(), model.requests()[0].tools()), (AgentErrorKind::Tools, &["price".to_owned()][..]));
}
