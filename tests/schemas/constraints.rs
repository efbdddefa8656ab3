//! A constraint on a Rust type holds for every form of its value, or is refused.

use rust_decimal::Decimal;
use serde_json::json;
use toolwright::{Dialect, tool};

use crate::gallery::{taking, types};
use crate::support::{call, problems, refusal, view};

const HOTTEST: f32 = 0.7;

types! {
    struct Money(Decimal);
    struct Label(String);

    #[serde(untagged)]
    enum Size { Exact(u32), Named(String) }

    struct Transfer { #[schemars(range(min = 1, max = 500))] amount: Decimal }

    struct Sampling {
        #[schemars(range(max = HOTTEST))]
        #[serde(default = "hottest")]
        heat: f32,
    }
}

fn hottest() -> f32 {
    HOTTEST
}

#[test]
fn a_range_holds_for_text_that_spells_a_number() {
    #[tool(description = "Pay.")]
    async fn plain(#[arg(range(min = 1, max = 500))] amount: Decimal) -> Decimal {
        amount
    }
    #[tool(description = "Pay.")]
    async fn wrapped(#[arg(range(min = 1, max = 500))] amount: Option<Money>) -> Option<Money> {
        amount
    }
    #[tool(description = "Pay.")]
    async fn either(#[arg(range(min = 1, max = 500))] amount: Size) -> Size {
        amount
    }
    let adapted = plain_tool().to_builder().build();
    for tool in [plain_tool(), wrapped_tool(), either_tool(), taking::<Transfer>("t"), adapted] {
        for outside in ["9999", r#""9999""#, r#""-5""#, r#""5e3""#, r#""500.00000000000000000001""#] {
            let found = problems(&tool, &format!(r#"{{"amount":{outside}}}"#));
            assert_eq!(found, ["/amount: must be at least 1 and at most 500"], "{}: {outside}", tool.name());
        }
        assert!([r#"{"amount":"500.00"}"#, r#"{"amount":1}"#].iter().all(|sent| call(&tool, sent).is_success()));
        assert!(!view(&tool, Dialect::Mcp, false).to_string().contains("x-"));
    }
    assert_eq!(problems(&plain_tool(), r#"{"amount":500.00000000000000000001}"#).len(), 1);
    assert_eq!(call(&either_tool(), r#"{"amount":"auto"}"#).text(), "auto");
}

#[test]
fn rules_for_text_hold_for_a_decimal_sent_as_a_number() {
    #[tool(description = "Pay.")]
    async fn pay(#[arg(pattern = r"^\d+(\.\d\d?)?$", length(max = 6))] amount: Decimal) -> Decimal {
        amount
    }
    assert_eq!(call(&pay_tool(), r#"{"amount":12.50}"#).text(), "12.50");
    assert_eq!(problems(&pay_tool(), r#"{"amount":1.255}"#), [r"/amount: must match the pattern ^\d+(\.\d\d?)?$"]);
    assert_eq!(problems(&pay_tool(), r#"{"amount":1234567}"#), ["/amount: must have at most 6 characters"]);
}

#[test]
fn a_constraint_that_cannot_hold_is_refused_behind_an_alias_or_a_newtype() {
    type Count = u8;
    #[tool(description = "Try.")]
    async fn idle(
        #[arg(range(max = 5))] label: Option<Label>,
        #[arg(length(max = 5))] count: Count,
        #[arg(pattern = "^1")] other: Count,
    ) -> bool {
        label.is_some() && count == other
    }
    let refusal = refusal(idle_tool());
    for fault in
        ["/label: `range` does nothing to a value of type string or null", "/count: `length`", "/other: `pattern`"]
    {
        assert!(refusal.contains(fault), "{refusal}");
    }
}

#[test]
fn an_f32_in_a_struct_is_shown_and_enforced_as_written() {
    let tool = taking::<Sampling>("t");
    let heat = &view(&tool, Dialect::Mcp, false)["properties"]["heat"];
    assert_eq!(*heat, json!({ "type": "number", "maximum": 0.7, "default": 0.7 }));
    assert_eq!(call(&tool, r#"{"heat":0.7}"#).text(), r#"{"heat":0.7}"#);
    assert_eq!(problems(&tool, r#"{"heat":0.71}"#).len(), 1);
}
