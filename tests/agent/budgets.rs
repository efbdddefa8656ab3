//! Stored usage, and budgets.

use toolwright::agent::{Agent, AgentErrorKind, Budget};
use toolwright::testing::{Reply, ScriptedModel};
use toolwright::wire::Usage;

use crate::looping::answer;
use crate::support::{Script, Shop, call, calls, cut_off};

#[tokio::test]
async fn a_budget_holds_across_a_restart_and_a_larger_one_goes_on() {
    let shop = Shop::new();
    let replies = [call("price", "tea"), Reply::rate_limit(), call("price", "cake"), Reply::text("Done")];
    let model = ScriptedModel::new(replies.map(|reply| reply.with_usage(Usage::new(50, 10))));
    let agent = |tokens| Agent::new(model.clone()).budget(Budget::tokens(tokens));
    agent(100).send(shop.runtime.run("1"), "Prices?").outcome().await.unwrap_err();
    for _ in 0..2 {
        let error = agent(100).proceed(shop.runtime.run("1")).outcome().await.unwrap_err();
        assert_eq!(error.to_string(), "the budget of 100 tokens is spent: 120 were used");
        assert_eq!((error.kind(), model.requests().len()), (AgentErrorKind::Budget, 3));
    }
    answer(agent(200).proceed(shop.runtime.run("1")).outcome().await.unwrap());
    let report = shop.runtime.journal().unwrap().report("1").await.unwrap();
    assert_eq!([report.usage(), report.usage_by_model()["scripted"]], [Usage::new(150, 30); 2]);
}

#[tokio::test]
async fn a_turn_that_is_not_kept_is_paid_for() {
    let shop = Shop::new();
    let model = Script::new(vec![cut_off().with_usage(Usage::new(1, 9)); 3]);
    Agent::new(model).send(shop.runtime.run("1"), "Hi").outcome().await.unwrap_err();
    assert_eq!(shop.runtime.journal().unwrap().report("1").await.unwrap().usage(), Usage::new(3, 27));
}

#[tokio::test]
async fn a_model_that_reports_no_usage_is_held_to_the_budget_too() {
    for (budget, most) in [(Budget::tokens(1000), 5), (Budget::requests(2), 2)] {
        let model = Script::new((0..20).map(|item| calls(&[("price", &item.to_string())])));
        let error = Agent::new(&model).budget(budget).run(&Shop::new().open().await, "Prices?").await.unwrap_err();
        assert_eq!(error.kind(), AgentErrorKind::Budget);
        assert!((2..=most).contains(&model.asked().len()), "{}", model.asked().len());
    }
}
