use std::sync::Arc;

use serde_json::{Value, json};
use toolwright::search::Query;
use toolwright::wire::Turn;
use toolwright::{Call, Dialect, Export, Journal, Run, Runtime, RuntimeBuilder, tool};

/// Tell the time.
#[tool(effects(read))]
async fn clock() -> u32 {
    12
}

pub struct Billing;

#[tool(on_demand)]
impl Billing {
    /// Give money back.
    #[tool(effects(write))]
    pub async fn refund(&self, cents: u32) -> u32 {
        cents
    }

    /// List the invoices.
    #[tool(effects(read))]
    pub async fn invoices(&self) {}

    /// Close the account.
    #[tool(effects(write))]
    pub async fn close(&self) {}

    /// Tell the balance.
    #[tool(effects(read), on_demand = false)]
    pub async fn balance(&self) {}
}

pub fn unranked() -> RuntimeBuilder {
    Runtime::builder().tools([clock_tool()]).tools(Arc::new(Billing).tools()).journal(Journal::memory())
}

/// Its ranking takes each word of a query for a name.
pub fn shop() -> RuntimeBuilder {
    unranked().ranking(|query: Query, _| async move { Ok(query.text.split(' ').map(str::to_owned).collect()) })
}

pub fn search_call(query: &str) -> Call {
    Call::new("search_tools", json!({ "query": query }).to_string())
}

/// Makes the calls as a model's turn, and gives the messages for it.
pub async fn turn(run: &Run, dialect: Dialect, calls: impl IntoIterator<Item = Call>) -> Vec<Value> {
    let turn = Turn::from_calls(dialect, "", calls);
    turn.reply(&run.dispatch(turn.calls()).await.unwrap().into_records().unwrap())
}

/// The names in a tool list of any dialect.
pub fn names_in(list: &Value) -> Vec<&str> {
    let tools = list[0].get("functionDeclarations").unwrap_or(list).as_array().unwrap().iter();
    tools.map(|tool| tool.get("function").or(tool.get("toolSpec")).unwrap_or(tool)["name"].as_str().unwrap()).collect()
}

pub fn names(export: Result<Export, toolwright::ExportError>) -> String {
    names_in(&export.unwrap().tools()).join(" ")
}
