//! Answers of a type.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolwright::agent::{Agent, AgentErrorKind, Outcome};
use toolwright::testing::{Reply, ScriptedModel};

use crate::support::{Shop, call, heard, of_type};

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Verdict {
    is_fair: bool,
    #[schemars(range(max = 1000))]
    cents: u32,
}

#[tokio::test]
async fn an_answer_is_sent_back_until_it_fits_and_is_stored() {
    let (shop, answer) = (Shop::new(), |cents| json!({"is_fair": true, "cents": cents}));
    let model = ScriptedModel::new([
        call("price", "tea").and_call("final_answer", answer(json!(1))),
        Reply::text("It is fair."),
        Reply::call("final_answer", answer(json!(2500))),
        Reply::call("final_answer", answer(json!("250"))),
    ]);
    let agent = Agent::new(model.clone()).output::<Verdict>();
    let events = heard(agent.send(shop.runtime.run("1"), "Fair?")).await;
    assert_eq!(of_type(&events, "text", "text"), [r#"{"is_fair":true,"cents":250}"#]);
    let told: Vec<_> = model.requests().iter().map(|asked| asked.messages().last().unwrap().to_string()).collect();
    assert!(told[1].contains("of its own") && told[2].contains("`final_answer`") && told[3].contains("/cents"));

    let outcome = agent.proceed(shop.runtime.run("1")).outcome().await.unwrap();
    assert!(matches!(outcome, Outcome::Answered(Verdict { is_fair: true, cents: 250 })), "{outcome:?}");
}

#[tokio::test]
async fn any_type_will_do_and_so_will_json_as_text() {
    for reply in [Reply::call("final_answer", json!({"answer": [1, 2]})), Reply::text(" [1, 2]\n")] {
        let agent = Agent::new(ScriptedModel::new([reply])).output::<Vec<u8>>();
        let outcome = agent.run(&Shop::new().open().await, "Count").await.unwrap();
        assert!(matches!(&outcome, Outcome::Answered(numbers) if *numbers == [1, 2]), "{outcome:?}");
    }
}

#[tokio::test]
async fn the_third_misfit_in_a_row_fails_the_loop() {
    let agent = Agent::new(ScriptedModel::from_fn(|_| Reply::text("Yes"))).output::<Verdict>();
    let error = agent.run(&Shop::new().open().await, "Fair?").await.unwrap_err();
    assert!(error.kind() == AgentErrorKind::Stuck && error.to_string().starts_with("3 answers"), "{error}");
}
