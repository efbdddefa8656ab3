use toolwright::Status;
use toolwright::policy::{Policy, Rule};
use toolwright::schema::RepairKind;

use crate::scripted::*;

fn named<const N: usize>(names: [&'static str; N]) -> toolwright::RuntimeBuilder {
    with(names.map(|name| Log::new().tool(name, [Act::Succeed])))
}

#[tokio::test]
async fn case_separator_and_a_known_prefix_are_repaired() {
    let runtime = named(["get_order", "cancel_order"]).build().unwrap();
    for sent in ["Get_Order", "get-order", "functions.get_order", "default_api:GET_ORDER", " get_order\n"] {
        let record = runtime.call(sent, "{}").await;
        assert_eq!((record.name(), record.status()), ("get_order", Status::Success), "{sent:?}");
        assert_eq!(record.repairs()[0].kind(), RepairKind::Name);
    }
}

#[tokio::test]
async fn a_name_is_never_guessed() {
    let runtime = named(["get_order", "get-order", "list_items"]).build().unwrap();
    assert_eq!(runtime.call("get-order", "{}").await.name(), "get-order");
    for sent in ["GET_ORDER", "list_item", "evil.list_items", ""] {
        assert_eq!(runtime.call(sent, "{}").await.status(), Status::Invalid, "{sent:?}");
    }
    let strict = named(["get_order"]).repair(false).build().unwrap();
    assert_eq!(strict.call("Get_Order", "{}").await.status(), Status::Invalid);
}

#[tokio::test]
async fn an_unknown_name_is_answered_with_the_enabled_ones_nearest_first() {
    let policy = Policy::new().rule(Rule::deny().pattern("fetch_secrets"));
    let runtime = named(["list_items", "get_order", "fetch_secrets"]).policy(policy).build().unwrap();
    assert_eq!(
        runtime.call("fetch_order", "{}").await.error().unwrap(),
        r#"there is no tool named "fetch_order". The tools, nearest first: get_order, list_items"#
    );
    assert!(runtime.call(&"é".repeat(1 << 20), "{}").await.text().len() < 1000);
}

#[tokio::test]
async fn a_name_that_providers_refuse_is_mapped_and_mapped_back() {
    const LONG: &str = "a_name_that_goes_on_and_on_until_it_is_longer_than_any_provider_allows";
    let runtime = named(["math.factorial", "math_factorial", "3d/render", "größe", LONG]).build().unwrap();
    let (exported, mut reached) = (runtime.export(toolwright::Dialect::Anthropic).unwrap().tools(), Vec::new());
    for tool in exported.as_array().unwrap() {
        let wire_name = tool["name"].as_str().unwrap();
        assert!(wire_name.len() <= 64 && wire_name.starts_with(|c: char| c.is_ascii_alphabetic()), "{wire_name}");
        assert!(wire_name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'), "{wire_name}");
        let record = runtime.call(wire_name, "{}").await;
        assert!(record.is_success() && record.repairs().is_empty(), "{wire_name}");
        reached.push(record.name().to_owned());
    }
    reached.sort();
    assert_eq!(reached, ["3d/render", LONG, "größe", "math.factorial", "math_factorial"]);
}
