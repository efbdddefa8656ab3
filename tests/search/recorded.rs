//! The 4,076 tools of Seal-Tools.

use serde_json::Value;
use toolwright::search::Index;
use toolwright::{Dialect, Export, Runtime, Tool, ToolSet};
use toolwright_tests::{data, data_lines};

fn tools() -> ToolSet {
    let tool = |definition: Value| {
        let text = |key: &str| definition[key].as_str().unwrap().to_owned();
        let tool = Tool::builder(text("name"), text("description"), |_: Value, _| async { Ok(()) });
        tool.input_schema(definition["parameters"].clone()).on_demand().build()
    };
    serde_json::from_str::<Vec<Value>>(&data("seal_tools.json")).unwrap().into_iter().map(tool).collect()
}

#[test]
fn the_first_five_hold_most_of_the_tools_that_a_query_needs() {
    let (index, queries) = (Index::new(&tools()), data_lines("seal_queries.jsonl"));
    let recall = |query: &Value| {
        let (best, needed) = (index.search(query["query"].as_str().unwrap(), 5), query["tools"].as_array().unwrap());
        needed.iter().filter(|name| best.iter().any(|tool| *name == tool.name())).count() as f64 / needed.len() as f64
    };
    let recall = queries.iter().map(recall).sum::<f64>() / queries.len() as f64;
    println!("recall at 5 over {} queries: {recall:.3}", queries.len());
    assert!(recall >= 0.88, "{recall}");
}

#[test]
fn the_first_request_is_a_small_part_of_one_with_all_tools() {
    let runtime = Runtime::builder().tools(tools()).build().unwrap();
    for dialect in [Dialect::OpenAiChat, Dialect::Anthropic] {
        let first = runtime.export(dialect).unwrap();
        let first = first.defer(&[]).map_or(first.tools(), |request| request.tools.into()).to_string().len();
        let all = Export::new(&runtime.offered(), dialect).unwrap().tools().to_string().len();
        println!("{dialect}: {first} of {all} bytes");
        assert!(first * 50 < all);
    }
}
