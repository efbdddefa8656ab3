//! Values that JSON, or their own schema, cannot hold.

use serde::Serializer;
use toolwright::{Dialect, Export, ExportOptions, Status, Tool, ToolSet, tool};

use crate::gallery::{taking, types};
use crate::support::call;

types! {
    struct Growth { factors: Vec<Option<f32>> }
    struct Id { #[serde(serialize_with = "as_text")] id: u64 }
    struct Balance { wei: u128 }
    struct Cap { #[serde(default = "unbounded")] most: f64 }
}

fn as_text<S: Serializer>(id: &u64, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(id)
}

fn unbounded() -> f64 {
    f64::INFINITY
}

fn returning<T: toolwright::ToolOutput>(make: fn() -> T) -> Tool {
    Tool::builder("t", "", move |_: serde_json::Map<_, _>, _| async move { Ok(make()) }).build()
}

#[test]
fn a_number_that_is_not_finite_fails_the_call_by_name() {
    let cases = [
        (returning(|| Growth { factors: vec![None, Some(f32::INFINITY)] }), "the number at /factors/1 is inf"),
        (returning(|| f64::NAN), "the number is NaN"),
    ];
    for (tool, cause) in cases {
        let record = call(&tool, "{}");
        assert_eq!(record.status(), Status::Failed);
        assert!(record.causes()[0].starts_with(cause), "{:?}", record.causes());
    }
    assert_eq!(call(&returning(|| Growth { factors: vec![None] }), "{}").text(), r#"{"factors":[null]}"#);
}

#[test]
fn a_default_that_is_not_finite_is_not_shown_as_null() {
    #[tool(description = "Cap.")]
    async fn cap(#[arg(default = Some(f64::INFINITY))] most: Option<f64>) -> String {
        format!("{most:?}")
    }
    for tool in [cap_tool(), taking::<Cap>("t")] {
        let most = tool.input_schema()["properties"]["most"].to_string();
        assert!(!most.contains("default"), "{most}");
    }
    assert_eq!(call(&cap_tool(), "{}").text(), "Some(inf)");
}

#[test]
fn an_output_that_fails_its_own_schema_names_the_attribute_to_add() {
    let record = call(&returning(|| Id { id: 7 }), "{}");
    assert!(record.text().contains("/id: expected an integer") && record.text().contains("#[schemars(with = "));
}

#[test]
fn an_output_that_structured_content_would_round_promises_no_schema() {
    let tools = ToolSet::from([returning(|| Balance { wei: u128::MAX })]);
    let export = Export::new(&tools, ExportOptions::new(Dialect::Mcp).output_schemas(true)).unwrap();
    assert_eq!(export.tools()[0].get("outputSchema"), None);
}
